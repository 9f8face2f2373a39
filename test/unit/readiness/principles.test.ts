import { judge } from "../../../src/readiness/judge.ts";
import { cond, conds, make } from "./objects.ts";

const verdictOf = (status, spec = {}, kind = "Widget") =>
  judge(make(`example.com/${kind}`, { metadata: { generation: 2 }, status, spec }));
const READY = conds("Ready=True");
const saying = (message) => ({ conditions: [cond("Ready=True AsExpected", { message })] });

/** Each row has a status that is not ready, the words that say why, and a close one that is ready. */
function principle(name: string, rows: [object, string, object, object?, string?][]): void {
  test.each(rows)(`${name}: %j`, (...[bad, why, good, spec, kind]) => {
    expect(verdictOf(bad, spec, kind)).toMatchObject({ state: "waiting", detail: expect.stringContaining(why) });
    expect(verdictOf(good, spec, kind)).toMatchObject({ state: "ready" });
  });
}

principle("a True condition counts for no more than its own words", [
  [conds("Ready=True NotAllPodsReady"), "NotAllPodsReady", conds("Ready=True AllPodsReady")],
  [conds("Ready=True NoReplicasAvailable"), "NoReplicas", conds("Ready=True NoUpdatesAvailable")],
  [conds("Ready=True ScaledToZero"), "ScaledToZero", conds("Ready=True ZeroErrors")],
  [conds("Ready=True ConfigOutOfSync"), "OutOfSync", conds("Ready=True ConfigInSync")],
  [conds("Ready=True SecretMissing"), "SecretMissing", conds("Ready=True NotMissing")],
  [conds("Ready=True Paused"), "Paused", conds("Ready=True NotPaused")],
  [saying("Waiting for 2 pods to start"), "Waiting for", saying("Waiting for the next run")],
  [saying("failed to reach the broker"), "failed to", saying("0 checks failed to run")],
]);

principle("a Ready that is about the controller's last pass does not cover unfinished parts", [
  [
    { ...conds("Ready=True ReconcileSuccess"), zones: [{ phase: "Pending" }] },
    "status.zones[0].phase is Pending",
    { ...conds("Ready=True QuorumReached"), zones: [{ phase: "Pending" }] },
  ],
]);

principle("an impaired part counts against an overall verdict, unless it is unused or one of many", [
  [{ ...READY, store: { health: "Degraded" } }, "Degraded", { ...READY, stores: [{ health: "Degraded" }] }],
  [{ ...READY, store: { state: "NotReady" } }, "NotReady", { ...READY, store: { state: "NotInstalled" } }],
  [{ ...READY, pod: conds("Ready=False") }, "status.pod: Ready=False", { ...READY, pod: conds("Ready=True") }],
  [{ ...READY, pool: { ready: 0, size: 3 } }, "is 0 of 3", { ...READY, pool: { ready: 0, size: 0 } }],
  [conds("Ready=True", "CacheReady=False"), "CacheReady", conds("Ready=True", "CacheReady=False NotConfigured")],
]);

principle("work under way counts beside a good phase", [
  [{ phase: "Running", schemaStatus: "Migrating" }, "Migrating", { phase: "Running", schemaStatus: "Frozen" }],
  [{ phase: "Bound", lastOperation: { state: "Failed" } }, "Failed", { lastOperation: { state: "Succeeded" } }],
  [{ ...READY, operatorProgress: "Updating" }, "Updating", { operatorProgress: "Ready" }],
  [{ ...READY, upgrading: true }, "status.upgrading is true", { ...READY, upgrading: false }],
  [{ ...READY, paused: true }, "status.paused is true", { ...READY, paused: false }],
  [{ ...READY, syncError: "no route" }, "no route", { ...READY, syncError: "" }],
  [{ ...READY, lastAppliedGeneration: 1 }, "observed 1", { ...READY, lastAppliedGeneration: 2 }],
]);

principle("a cloud resource's own state counts", [
  [
    { ...READY, atProvider: { status: "PENDING_VALIDATION" } },
    "status.atProvider.status is PENDING_VALIDATION",
    { ...READY, atProvider: { status: "backing-up", patchStatus: "pending" } },
  ],
  [
    { ...READY, atProvider: { cdn: { state: "Failed" } } },
    "Failed",
    { ...READY, atProvider: { cdn: { state: "On" } } },
  ],
]);

