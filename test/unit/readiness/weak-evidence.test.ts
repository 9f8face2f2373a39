import { judge } from "../../../src/readiness/judge.ts";
import { cond, conds, make, widget } from "./objects.ts";

const at = (text, minute) => cond(text, { lastTransitionTime: `2025-01-01T00:0${minute}:00Z` });
const stateOf = (kind, status, spec = {}) => judge(make(`example.com/${kind}`, { status, spec })).state;

test.each([
  ["Widget", conds("Accepted=True")],
  ["Widget", conds("Valid=True", "ResolvedRefs=True", "Admitted=True")],
  ["Widget", conds("ValidationSucceeded=True")],
  ["Widget", conds("Synced=True ReconcileSuccess")],
  ["Widget", conds("Running=True Running")],
  ["Widget", { phase: "Accepted" }],
  ["Widget", conds("ConfigApplied=True"), { replicas: 3 }],
  ["Widget", { phase: "Created" }, { template: { spec: { containers: [] } } }],
  ["WidgetPolicy", conds("Synced=True"), { forProvider: {} }],
])("weak evidence alone leaves a %s waiting, and offers a --for (%#)", (kind, status, spec = {}) => {
  expect(judge(make(`example.com/${kind}`, { status, spec }))).toMatchObject({
    state: "waiting",
    reason: "its controller has seen it, but nothing says that it is ready",
    detail: expect.stringMatching(/try --for (condition=\w+|jsonpath=\{\.status\.phase\}=\w+) \[generic rule]$/),
  });
  expect(stateOf(kind, { ...status, conditions: [...(status.conditions ?? []), cond("Ready=True")] }, spec)).toBe(
    "ready",
  );
});

test.each([
  ["WidgetClass", conds("Accepted=True")],
  ["WidgetSecret", conds("Synced=True")],
  ["Widget", conds("DashboardSynchronized=True")],
  ["Widget", { state: "valid" }],
  ["Widget", { gateways: [conds("Admitted=True")] }],
  ["Widget", conds("Running=True Successful")],
])("a %s with nothing to start is ready on its controller's last word (%#)", (kind, status) => {
  expect(stateOf(kind, status)).toBe("ready");
});

test.each([
  ...`Reconciling InProgress Pending PodsNotReady WaitingForPodsReady FailedToBecomeReady SyncError PartiallyAvailable
    ClusterDegraded ScalingUp rolling-update`
    .split(/\s+/)
    .map((reason) => ["waiting", reason]),
  ...`AsExpected NoErrors NotRequired UpToDate NewReplicaSetAvailable UpgradingSucceeded ScalingActive Running
    WatchingResources MinimumReplicasAvailable ReadyToUse ErrorResolved`
    .split(/\s+/)
    .map((reason) => ["ready", reason]),
])("Ready=True is %s with the reason %s", (state, reason) => {
  expect(stateOf("Widget", conds(`Ready=True ${reason}`))).toBe(state);
});

test.each([
  ["failed", "work that ended badly", conds("Complete=True JobFailed")],
  ["waiting", "a message in place of a reason", { conditions: [cond("Ready=True", { message: "Still creating" })] }],
  ["waiting", "a side step that ended badly", conds("Ready=True", "SchemaApplied=True MigrationFailed")],
  ["waiting", "an unhealthy part", conds("Ready=True", "StorageHealthy=False")],
  ["waiting", "a part that is on its way", conds("Available=True", "BalancerReady=False BalancerPending")],
  ["ready", "a part that is switched off", conds("ServerReady=True", "MetricsReady=False MetricsDisabled")],
  ["waiting", "a parent that has not answered", { parents: [conds("Accepted=True"), conds("Seen=True")] }],
  ["waiting", "unavailable replicas", { phase: "Running", replicas: 2, unavailableReplicas: 2 }],
  ["waiting", "too few of anything", { phase: "Running", readyWorkers: 1, desiredWorkers: 2 }],
  ["waiting", "too few in a part", { ...conds("ProxyReady=True"), racks: { a: { members: 3, readyMembers: 1 } } }],
  ["waiting", "a version not reached", { phase: "Running", currentVersion: "1", targetVersion: "2" }],
  ["ready", "a version reached", { phase: "Running", currentVersion: "2", targetVersion: "2" }],
  ["waiting", "a part's flag", { ...conds("NetworkReady=True"), storageReady: false }],
  ["waiting", "ready for the next step", { phase: "ReadyToInstall" }],
  ["waiting", "a negated word", { phase: "Running", health: "Unsynced" }],
  ["ready", "a first step left in the list", { conditions: [at("Initializing=True", 1), at("Ready=True", 2)] }],
  ["waiting", "a first step begun again", { conditions: [at("Ready=True", 1), at("Initializing=True", 2)] }],
  ["waiting", "a fault that is older than Ready", { conditions: [at("Degraded=True", 1), at("Ready=True", 2)] }],
  ["ready", "an error in a history", { conditions: [at("ready=True", 1), at("error=True", 2), at("ready=True", 3)] }],
])("%s: %s", (state, _name, status) => {
  expect(stateOf("Widget", status)).toBe(state);
});

test("something that runs once is not ready while it runs, nor when all of it failed", () => {
  const states = [
    { state: "Running" },
    { state: "Completed", failed: 2 },
    { state: "Completed", failed: 2, succeeded: 1 },
  ];
  expect(states.map((status) => stateOf("WidgetSnapshot", status))).toEqual(["waiting", "waiting", "ready"]);
});

test("a stale generation counts under its other names", () => {
  const object = widget({ phase: "Ready", lastReconciledGeneration: 1 }, { metadata: { generation: 2 } });
  expect(judge(object).reason).toBe("latest change not yet observed");
});
