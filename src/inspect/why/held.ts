import type { BindingResult } from "../../core/binding/binding-result.ts";
import { isBlocked } from "../../core/binding/decide.ts";
import { type Finding } from "../../core/binding/finding.ts";
import { decideRelease } from "../../core/held/release-decision.ts";
import type { Node } from "../../diagnosis/graph.ts";
import type { Holding } from "../cluster/place.ts";

const SHOWN_REASONS = 3;

/** What a workload's own line says of its held pods. `blind` if the owner of some could not be read. */
export function heldDetails(
  held: readonly Holding[],
  results: readonly BindingResult[],
  blind: boolean,
): Pick<Node, "state" | "notes"> & Partial<Node> {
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
  const heldAs = [...new Set(held.map(({ pod }) => (pod.kind === "Job" ? "job" : "pod")))];
  return { state: "held", reason, heldAs, heldPods: held.length, heldSince, notes };
}

function isHidden({ obstacle }: Finding): boolean {
  return obstacle === "forbidden";
}
