// Which of a controller's requests would stop a kept rollout's old pods. The chart's last-verdict.yaml says the same in CEL.
import { HELD } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { conditionOf } from "../../readiness/conditions.ts";
import { numberAt, textAt } from "../../readiness/fields.ts";
import { DESIRED_REPLICAS, revisionOf } from "../workloads/rollout.ts";
import { workloadOf } from "../workloads/workload.ts";
import type { KeptRollout, NeedsStatus } from "./needs-status.ts";

/** The record stays after a timeout, but keeps nothing any more. */
export function keptRolloutIn(stored: NeedsStatus | undefined): KeptRollout | undefined {
  const kept = stored?.status?.keptRollout;
  return kept?.timedOut ? undefined : kept;
}

/** For a StatefulSet's or DaemonSet's pod that its controller deletes. */
export function keepsPod({ revision, ordinals, leavingNodes }: KeptRollout, pod: KubeObject): boolean {
  const { name = "", labels, deletionTimestamp } = pod.metadata ?? {};
  const ended =
    deletionTimestamp !== undefined ||
    ["Succeeded", "Failed"].includes(textAt(pod.status, "phase")) ||
    conditionOf(pod, "DisruptionTarget")?.status === "True";
  const ordinal = Number(name.slice(name.lastIndexOf("-") + 1));
  const unwanted =
    (ordinals && (ordinal < ordinals[0] || ordinal >= ordinals[1])) ||
    leavingNodes?.includes(textAt(pod.spec, "nodeName"));
  return !ended && !unwanted && labels?.[HELD] === undefined && revisionOf(workloadOf(pod)) !== revision;
}

/** The controller writes its Deployment's replicas here in the same update, so a change shows a scale and not a rollout. */
function desiredOf({ metadata }: KubeObject): number {
  return Number(metadata?.annotations?.[DESIRED_REPLICAS] ?? 0);
}

/** How many pods an old ReplicaSet keeps through an update. */
export function keptReplicas(old: KubeObject, next: KubeObject): number {
  return Math.min(numberAt(old.spec, "replicas") ?? 0, desiredOf(next));
}

export function stopsOldPods(old: KubeObject, next: KubeObject): boolean {
  return (numberAt(next.spec, "replicas") ?? 0) < keptReplicas(old, next);
}

/** For a ReplicaSet that its Deployment's controller updates. */
export function keepsReplicas({ status }: NeedsStatus, old: KubeObject, next: KubeObject): boolean {
  const uid = old.metadata?.uid ?? "";
  const neverRan = status?.held?.[uid] && !status.started?.[uid] && !numberAt(old.status, "readyReplicas");
  return stopsOldPods(old, next) && desiredOf(old) === desiredOf(next) && !neverRan;
}
