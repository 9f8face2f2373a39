import type { BindingResult } from "../../core/binding/binding-result.ts";
import { isBlocked } from "../../core/binding/decide.ts";
import type { Finding } from "../../core/binding/finding.ts";
import { decideRelease } from "../../core/held/release-decision.ts";
import type { NeedsStatus } from "../../core/status/needs-status.ts";
import { isSuperseded } from "../../core/workloads/rollout.ts";
import type { Node } from "../../diagnosis/graph.ts";
import { holdableOf } from "../../holds/holdables.ts";
import type { Holding } from "../cluster/namespace-snapshot.ts";

const SHOWN = 3;

interface Hold {
  held: readonly Holding[];
  results: readonly BindingResult[];
  status: NeedsStatus["status"];
  /** The owner of some of the pods could not be read. */
  blind: boolean;
}

/** What a workload's own line says of all that is held of it. */
export function heldDetails(hold: Hold): Pick<Node, "state" | "notes"> & Partial<Node> {
  const { held, results, blind } = hold;
  const oldest = held.reduce((first, { pod }) => Math.min(first, pod.created), Infinity);
  const unseen =
    blind || results.some(({ requirement, unmet }) => requirement.errors.length > 0 || unmet.some(isHidden));
  const conditions = unseen ? [...new Set(held.flatMap(({ pod }) => pod.condition?.message ?? []))] : [];
  return {
    state: "held",
    reason: reasonOf(hold, oldest),
    heldAs: [...new Set(held.map(({ pod }) => pod.way))],
    heldPods: held.filter(({ pod }) => holdableOf(pod).countsAsPod).length,
    heldSince: new Date(oldest - (oldest % 1000)).toISOString(),
    notes: [
      ...conditions.slice(0, SHOWN).map((message) => `its pod's condition says: ${message}`),
      ...notesOnWays(hold),
    ],
  };
}

function reasonOf({ results, status, blind }: Hold, since: number): string {
  if (blind) return "you may not read the owner of its pods";
  const { release, overdue } = decideRelease(results, since, Date.now());
  if (!release) return overdue ? "past its timeout" : "";
  const due = results.some(isBlocked) ? "its timeout has passed" : "its needs are met";
  return status?.releaseRefused
    ? `${due}, but the API server refuses its release: ${status.releaseRefused}`
    : `${due}, so the gate is about to release it, is down, or cannot patch pods`;
}

function notesOnWays({ held, status }: Hold): string[] {
  const jobs = held.filter(({ pod }) => pod.way === "job").slice(0, SHOWN);
  const notes = jobs.map(
    ({ pod }) => `job/${pod.name} is suspended until then, so that its activeDeadlineSeconds does not run`,
  );
  const isKept = held.some(({ pod }) => pod.way === "rollout");
  if (isKept) notes.push("a kept rollout stops none of its old pods until the new ones may start");
  // Once the last old pod is evicted there is no rollout left to keep, and only the status shows that a revision ran.
  const isUpdate = ({ pod, lineage }: Holding): boolean =>
    !pod.group.record?.started && !isSuperseded(lineage.chain) && Object.keys(status?.started ?? {}).length > 0;
  const kind = held.find((each) => isKept || isUpdate(each))?.lineage.chain[1]?.kind;
  if (kind === "StatefulSet" || kind === "DaemonSet")
    notes.push(`a ${kind} replaces an evicted old pod from its new template, so the replacement waits too`);
  return notes;
}

function isHidden({ obstacle }: Finding): boolean {
  return obstacle === "forbidden";
}
