import type { Workload } from "../workloads/workload.ts";

/**
 * What the workload does not tell of a refused pod. A StatefulSet's controller makes pods of earlier templates too, and
 * a DaemonSet's pod has a node, which a `--same-node` need is about.
 */
export type RefusedPod = Partial<Pick<Workload, "labels" | "inner" | "images" | "marked">> & { node?: string };

/** All that the gate remembers of one revision. Times are ISO 8601. */
export interface Revision {
  /** When one of its pods was first held or refused, if that was before its start. */
  held?: string;
  /** When its first pod was let through. */
  started?: string;
  /**
   * The needs that it started under, with NeedSets opened up. A Job's need is among them only once it has been met.
   * Without `started`, nothing but its controller's status says that the revision runs.
   */
  startedUnder?: string[];
  /** The needs that were the last to be met before its start. */
  waitedFor?: string[];
  /** When all its pods were first ready. */
  ready?: string;
  /** Once it has run: the digest of its template without the marker, by which a rollback finds this record. */
  template?: string;
  /** When it was refused a pod that it still lacks. */
  refused?: string;
  refusedPods?: RefusedPod;
}

/** A NeedsStatus stores each field as a map of its own, by revision, so that replicas can add to it by merge patch. */
export const REVISION_FIELDS = [
  "held",
  "started",
  "startedUnder",
  "waitedFor",
  "ready",
  "template",
  "refused",
  "refusedPods",
] as const;

export function isWaiting({ held, started }: Revision): boolean {
  return held !== undefined && started === undefined;
}
