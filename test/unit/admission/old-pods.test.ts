import { keepOldPods } from "../../../src/admission/old-pods.ts";

const owner = (kind) => [{ apiVersion: "apps/v1", kind, name: "db", uid: "top", controller: true }];
const KEPT = { message: "job/migrate", revision: "top.new", ordinals: [0, 2], leavingNodes: ["leaving"] };

function outcomeOf(oldObject, object, status, phase = "validate") {
  const statuses = { of: ({ uid }) => uid === "top" && { spec: { workload: "workload/db" }, status } };
  const { outcome, patch } = keepOldPods({ statuses }, { namespace: "shop", object, oldObject }, { phase });
  return patch ? patch[0].value : outcome;
}

const pod = ({ hash = "old", labels = {}, node = "a", status = {}, ...metadata } = {}) => ({
  kind: "Pod",
  metadata: {
    name: "db-1",
    ownerReferences: owner("StatefulSet"),
    labels: { "controller-revision-hash": hash, ...labels },
    ...metadata,
  },
  spec: { nodeName: node },
  status,
});

test.each([
  ["an old pod", pod(), KEPT, "refused"],
  ["a DaemonSet's old pod", pod({ name: "db-x7k2p" }), { ...KEPT, ordinals: undefined }, "refused"],
  ["a pod of the waiting revision", pod({ hash: "new" }), KEPT, "admitted"],
  ["a held pod", pod({ labels: { "kubeneeds.io/held": "true" } }), KEPT, "admitted"],
  ["a pod that has failed", pod({ status: { phase: "Failed" } }), KEPT, "admitted"],
  ["a terminating pod", pod({ deletionTimestamp: "2027-01-01T00:00:00Z" }), KEPT, "admitted"],
  ["an evicted pod", pod({ status: { conditions: [{ type: "DisruptionTarget", status: "True" }] } }), KEPT, "admitted"],
  ["a pod past the last ordinal", pod({ name: "db-2" }), KEPT, "admitted"],
  ["a pod on a node that is no longer selected", pod({ node: "leaving" }), KEPT, "admitted"],
  ["a pod with no owner", pod({ ownerReferences: [] }), KEPT, "admitted"],
  ["an old pod after the timeout", pod(), { ...KEPT, timedOut: true }, "admitted"],
  ["an old pod after the release", pod(), undefined, "admitted"],
])("a controller's deletion of %s", (_name, old, keptRollout, outcome) => {
  expect(outcomeOf(old, null, { keptRollout })).toBe(outcome);
});

const set = (replicas, desired, readyReplicas = replicas) => ({
  kind: "ReplicaSet",
  metadata: {
    uid: "set",
    ownerReferences: owner("Deployment"),
    annotations: { "deployment.kubernetes.io/desired-replicas": `${desired}` },
  },
  spec: { replicas },
  status: { readyReplicas },
});

test.each([
  ["a rollout's step", set(4, 4), set(3, 4), {}, "refused", 4],
  ["a scale down", set(4, 4), set(2, 2), {}, "admitted", "admitted"],
  ["the removal of a surplus", set(5, 4), set(4, 4), {}, "admitted", "admitted"],
  ["a scale up", set(4, 4), set(6, 6), {}, "admitted", "admitted"],
  ["the stop of a revision that never ran", set(1, 4, 0), set(0, 4), { held: { set: "then" } }, "admitted", 1],
])("%s, when validated and when mutated", (_name, old, next, memory, validated, mutated) => {
  const status = { keptRollout: KEPT, ...memory };
  expect([outcomeOf(old, next, status), outcomeOf(old, next, status, "mutate")]).toEqual([validated, mutated]);
});
