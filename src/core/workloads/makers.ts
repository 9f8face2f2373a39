import type { KubeObject } from "../../api/object.ts";
import type { Situation } from "../binding/action.ts";
import { controllerOf, type Workload } from "./workload.ts";

export interface User {
  username?: string;
  uid?: string;
  groups?: readonly string[];
  extra?: Record<string, readonly string[]>;
}

/** The users that the workload controllers act as, with and without `--use-service-account-credentials`. */
export const CONTROLLER_USERS = [
  "system:kube-controller-manager",
  ...["deployment", "replicaset", "statefulset", "daemon-set", "job", "cronjob", "replication"].map(
    (name) => `system:serviceaccount:kube-system:${name}-controller`,
  ),
];

/**
 * Anyone can write `ownerReferences`, so only the user shows that a built-in controller is at work. The gate never
 * sees a ReplicationController, so its pods are an operator's.
 */
export function makerOf(
  { username = "" }: User,
  object: KubeObject,
  self: Workload,
  update: boolean,
): Situation["madeBy"] {
  if (CONTROLLER_USERS.includes(username)) return self.owner || update ? "controller" : "operator";
  return controllerOf(object) ? "operator" : "user";
}

/** A kubelet's record of a static pod, which is running already. The annotation alone could be forged. */
export function isMirrorPod({ groups }: User, object: KubeObject): boolean {
  return (
    object.metadata?.annotations?.["kubernetes.io/config.mirror"] !== undefined &&
    (groups?.includes("system:nodes") ?? false)
  );
}
