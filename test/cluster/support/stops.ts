// A controller's requests to stop a pod of a kept rollout. The gate and the chart's admission policies must agree on each.
const OWNER = "top";
const THEN = "2027-01-01T00:00:00Z";
const KEPT = {
  ...{ since: THEN, decidedAt: THEN, generation: 2, template: "new", heldBy: ["annotation"], message: "job/migrate" },
  ...{ revision: `${OWNER}.new`, ordinals: [0, 2], leavingNodes: ["leaving"] },
};
export const SPEC = { workload: "workload/db", workloadUID: OWNER };

const owner = (kind) => [{ apiVersion: "apps/v1", kind, name: "db", uid: OWNER, controller: true }];
const containers = [{ name: "app", image: "app:1" }];

const pod = ({ hash = "old", labels = {}, node = "a", status = {}, ...metadata } = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: {
    name: "db-1",
    ownerReferences: owner("StatefulSet"),
    labels: { "controller-revision-hash": hash, ...labels },
    ...metadata,
  },
  spec: { nodeName: node, containers },
  status,
});

const toldTo = (verdict) => ({
  labels: { "kubeneeds.io/held": "true" },
  annotations: { "kubeneeds.io/verdict": verdict },
});

/** What is deleted, the pod, the status's `keptRollout`, and the outcome. */
export const DELETIONS = [
  ["an old pod", pod(), KEPT, "refused"],
  ["a DaemonSet's old pod", pod({ name: "db-x7k2p" }), { ...KEPT, ordinals: undefined }, "refused"],
  ["an old pod, before the new template has a revision", pod(), { ...KEPT, revision: undefined }, "refused"],
  ["a pod of the waiting revision", pod({ hash: "new" }), KEPT, "admitted"],
  ["a held pod", pod({ labels: { "kubeneeds.io/held": "true" } }), KEPT, "admitted"],
  ["a pod that waits on its node", pod(toldTo("wait")), KEPT, "admitted"],
  ["an old pod that waits again after its node restarted", pod(toldTo("wait-again")), KEPT, "refused"],
  ["a pod that has failed", pod({ status: { phase: "Failed" } }), KEPT, "admitted"],
  ["a pod that has succeeded", pod({ status: { phase: "Succeeded" } }), KEPT, "admitted"],
  ["a terminating pod", pod({ deletionTimestamp: THEN }), KEPT, "admitted"],
  ["an evicted pod", pod({ status: { conditions: [{ type: "DisruptionTarget", status: "True" }] } }), KEPT, "admitted"],
  ["a pod past the last ordinal", pod({ name: "db-2" }), KEPT, "admitted"],
  ["a pod before the first ordinal", pod(), { ...KEPT, ordinals: [2, 4] }, "admitted"],
  ["a pod on a node that is no longer selected", pod({ node: "leaving" }), KEPT, "admitted"],
  ["a pod with no owner", pod({ ownerReferences: [] }), KEPT, "admitted"],
  ["an old pod after the timeout", pod(), { ...KEPT, timedOut: true }, "admitted"],
  ["an old pod after the release", pod(), undefined, "admitted"],
] as const;

const set = (replicas, desired, readyReplicas = replicas) => ({
  apiVersion: "apps/v1",
  kind: "ReplicaSet",
  metadata: {
    name: "db-old",
    ownerReferences: owner("Deployment"),
    annotations: {
      "deployment.kubernetes.io/desired-replicas": `${desired}`,
      "deployment.kubernetes.io/max-replicas": `${desired + 1}`,
    },
  },
  spec: {
    replicas,
    selector: { matchLabels: { app: "db" } },
    template: { metadata: { labels: { app: "db" } }, spec: { containers } },
  },
  status: { replicas, readyReplicas },
});

/**
 * The update, the ReplicaSet before and after, what the status says of it, the outcome, and its replicas if the gate
 * corrects them. The surge is one pod.
 */
export const UPDATES = [
  ["a rollout's step", set(4, 4), set(3, 4), [], "refused", 4],
  ["the stop of a revision that is crashing", set(4, 4, 0), set(0, 4), ["held", "started"], "refused", 4],
  ["the stop of a held revision with a ready pod", set(2, 4, 1), set(0, 4), ["held"], "refused", 2],
  ["the stop of a revision that never ran", set(1, 4, 0), set(0, 4), ["held"], "admitted", 0],
  ["the removal of a surplus", set(5, 4), set(4, 4), [], "admitted", 4],
  ["a scale down", set(4, 4), set(2, 2), [], "admitted", 2],
  ["a scale to zero", set(4, 4), set(0, 0), [], "admitted", 0],
  ["a scale down that favours the waiting release", set(9, 9), set(7, 8), [], "refused", 8],
  ["a scale down that leaves the old release a surplus", set(8, 8), set(5, 4), [], "admitted", 4],
  ["a scale down that takes the last old pod", set(1, 4), set(0, 1), [], "refused", 1],
  ["a scale down that keeps half a rollout's share", set(4, 8), set(2, 4), [], "admitted", 2],
  ["a scale up", set(4, 4), set(6, 6), [], "admitted", 6],
  ["a scale up that favours the waiting release", set(1, 1), set(6, 10), [], "admitted", 10],
  ["a scale up of a revision that is crashing", set(1, 1, 0), set(5, 8), ["started"], "admitted", 5],
  ["a scale up of a revision that never ran", set(1, 1, 0), set(5, 10), ["held"], "admitted", 1],
  ["a scale that the gate has asked for", set(1, 0, 1), set(1, 4), [], "admitted", 4],
  ["a scale down of the new revision, half rolled out", set(4, 4, 2), set(1, 2), ["new"], "admitted", 1],
] as const;

/** The status of a kept rollout, in which the ReplicaSet `uid` may be `held`, `started` or the `new` one. */
export function keptStatus(uid: string, facts: readonly string[]): object {
  const when = (fact) => (facts.includes(fact) ? { [uid]: THEN } : {});
  const keptRollout = facts.includes("new") ? { ...KEPT, revision: uid } : KEPT;
  return { keptRollout, held: when("held"), started: when("started") };
}
