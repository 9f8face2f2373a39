import type { KubeObject } from "../api/object.ts";
import { keepsPod, keepsReplicas, keptReplicas, keptRolloutIn, stopsOldPods } from "../core/status/old-pods.ts";
import { CONTROLLER_USERS } from "../core/workloads/makers.ts";
import { controllerOf } from "../core/workloads/workload.ts";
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
 * - Under Recreate, the controller gives up at a refusal before it has written the Deployment's status. So its update
 *   comes to the mutating call, which puts back the ReplicaSet's `replicas`.
 * - An API server may skip those policies for its first 30 s. The validating call then refuses what they would have.
 */
export function keepOldPods({ statuses }: Deps, request: AdmissionRequest, { phase }: Call): Reply {
  const { namespace = "", object, oldObject: old } = request;
  const owner = old ? controllerOf(old) : undefined;
  const status = owner && statuses.of({ namespace, ...owner });
  const kept = keptRolloutIn(status);
  if (!old || !status || !kept) return ADMITTED;
  if (phase === "mutate") return object && stopsOldPods(old, object) ? putBackReplicas(old, object) : ADMITTED;
  if (!(object ? keepsReplicas(status, old, object) : keepsPod(kept, old))) return ADMITTED;
  const title = status.spec.workload;
  const message = `kubeneeds keeps the old pods of ${title} while its new ones need ${kept.message}`;
  return { outcome: "refused", title, message };
}

function putBackReplicas(old: KubeObject, next: KubeObject): Reply {
  return { ...ADMITTED, patch: [{ op: "add", path: "/spec/replicas", value: keptReplicas(old, next) }] };
}