principle("a condition is read by its sense", [
  [conds("Ready=True", "NoErrors=False"), "NoErrors=False", conds("Ready=True", "NoErrors=True", "NotPaused=True")],
  [conds("Ready=True", "Blocked=True"), "Blocked=True", conds("Ready=True", "UpgradeBlocked=True")],
  [conds("Accepted=True", "Ready="), "Ready=Unknown", conds("Accepted=", "Ready=")],
]);

principle("a count that is left out is zero, and groups add up", [
  [{ ...READY, updatedReplicas: 2 }, "0 of 2", { ...READY, updatedReplicas: 2, readyReplicas: 2 }, { replicas: 2 }],
  [{ ...READY, replicas: 0 }, "scaled to zero", READY, { replicas: 0 }],
  [{ ...READY, unreadyReplicas: 1 }, "1 unavailable", { ...READY, unreadyReplicas: 0 }],
  [{ ...READY, healthyShards: 1, totalShards: 2 }, "1 of 2", { ...READY, availableIPs: 1, totalIPs: 2 }],
  [
    { ...READY, availableNodes: 2 },
    "2 of 3",
    { ...READY, availableNodes: 3 },
    { nodePools: [{ replicas: 1 }, { replicas: 2 }] },
  ],
]);

principle("a step on the way is weak evidence", [
  [conds("SecretsReady=True"), "try --for", conds("ServerReady=True"), { size: 3 }],
  [{ tlsStatus: "Ready" }, "try --for", { storageStatus: "Ready" }, { size: 3 }, "StoragePool"],
  [conds("PlanApplied=True"), "try --for", conds("Completed=True"), {}, "WidgetRestore"],
  [{ phase: "Running" }, "Running, so it has not finished", { phase: "Completed" }, {}, "WidgetJob"],
  [{ ...READY, active: 1 }, "1 still active", { ...READY, active: 0 }, {}, "WidgetJob"],
]);

principle("plain evidence is enough where there is nothing more to start", [
  [conds("Synced=True ReconcileSuccess"), "try --for", conds("Synced=True")],
  [conds("Valid=False"), "Valid=False", conds("Valid=True"), {}, "WidgetSchedule"],
  [{ loadBalancer: {} }, "try --for", { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } }],
  [conds("Reachable=False"), "Reachable=False", conds("Reachable=True")],
  [{ state: "Connecting" }, "Connecting", { state: "Streaming" }],
  [{ state: "CurrentStep" }, "try --for", { state: "Current" }],
]);

principle("a word means the same in a type, a reason and a flag", [
  [conds("Ready=True", "QuotaExceeded=True"), "QuotaExceeded", conds("Ready=True", "ErrorPagesReady=True")],
  [conds("Ready=True", "ScalingUp=True"), "ScalingUp", conds("Ready=True", "ScalingLimited=True")],
  [conds("Ready=True", "ErrorExists=True"), "ErrorExists", conds("Ready=True", "BackoffEnabled=True")],
  [conds("Ready=True Misconfigured"), "Misconfigured", conds("Ready=True ConflictResolved")],
  [conds("Ready=True Deleted"), "Deleted", conds("Ready=True OldPodsDeleted", "Warning=True")],
  [{ ...READY, isDraining: true }, "isDraining is true", { ...READY, restartOnFailure: true }],
  [{ phase: "RollbackComplete" }, "RollbackComplete", { phase: "UpdateComplete" }],
]);

principle("the opening of a message counts, beside a condition or a phase", [
  [saying("the pool is not ready"), "not ready", saying("recovered after the old pool was not ready")],
  [saying("Rollout in progress"), "in progress", saying("No rollout in progress")],
  [saying("Install failed: no chart"), "Install failed", saying("Last backup failed: no bucket")],
  [saying("1 of 3 members are ready"), "1 of 3", saying("3/3 members are ready")],
  [{ phase: "Running", reason: "CrashLoopBackOff" }, "Running: CrashLoopBackOff", { phase: "Running", reason: "Up" }],
  [{ phase: "Running", message: "unable to mount" }, "unable to mount", { phase: "Running", message: "0 errors" }],
]);

