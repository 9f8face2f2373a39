import type { KubeObject } from "../api/object.ts";
import { correctedReplicas, desiredOf, keepsPod, keepsReplicas, keptRolloutIn } from "../core/status/old-pods.ts";
import { CONTROLLER_USERS } from "../core/workloads/makers.ts";
import { controllerOf, type WorkloadRef } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { type AdmissionRequest, ADMITTED, type Call, type Reply } from "./review.ts";

/** A built-in controller deletes a pod or updates a ReplicaSet, which is how it stops a rollout's old pods. */
export function isStop({ operation, kind: { group, kind }, userInfo }: AdmissionRequest): boolean {
  const stops = ["DELETE /Pod", "UPDATE apps/ReplicaSet"].includes(`${operation} ${group}/${kind}`);
  return stops && CONTROLLER_USERS.includes(userInfo.username ?? "");
}

/**
 * Keeps a kept rollout's old pods, in the two cases where the chart's admission policies are not enough:
 *
 * - In a scale, and under Recreate, the Deployment's controller gives up at a refusal. So the mutating call corrects the
 *   ReplicaSet's `replicas` instead. It leaves a rolling update's step to be refused, which makes no false Event.
 * - An API server may skip those policies for its first 30 s. The validating call then refuses what they would have.
 */
export function keepOldPods(deps: Deps, request: AdmissionRequest, { phase }: Call): Reply {
  const { namespace = "", object, oldObject: old } = request;
  const owner = old ? controllerOf(old) : undefined;
  const status = owner && deps.statuses.of({ namespace, ...owner });
  const kept = keptRolloutIn(status);
  if (!old || !owner || !status || !kept) return ADMITTED;
  if (phase === "mutate") {
    if (!object || isRollingStep(deps, { namespace, ...owner }, old, object)) return ADMITTED;
    return {
      ...ADMITTED,
      patch: [{ op: "add", path: "/spec/replicas", value: correctedReplicas(status, old, object) }],
    };
  }
  if (!(object ? keepsReplicas(status, old, object) : keepsPod(kept, old))) return ADMITTED;
  const title = status.spec.workload;
  const message = `kubeneeds keeps the old pods of ${title} while its new ones need ${kept.message}`;
  return { outcome: "refused", title, message };
}

/** The controller repeats a scale until every ReplicaSet has the new number, so this one may have it already. */
function isRollingStep({ workloads }: Deps, owner: WorkloadRef, old: KubeObject, next: KubeObject): boolean {
  const desired = desiredOf(next);
  if (desiredOf(old) !== desired || workloads.get(owner.namespace, owner)?.rollout?.recreates) return false;
  const sets = workloads.childrenOf(owner.namespace, owner);
  return sets.every(({ rollout }) => !rollout?.active || rollout.desired === desired);
}
