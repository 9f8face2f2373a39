import { NEEDS } from "../api/keys.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { leavesOf, seen, worst } from "../core/binding/finding.ts";
import { withJobsMet } from "../core/binding/started-under.ts";
import type { WorkloadMemory } from "../core/status/memory.ts";
import { type NeedReport, type Report, shortList } from "../core/status/needs-status.ts";
import { holdableOf } from "../holds/holdables.ts";
import { evaluationsOf, type WorkloadState } from "./state.ts";

const REFUSED_RELEASE = "its release, which the API server refuses";
const BACKING_OFF = "its controller, which is backing off after a refusal";

/** Each need once. A DaemonSet's `--same-node` need shows the worst of its held pods' nodes. */
export function needsOf(state: WorkloadState): NeedReport[] {
  const reports = new Map<string, NeedReport>();
  const add = (report: NeedReport): void => {
    const key = `${report.source} ${report.need}`;
    reports.set(key, worst([reports.get(key) ?? report, report]) ?? report);
  };
  const declared = withJobsMet(state.declared.results, state.startedUnder);
  const holding = state.holds.flatMap(({ results }) => results);
  for (const { requirement, findings, unmet } of [...declared, ...holding, ...obstaclesOf(state)]) {
    const { errors } = requirement;
    const source = requirement.source.text;
    if (errors.length > 0) add({ need: NEEDS, source, state: "unknown", reason: errors.join("; ") });
    for (const finding of leavesOf(findings)) {
      if (finding.state === "ready" || unmet.includes(finding))
        add({ need: finding.need.text, source, state: finding.state, reason: seen(finding) });
    }
  }
  return [...reports.values()];
}

export function resultsOf(state: WorkloadState): BindingResult[] {
  return evaluationsOf(state).flatMap(({ results }) => results);
}

/** The results that stop a workload's pods, those that its controller has yet to make included. */
export function obstaclesOf({ holds, afterKept, missing }: WorkloadState): BindingResult[] {
  return [...holds, ...afterKept, ...missing].flatMap(({ results }) => results.filter(isBlocked));
}

function newPodsOf({ missing }: WorkloadState, memory: WorkloadMemory): Report["newPods"] {
  if (missing.some(({ results }) => results.some(isBlocked))) return "refused";
  return missing.some(({ dependent }) => memory.get("refused", dependent.revision ?? "")) ? "backoff" : undefined;
}

/** All of a NeedsStatus's report but its cycle. */
export function reportOf(
  state: WorkloadState,
  memory: WorkloadMemory,
  releaseRefusals: ReadonlyMap<string, string>,
): Report {
  const needs = needsOf(state);
  const unmet = [...new Set(needs.filter(({ state }) => state !== "ready").map(({ need }) => need))];
  const newPods = newPodsOf(state, memory);
  const held = state.holds.flatMap(({ pods }) => pods);
  const releaseRefused = held.map(({ uid }) => releaseRefusals.get(uid)).find(Boolean);
  const other = releaseRefused ? REFUSED_RELEASE : newPods === "backoff" ? BACKING_OFF : undefined;
  const instead = unmet.length === 0 ? other : undefined;
  const messages = new Map(
    obstaclesOf(state).flatMap(({ requirement: { source, message } }) => (message ? [[source.text, message]] : [])),
  );
  return {
    state: instead ? "waiting" : (worst(needs)?.state ?? "ready"),
    waitingFor: instead ?? shortList(unmet),
    heldPods: held.filter((pod) => holdableOf(pod).countsAsPod).length,
    needs,
    newPods,
    releaseRefused,
    messages: messages.size > 0 ? [...messages].map(([source, message]) => ({ source, message })) : undefined,
    cycle: undefined,
    cycleLeavesNamespace: undefined,
  };
}