principle("a part that is on its way counts unless the object's health is vouched for", [
  [{ phase: "Deployed", api: { state: "Pending" } }, "Pending", { phase: "Healthy", api: { state: "Pending" } }],
  [conds("Ready=True", "SchemaApplied=False Pending"), "SchemaApplied", conds("Ready=True", "SchemaApplied=False")],
  [{ ...READY, tasks: [{ state: "Failed" }] }, "Failed", { ...READY, events: [{ state: "Failed" }] }],
]);

principle("counts agree with each other and with the spec", [
  [{ ...READY, readyReplicas: "2" }, "2 of 3", { ...READY, readyReplicas: "3" }, { replicas: "3" }],
  [{ ...READY, replicas: 1 }, "1 of 3 replicas exist", { ...READY, replicas: 3 }, { replicas: 3 }],
  [{ replicas: 3, availableReplicas: 3, readyReplicas: 1 }, "is 1 of 3", { replicas: 3, availableReplicas: 3 }],
  [{ ...READY, readyMembers: 1 }, "is 1 of 3", { ...READY, readyMembers: 3 }, { members: 3 }],
  [{ ...READY, unhealthyNodes: ["a"] }, "1 unavailable", { ...READY, unhealthyNodes: [] }],
  [
    { ...READY, api: { replicas: 2, unavailableReplicas: 2 } },
    "status.api.unavailableReplicas: 2 unavailable",
    { ...READY, api: { replicas: 2, unavailableReplicas: 1 } },
  ],
]);

test.each([
  conds("Ready=True", "AutoScaling=True", "CriticalAddons=True", "TimeoutConfigured=True", "Syncing=True"),
  conds("Ready=True", "NoDiskPressure=True", "NoUnhealthyNodes=True", "ConflictFree=True"),
  conds("Ready=True", "Active=False WaitingForTraffic"),
  saying("Upgrade not in progress"),
  saying("5 of 250 addresses available"),
  saying("3 passed 0 failed"),
  { phase: "Running", reason: "ScalingDisabled", critical: true },
  { state: "STARTED" },
])("a bad word that is not about the object's health strands nothing: %j", (status) => {
  expect(verdictOf(status)).toMatchObject({ state: "ready" });
});

test.each(["NodeError", "NotificationFailed", "NotIssued"])("%s is no double negative", (type) => {
  expect(verdictOf(conds("Ready=True", `${type}=True`)).state).toBe("waiting");
});

principle("a prerequisite that is not in place counts beside an overall verdict", [
  [
    conds("Available=True", "DependenciesFulfilled=False"),
    "DependenciesFulfilled=False",
    conds("Available=True", "DependenciesFulfilled=True"),
  ],
  [conds("Ready=True", "RequirementsMet=Unknown"), "RequirementsMet", conds("Ready=True", "Upgradeable=False")],
  [conds("Ready=True", "PreflightPassed=False"), "PreflightPassed", conds("Ready=True", "DependenciesChanged=False")],
  [conds("Ready=True", "SecretFound=False"), "SecretFound", conds("Ready=True", "VulnerabilitiesFound=False")],
  [conds("Ready=True", "BrokerAvailable=False"), "BrokerAvailable", conds("Ready=True", "NewReleaseAvailable=False")],
  [conds("Ready=True", "LicenseValid=False"), "LicenseValid", conds("Ready=True", "LicenseValid=False NotRequired")],
  [conds("Ready=True", "DependenciesUnmet=True"), "DependenciesUnmet", conds("Ready=True", "DependenciesUnmet=False")],
  [conds("Ready=True", "PlanApplied=False SourceNotFound"), "SourceNotFound", conds("Ready=True", "PlanApplied=False")],
  [
    { phase: "Running", ...conds("QuotaSufficient=False") },
    "QuotaSufficient",
    { phase: "Running", ...conds("QuotaSufficient=True") },
  ],
  [conds("DependenciesReady=True"), "try --for", conds("DependenciesReady=True", "Ready=True")],
]);

