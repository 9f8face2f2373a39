import { HELD, WAITING } from "../api/keys.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import type { Decided, KeptRollout, NeedsStatus, Waiting } from "../core/status/needs-status.ts";
import type { Workload, WorkloadRef } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import type { StatusChange } from "../revisions/status-store.ts";
import { isSameJson, replacing } from "../util/json.ts";
import { printable } from "../util/text.ts";
import type { Evaluation, Informers } from "./evaluation.ts";

/**
 * What the API server is to refuse while the gate does not answer: the pods of each revision that waits for its start.
 * `pods` are those that the workload has or will make. Undefined if none of them waits.
 */
export function waitingOf(
  deps: Informers & Pick<Deps, "failurePolicy">,
  ref: WorkloadRef,
  top: Workload,
  pods: readonly Pick<Evaluation, "dependent" | "results">[],
): Waiting | undefined {
  const { workloads, policies, revisions, clock } = deps;
  const failsClosed = ({ requirement: { source } }: BindingResult): boolean =>
    ((source.name && policies.get(source.name)?.spec.failurePolicy) || deps.failurePolicy) === "Fail";
  const waits = (result: BindingResult): boolean => isBlocked(result) && !result.binding.started && failsClosed(result);
  const waiting = pods.filter(({ dependent, results }) => dependent.revision !== undefined && results.some(waits));
  if (waiting.length === 0) return undefined;

  const results = waiting.flatMap((pod) => pod.results.filter(waits));
  const needs = results.flatMap(({ requirement, unmet }) => {
    const texts = unmet.length > 0 ? unmet.map(({ need }) => need.text) : ["a declaration that is not malformed"];
    return isPolicy(requirement) ? texts.map((text) => `${text} [${requirement.source.text}]`) : texts;
  });
  // These ran before the annotation or policy came. Each run of a CronJob is new, so it has none.
  const spared = (top.kind === "CronJob" ? [] : workloads.revisionsOf(ref.namespace, top)).filter((name) => {
    const { held, started } = revisions.revision(ref, name);
    return !held && !started && !waiting.some(({ dependent }) => dependent.revision === name);
  });
  return {
    generation: top.generation ?? 0,
    decidedAt: new Date(clock.now()).toISOString(),
    needs: printable([...new Set(needs)].join(", "), 2000),
    spared: spared.sort(),
    byPolicy: results.some(({ requirement }) => isPolicy(requirement)),
  };
}

/** Whether two decisions say the same, whenever they were made. */
export function isSameDecision(a: Decided | undefined, b: Decided | undefined): boolean {
  const timeless = { generation: 0, decidedAt: "" };
  return a && b ? isSameJson({ ...a, ...timeless }, { ...b, ...timeless }) : a === b;
}

/** The change that stores decisions in a NeedsStatus, with the labels by which the admission policies find them. */
export function decisionsChange(
  stored: NeedsStatus | undefined,
  decisions: { waiting?: Waiting | null; keptRollout?: KeptRollout | null },
): StatusChange {
  const { waiting, keptRollout } = decisions;
  const change = { status: {}, labels: {} };
  const set = (field: keyof typeof decisions, label: string, labelled: unknown): void => {
    if (decisions[field] === undefined) return;
    Object.assign(change.status, { [field]: replacing(stored?.status?.[field], decisions[field]) });
    Object.assign(change.labels, { [label]: labelled ? "true" : null });
  };
  set("waiting", WAITING, waiting);
  set("keptRollout", HELD, keptRollout && !keptRollout.timedOut);
  return change;
}
