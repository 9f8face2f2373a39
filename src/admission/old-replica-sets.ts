import { DESIRED_REPLICAS } from "../core/workloads/rollout.ts";
import type { Deps } from "../informers/deps.ts";
import { numberAt } from "../readiness/fields.ts";
import { refOf } from "../verdicts/evaluation.ts";
import { ADMITTED, type Call, type Reply } from "./review.ts";
import type { Subject } from "./subject.ts";

/**
 * Answers the Deployment controller's stop of a kept rollout's old pods, by putting back the ReplicaSet's `replicas`.
 * The chart's admission policy would refuse that update, which is enough to keep the pods. But under Recreate the
 * controller gives up at a refusal before it has written the Deployment's status, so those updates come here first.
 */
export function keepOldReplicaSet(
  { statuses }: Deps,
  { namespace, object, old, self }: Subject,
  { phase }: Call,
): Reply {
  const kept = self.owner && statuses.of(refOf(namespace, self.owner))?.status?.keptRollout;
  if (phase !== "mutate" || !old || !kept || kept.timedOut) return ADMITTED;
  const wanted = Number(object.metadata?.annotations?.[DESIRED_REPLICAS] ?? 0);
  const replicas = Math.min(numberAt(old.spec, "replicas") ?? 0, wanted);
  const stops = (numberAt(object.spec, "replicas") ?? 0) < replicas;
  return stops ? { ...ADMITTED, patch: [{ op: "add", path: "/spec/replicas", value: replicas }] } : ADMITTED;
}
