// Which of a controller's requests would stop a kept rollout's old pods. The chart's last-verdict.yaml says the same in CEL.
import { HELD, VERDICT } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { conditionOf } from "../../readiness/conditions.ts";
import { numberAt, textAt } from "../../readiness/fields.ts";
import { isAmong } from "../workloads/ordinals.ts";
import { DESIRED_REPLICAS, revisionOf } from "../workloads/rollout.ts";
import { workloadOf } from "../workloads/workload.ts";
import { revisionIn } from "./memory.ts";
import type { KeptRollout, NeedsStatus } from "./needs-status.ts";
import { isWaiting } from "./revision.ts";

/** The Deployment's replicas and its surge. */
const MAX_REPLICAS = "deployment.kubernetes.io/max-replicas";

/** The record stays after a timeout, but keeps nothing any more. */
export function keepsOldPods(kept: Pick<KeptRollout, "timedOut"> | null | undefined): boolean {
  return Boolean(kept && !kept.timedOut);
}

export function keptRolloutIn(stored: NeedsStatus | undefined): KeptRollout | undefined {
  const kept = stored?.status?.keptRollout;
  return keepsOldPods(kept) ? kept : undefined;
}

/** For a StatefulSet's or DaemonSet's pod that its controller deletes. */
export function keepsPod({ revision, ordinals, leavingNodes }: KeptRollout, pod: KubeObject): boolean {
  const { name = "", labels, annotations, deletionTimestamp } = pod.metadata ?? {};
  const ended =
    deletionTimestamp !== undefined ||
    ["Succeeded", "Failed"].includes(textAt(pod.status, "phase")) ||
    conditionOf(pod, "DisruptionTarget")?.status === "True";
  const unwanted = (ordinals && !isAmong(name, ordinals)) || leavingNodes?.includes(textAt(pod.spec, "nodeName"));
  // A pod that waits again after its node restarted is held too, but is still part of the running release.
  const neverRan = labels?.[HELD] !== undefined && annotations?.[VERDICT] !== "wait-again";
  return !ended && !neverRan && !unwanted && revisionOf(workloadOf(pod)) !== revision;
}

/** The controller writes its Deployment's replicas here in the same update, so a change shows a scale and not a rollout. */
export function desiredOf({ metadata }: KubeObject): number {
  return Number(metadata?.annotations?.[DESIRED_REPLICAS] ?? 0);
}

function replicasOf({ spec }: KubeObject): number {
  return numberAt(spec, "replicas") ?? 0;
}

/** An old ReplicaSet keeps its share of the Deployment's replicas: 4 of 4 stay 4 in a rollout, and are 2 after a scale to 2. */
function shareOf(old: KubeObject, next: KubeObject): number {
  const desired = desiredOf(next);
  return replicasOf(old) >= desiredOf(old) ? desired : Math.ceil((replicasOf(old) * desired) / desiredOf(old));
}

function roleOf({ status }: NeedsStatus, set: KubeObject): "old" | "new" | "neverRan" {
  const uid = set.metadata?.uid ?? "";
  if (isWaiting(revisionIn(status, uid)) && !numberAt(set.status, "readyReplicas")) return "neverRan";
  return uid === status?.keptRollout?.revision ? "new" : "old";
}

/**
 * The replicas that a ReplicaSet is to have after its controller's update. The controller would share a scale between the
 * old release and the one that waits, and could so leave the old one with no pod. The waiting one gets only the surge.
 */
export function correctedReplicas(stored: NeedsStatus, old: KubeObject, next: KubeObject): number {
  const [asked, desired, role] = [replicasOf(next), desiredOf(next), roleOf(stored, old)];
  // A revision whose pods crash keeps what it has, and is given no more than its controller asks for.
  const least = Math.min(shareOf(old, next), numberAt(old.status, "readyReplicas") ? Infinity : replicasOf(old));
  if (role === "old") return Math.min(Math.max(asked, least), desired);
  const surge = Number(next.metadata?.annotations?.[MAX_REPLICAS] ?? desired) - desired;
  return role === "neverRan" ? Math.min(asked, surge) : asked;
}

/** For a ReplicaSet that its Deployment's controller updates. */
export function keepsReplicas(stored: NeedsStatus, old: KubeObject, next: KubeObject): boolean {
  return roleOf(stored, old) === "old" && replicasOf(next) < Math.min(replicasOf(old), shareOf(old, next));
}
