import { parseNeeds } from "../../../src/needs/parse.ts";
import { applyTests } from "../../../src/readiness/tests.ts";
import { cond, conds, DELETED, make, widget } from "./objects.ts";

function apply(object, flags) {
  const { needs, errors } = parseNeeds(`thing/x ${flags}`);
  expect(errors).toEqual([]);
  return applyTests(object, needs[0].tests);
}

const second = { metadata: { generation: 2 } };
const failedJob = make("batch/Job", { status: conds("Failed=True") });
const failingJob = make("batch/Job", { status: conds("FailureTarget=True") });
const completeJob = make("batch/Job", { status: conds("Complete=True") });
const approved = make("certificates.k8s.io/CertificateSigningRequest", { status: conds("Approved=True") });
const NEVER = "failed: it has completed, and can no longer meet this test";
const parents = (...texts) => widget({ parents: texts.map((text) => conds(text)) });
const phases = (...all) => widget({ members: all.map((phase) => ({ phase })) });

test.each([
  ["--for create", "ready: exists", failedJob],
  ["--for create", "waiting: terminating", widget({}, { metadata: DELETED })],
  ["--for delete", "waiting: still exists", failedJob],
  ["--for condition=ready", "ready: condition met", widget(conds("Ready=True"))],
  ["--for condition=Ready", "ready: condition met", widget({ conditions: [{ type: "Ready", status: true }] })],
  ["--for condition=Busy=false", "ready: condition met", widget(conds("Busy=False"))],
  ["--for condition=Busy=false", "waiting: condition not reported", widget(conds("Ready=True"))],
  ["--for condition=Ready", "waiting: condition not met", widget(conds("Ready=Unknown"))],
  [
    "--for condition=Ready",
    "waiting: latest change not yet observed",
    widget({ observedGeneration: "1", ...conds("Ready=True") }, second),
  ],
  [
    "--for condition=Ready",
    "waiting: latest change not yet observed",
    widget({ conditions: [cond("Ready=True", { observedGeneration: 1 })] }, second),
  ],
  ["--for condition=Accepted", "ready: condition met", parents("Accepted=True", "Accepted=True")],
  ["--for condition=Accepted", "waiting: condition not met", parents("Accepted=True", "Accepted=False")],
  ["--for condition=Complete", "failed: failed", failedJob],
  ["--for condition=Failed", "ready: condition met", failedJob],
  ["--for condition=Failed", NEVER, completeJob],
  ["--for jsonpath={.status.failed}=1", NEVER, completeJob],
  ["--for jsonpath={.metadata.labels.seen} --for condition=Failed", NEVER, completeJob],
  ["--for jsonpath={.metadata.labels.seen}", "waiting: field not set", completeJob],
  ["--for delete", "waiting: still exists", completeJob],
  ["--for condition=Failed", "waiting: condition not reported", failingJob],
  ["--for condition=complete", "failed: failed", failingJob],
  ["--for condition=Ready", "failed: finished", make("/Pod", { status: { phase: "Succeeded" } })],
  ["--for condition=Denied", "failed: it is approved, and can no longer be denied", approved],
  [
    "--for condition=Ready",
    "ready: condition met",
    widget({ observedGeneration: 1, conditions: [cond("Ready=True", { observedGeneration: 2 })] }, second),
  ],
  ["--for jsonpath={.status.n}=up", "ready: field matches", widget({ n: "up\n" })],
  ["--for condition=Done", "waiting: condition not reported", widget({ phase: "Failed" })],
  [
    "--for jsonpath={.status.phase}=Succeeded",
    "ready: field matches",
    make("/Pod", { status: { phase: "Succeeded" } }),
  ],
  ["--for jsonpath={.status.phase}=Succeeded", "failed: failed", make("/Pod", { status: { phase: "Failed" } })],
  ["--for jsonpath={.status.n}=3", "ready: field matches", widget({ n: 3 })],
  ["--for jsonpath={.status.n}=false", "ready: field matches", widget({ n: false })],
  ["--for jsonpath={.status.n}=a", "waiting: field does not match", widget({ n: ["a"] })],
  ["--for jsonpath={.status.n}=a", "waiting: field not set", widget({})],
  ["--for jsonpath={.status.n}", "ready: field is set", widget({ n: 0 })],
  ["--for jsonpath={.status.n}", "waiting: field not set", widget({ n: [] })],
  ["--for jsonpath={.status.constructor}", "waiting: field not set", widget({})],
  ["--for jsonpath={.status.members[*].phase}=Up", "ready: field matches", phases("Up", "Up")],
  ["--for jsonpath={.status.members[*].phase}=Up", "waiting: field does not match", phases("Up", "Down")],
  ["--for condition=A --for condition=B", "ready: meets every --for", widget(conds("A=True", "B=True"))],
  ["--for condition=A --for condition=B", "waiting: condition not met", widget(conds("A=True", "B=False"))],
])("%s gives %s (%#)", (flags, expected, object) => {
  const { state, reason } = apply(object, flags);
  expect(`${state}: ${reason}`).toBe(expected);
});

test.each([
  ["--for condition=Redy", widget(conds("Ready=True", "Synced=True")), "no Redy condition; it has Ready, Synced"],
  [
    "--for jsonpath={.status.phase}=Up",
    widget({ phase: "Down" }),
    expect.stringMatching(/status.phase}? is "Down", not "Up"$/),
  ],
])("%s says what was seen", (flags, object, detail) => {
  expect(apply(object, flags).detail).toEqual(detail);
});

describe("--for rollout", () => {
  const workload = (kind, [replicas, updatedReplicas, availableReplicas], spec) =>
    make(`apps/${kind}`, { spec: { replicas: 3, ...spec }, status: { replicas, updatedReplicas, availableReplicas } });
  const daemons = (updatedNumberScheduled) =>
    make("apps/DaemonSet", { status: { desiredNumberScheduled: 2, numberAvailable: 2, updatedNumberScheduled } });

  test.each([
    ["all done", "ready", workload("Deployment", [3, 3, 3])],
    ["one not updated", "waiting", workload("Deployment", [3, 2, 3])],
    ["one not available", "waiting", workload("Deployment", [3, 3, 2])],
    ["an old pod left", "waiting", workload("Deployment", [4, 3, 3])],
    ["scaled to zero", "waiting", workload("Deployment", [0, 0, 0], { replicas: 0 })],
    [
      "a partition",
      "ready",
      workload("StatefulSet", [3, 1, 3], { updateStrategy: { rollingUpdate: { partition: 2 } } }),
    ],
    ["a ReplicaSet", "ready", workload("ReplicaSet", [3, undefined, 3])],
    ["a DaemonSet", "ready", daemons(2)],
    ["a DaemonSet half way", "waiting", daemons(1)],
    ["a kind with no rollout", "unknown", make("/ConfigMap")],
  ])("%s is %s", (_name, state, object) => {
    expect(apply(object, "--for rollout").state).toBe(state);
  });
});
