import type { BindingResult } from "../../core/binding/binding-result.ts";
import { isBlocked } from "../../core/binding/decide.ts";
import { type Finding, seen } from "../../core/binding/finding.ts";
import { decideRelease } from "../../core/held/release-decision.ts";
import type { Workload } from "../../core/workloads/workload.ts";
import { ready, type Verdict, waiting } from "../../readiness/verdict.ts";
import { cached } from "../../util/maps.ts";
import type { Holding, WorkloadSummary } from "../cluster/place.ts";
import type { Node } from "./graph.ts";

const SHOWN_REASONS = 3;

/** What a workload's own line says of its held pods. `blind` if the owner of some could not be read. */
export function heldDetails(
  held: readonly Holding[],
  results: readonly BindingResult[],
  blind: boolean,
): Partial<Node> {
  const oldest = held.reduce((first, { pod }) => Math.min(first, pod.created), Infinity);
  const { release, overdue } = decideRelease(results, oldest, Date.now());
  const unseen =
    blind || results.some(({ requirement, unmet }) => requirement.errors.length > 0 || unmet.some(isHidden));
  const conditions = unseen ? held.flatMap(({ pod }) => pod.condition?.message ?? []) : [];
  const notes = [...new Set(conditions)]
    .slice(0, SHOWN_REASONS)
    .map((message) => `its pod's condition says: ${message}`);
  for (const { pod } of held.filter(({ pod }) => pod.kind === "Job").slice(0, SHOWN_REASONS))
    notes.push(`job/${pod.name} is suspended until then, so that its activeDeadlineSeconds does not run`);
  let reason = overdue ? "past its timeout" : "";
  if (blind) reason = "you may not read the owner of its pods";
  else if (release) {
    const due = results.some(isBlocked) ? "its timeout has passed" : "its needs are met";
    reason = `${due}, so the gate is about to release it, is down, or cannot patch pods`;
  }
  const heldSince = new Date(oldest - (oldest % 1000)).toISOString();
  return { state: "held", reason, heldPods: held.length, heldSince, notes };
}

function isHidden({ obstacle }: Finding): boolean {
  return obstacle === "forbidden";
}

/** An operator's resource is not read, so its pods stand for it. */
export function verdictOfPods(pods: readonly WorkloadSummary[]): Verdict {
  const live = pods.filter(({ pod }) => !pod?.finished);
  const count = live.filter(({ verdict }) => verdict.state === "ready").length;
  return (count < live.length ? waiting : ready)(`${count} of ${live.length} pods ready`);
}

/** A node for each of the commonest reasons why a workload's pods are not ready. */
export function unreadyPods(pods: readonly WorkloadSummary[], owner: Workload): { node: Node; name: string }[] {
  const alike = new Map<string, WorkloadSummary[]>();
  for (const pod of pods) {
    // A controller has replaced an evicted pod long since. Only a Job's failed pods bear on its outcome.
    const over = pod.pod?.finished && (owner.kind !== "Job" || pod.pod.succeeded);
    if (pod.verdict.state !== "ready" && !over) cached(alike, pod.verdict.reason, () => []).push(pod);
  }
  const groups = [...alike.values()].sort((a, b) => b.length - a.length).slice(0, SHOWN_REASONS);
  return groups.map((group) => {
    const [{ name, namespace, verdict }] = group as [WorkloadSummary];
    const notes = group.length > 1 ? [`${group.length - 1} more of its pods: ${verdict.reason}`] : [];
    const title = `pod/${name}`;
    return {
      name,
      node: { type: "pod", title, namespace, state: verdict.state, reason: seen(verdict), notes, causes: [] },
    };
  });
}