principle("a flag says what a condition of its name would", [
  [{ connected: false }, "status.connected is false", { connected: true }],
  [{ phase: "Running", isOnline: false }, "isOnline is false", { phase: "Running", isLeader: false }],
  [{ provisioned: true, message: "failed to attach" }, "failed to", { provisioned: true, message: "attached" }],
  [{ provisioned: true, failedRefresh: true }, "failedRefresh", { provisioned: true, failedRefresh: false }],
  [{ provisioned: true, phase: "Frozen" }, "Frozen", { provisioned: true }],
  [{ provisioned: true, lastSyncGeneration: 1 }, "observed 1", { provisioned: true, lastSyncGeneration: 2 }],
  [{ installed: true }, "try --for", { serving: true }, { replicas: 2 }],
  [{ connected: true }, "try --for", { succeeded: true }, {}, "WidgetMigration"],
  [{ store: { connected: true } }, "try --for", { established: true }],
  [{ initialized: true, created: true, enabled: true }, "try --for", { initialized: true, isReady: true }],
  [{ ...READY, resizeInProgress: true }, "resizeInProgress", { ...READY, backupInProgress: true }],
  [{ ...READY, consecutiveFailures: 2 }, "last 2 attempts", { ...READY, consecutiveFailures: 0 }],
]);

principle("a field of any name, or a map of members, counts for a plain word of health", [
  [{ value: "error: refused" }, "refused", { value: "OK" }],
  [{ summary: "true" }, "try --for", { summary: "Healthy" }],
  [{ hostHealth: { a: "Healthy", b: "Unhealthy" } }, "b is Unhealthy", { hostHealth: { a: "Healthy", b: "Healthy" } }],
  [{ memberStates: { a: "Running" } }, "try --for", { memberStates: { a: "Up" } }],
  [{ memberStates: { a: "Ready" } }, "try --for", { ...READY, memberStates: { a: "Ready" } }, { replicas: 3 }],
  [
    { ...READY, hostHealth: { a: "Unhealthy" } },
    "a is Unhealthy",
    { ...READY, hostHealth: { a: "Unhealthy", b: "Healthy" } },
  ],
]);

principle("a condition of another name counts when it reports on the object, and not on its controller", [
  [conds("ClusterFormed=False"), "ClusterFormed", conds("ClusterFormed=True"), { replicas: 3 }],
  [conds("InSync=False"), "InSync", conds("InSync=True")],
  [conds("Running=True ReconcilerRunning"), "try --for", conds("Running=True InstanceRunning")],
  [{ phase: "Running", repair: { phase: "Copying" } }, "Copying", { phase: "Running", repair: { phase: "Done" } }],
]);

principle("a sign of trouble counts under any of its usual names", [
  [conds("Available=True", "Deployed=False"), "Deployed=False", conds("Available=True", "MetricsDeployed=False")],
  [conds("Ready=True", "HasQuorum=False"), "HasQuorum", conds("Ready=True", "HasQuorum=True")],
  [conds("FinalizerConfigured=True"), "try --for", conds("ReadyToUse=True")],
  [{ connected: true, lastError: "denied" }, "denied", { ...READY, lastError: "denied" }],
  [{ phase: "Running", initialized: false }, "initialized is false", { phase: "Running", initialized: true }],
  [{ phase: "Running", readyCount: 0 }, "is 0 of 3", { phase: "Running", readyCount: 3 }, { replicas: 3 }],
  [{ phase: "Running", failedNodes: ["a"] }, "failedNodes", { phase: "Running", failedNodes: [] }],
  [{ phase: "Running", nodes: { a: "Failed" } }, "a is Failed", { nodes: { a: "Ready" } }],
  [{ phase: "Deployed", pods: "0/3" }, "0/3", { phase: "Deployed", pods: "3/3" }],
  [{ phase: "Done", exitCode: 1 }, "exitCode is 1", { phase: "Done", exitCode: 0 }],
  [{ phase: "Done", result: "NonCompliant" }, "NonCompliant", { completed: true }, {}, "WidgetScan"],
  [{ enabled: true }, "try --for", { enforced: true }, {}, "WidgetPolicy"],
  [{ sites: { a: { phase: "Ready" }, b: { phase: "Frozen" } } }, "try --for", { sites: { a: { phase: "Ready" } } }],
  [{ ...READY, sites: { a: { db: conds("Ready=False") } } }, "sites.a.db", { ...READY, sites: { a: { db: READY } } }],
]);
