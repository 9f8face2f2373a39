// The chart's entries, the policies' entries and the gate each tell a built-in controller's pod from any other. If they
// disagreed, a pod would fail open that the gate counts as an operator's, or the other way round.
import { readPolicy } from "../../../src/core/policies/needs-policy.ts";
import { makerOf } from "../../../src/core/workloads/makers.ts";
import { workloadOf } from "../../../src/core/workloads/workload.ts";
import { compilePredicate } from "../../../src/readiness/cel.ts";
import { policyEntries } from "../../../src/registration/policy-entries.ts";
import { render } from "./support.ts";

const settings = { service: {}, excludedNamespaces: [], failurePolicy: "Fail", timeoutSeconds: 25 };
const policy = readPolicy({ metadata: { name: "p" }, spec: { needs: ["configmap/a"] } });
const entries = [
  ...render().find("MutatingWebhookConfiguration").webhooks,
  ...policyEntries([policy], [], settings, 0).mutate,
];

function calls(name: string, self: object): boolean {
  const [{ expression }] = entries.find((entry) => entry.name === `${name}.kubeneeds.io`).matchConditions;
  // This evaluator lacks CEL's optional chaining through an index, so each map's key is made optional too.
  return compilePredicate(
    expression.replace(/\b(request|object)\b/g, "self.$1").replace(/(annotations|labels)\["/g, '$1[?"'),
  )(self);
}

const account = (name) => `system:serviceaccount:kube-system:${name}-controller`;
const MANAGER = "system:kube-controller-manager";

test.each([
  [account("replicaset"), "apps/v1 ReplicaSet", true],
  [account("statefulset"), "apps/v1 StatefulSet", true],
  [account("daemon-set"), "apps/v1 DaemonSet", true],
  [account("job"), "batch/v1 Job", true],
  [MANAGER, "apps/v1 ReplicaSet", true],
  [MANAGER, "batch/v1 Job", true],
  [account("replication"), "v1 ReplicationController", false],
  [MANAGER, "v1 ReplicationController", false],
  [MANAGER, undefined, false],
  ["tenant", "apps/v1 ReplicaSet", false],
  ["system:serviceaccount:shop:replicaset-controller", "apps/v1 ReplicaSet", false],
  ["operator", "example.com/v1 StatefulSet", false],
])("a pod that %s makes for %s is a built-in controller's: %s", (username, owner, expected) => {
  const [apiVersion, kind] = owner?.split(" ") ?? [];
  const ownerReferences = owner ? [{ apiVersion, kind, name: "web", uid: "1", controller: true }] : [];
  const metadata = { ownerReferences, labels: {}, annotations: { "kubeneeds.io/needs": "configmap/a" } };
  const object = { kind: "Pod", metadata, spec: {} };
  const self = { object, request: { userInfo: { username, groups: [] } } };
  expect({
    gate: makerOf({ username }, object, workloadOf(object), false) === "controller",
    chart: [calls("hold.controllers-pods", self), !calls("hold.pods", self)],
    policy: [calls("replacements.p.policy", self), !calls("pods.p.policy", self)],
  }).toEqual({ gate: expected, chart: [expected, expected], policy: [expected, expected] });
});
