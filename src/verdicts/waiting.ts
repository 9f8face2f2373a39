import { HELD, WAITING } from "../api/keys.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import type { Dependent } from "../core/binding/dependent.ts";
import { isPolicy, isSameNode } from "../core/declarations/requirement.ts";
import type { Decided, KeptRollout, NeedsStatus, Waiting } from "../core/status/needs-status.ts";
import { keepsOldPods } from "../core/status/old-pods.ts";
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
  const reasons = pods.flatMap(({ dependent, results }) =>
    results
      .filter((result) => dependent.revision !== undefined && !result.binding.started && failsClosed(result))
      .flatMap((result) =>
        awaited(dependent, result).map((text) => ({ dependent, requirement: result.requirement, text })),
      ),
  );
  if (reasons.length === 0) return undefined;

  const needs = reasons.map(({ requirement, text }) =>
    isPolicy(requirement) ? `${text} [${requirement.source.text}]` : text,
  );
  // These ran before the annotation or policy came. Each run of a CronJob is new, so it has none.
  const spared = (top.kind === "CronJob" ? [] : workloads.revisionsOf(ref.namespace, top)).filter((name) => {
    const { held, started } = revisions.revision(ref, name);
    return !held && !started && !reasons.some(({ dependent }) => dependent.revision === name);
  });
  return {
    generation: top.generation ?? 0,
    decidedAt: new Date(clock.now()).toISOString(),
    needs: printable([...new Set(needs)].join(", "), 2000),
    spared: spared.sort(),
    byPolicy: reasons.some(({ requirement }) => isPolicy(requirement)),
  };
}

/** A `--same-node` need cannot be checked until the pod has a node, so it counts as unmet until then. */
function awaited({ stage, node }: Dependent, { binding, requirement, unmet }: BindingResult): string[] {
  if (unmet.length > 0) return unmet.map(({ need }) => need.text);
  if (requirement.errors.length > 0) return ["a declaration that is not malformed"];
  const unchecked = stage === "planned" && node === undefined ? requirement.needs.filter(isSameNode) : [];
  return unchecked.filter((need) => binding.binds?.(need) ?? true).map(({ text }) => text);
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
  set("keptRollout", HELD, keepsOldPods(keptRollout));
  return change;
}
