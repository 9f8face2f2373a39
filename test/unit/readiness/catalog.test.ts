import { CATALOG } from "../../../src/readiness/catalog/index.ts";
import { genericRule } from "../../../src/readiness/generic.ts";
import { judge } from "../../../src/readiness/judge.ts";
import { compileRule } from "../../../src/readiness/rules.ts";
import { cond, conds, make } from "./objects.ts";

const s = (status, spec) => ({ status, spec });
const phase = (name, more) => s({ phase: name, ...more });
const reconciled = (status) => s({ ...conds("Ready=True"), ...status });
const shas = (active, proposed) => ({ active: { dry: { sha: active } }, proposed: { dry: { sha: proposed } } });
const parent = (observedGeneration, ...texts) => ({
  conditions: texts.map((text) => cond(text, { observedGeneration })),
});
const route = (refs, ...parents) => s({ parents }, { parentRefs: Array(refs).fill({ name: "gw" }) });
const app = (health, sync, more) => s({ health: { status: health }, sync: { status: sync }, ...more });
const history = [{ id: 0 }];
const collector = (statusReplicas, mode) => s({ scale: { statusReplicas } }, { mode });
const cnpg = (more) => phase("Cluster in healthy state", { readyInstances: 1, instances: 1, ...more });
const spark = (state, type) => s({ applicationState: { state } }, { restartPolicy: { type } });
const brokers = (configurationState) => s({ state: "ClusterRunning", brokersState: { 0: { configurationState } } });
const member = (health) => s({ ...conds("FullyApplied=True"), aggregatedStatus: [{ applied: true, health }] });

// A pattern over GROUP/KIND, and objects at generation 2 by the state that they should get.
// prettier-ignore
const FIXTURES = [
  [/^postgresql.cnpg.io\/Cluster/, { ready: [cnpg()], waiting: [cnpg({ readyInstances: 0 }), cnpg(conds("cnpg.io/hibernation=True")), phase("Setting up primary")], failed: [phase("Cluster is unrecoverable and needs manual intervention")] }],
  [/cnpg.io\/ScheduledBackup/, { ready: [s({ lastCheckTime: "t" })], waiting: [s({}, { suspend: true })] }],
  [/crunchydata/, { ready: [s({ instances: [{ replicas: 2, readyReplicas: 2 }] })], waiting: [s({ instances: [{ replicas: 2 }], ...conds("ProxyAvailable=True") }), {}] }],
  [/zalan.do/, { ready: [s({ PostgresClusterStatus: "Running" })], waiting: [s({ PostgresClusterStatus: "CreateFailed" }), s({ PostgresClusterStatus: "Running" }, { numberOfInstances: 0 })], failed: [s({ PostgresClusterStatus: "Invalid" })] }],
  [/InnoDBCluster/, { ready: [s({ cluster: { status: "ONLINE" } })], waiting: [s({ cluster: { status: "ONLINE_UNCERTAIN" } })], failed: [s({ cluster: { status: "INVALID" } })] }],
  [/clickhouse/, { ready: [s({ status: "Completed", errors: ["an old one"] })], waiting: [s({ status: "InProgress" }), s({ status: "Completed" }, { stop: "Yes" })], failed: [s({ status: "Aborted" })] }],
  [/KafkaRebalance/, { ready: [reconciled()], waiting: [s(conds("ProposalReady=True"))] }],
  [/banzaicloud/, { ready: [brokers("ConfigInSync")], waiting: [brokers("ConfigOutOfSync"), brokers(""), s({ state: "ClusterReconciling" })] }],
  [/minio/, { ready: [s({ currentState: "Initialized", healthStatus: "green" }), s({ currentState: "Initialized" })], waiting: [s({ currentState: "Initialized", healthStatus: "red" })] }],
  [/CephCluster/, { ready: [phase("Ready", { ceph: { health: "HEALTH_OK" } })], waiting: [phase("Ready", { ceph: { health: "HEALTH_ERR" } }), phase("Ready", { ceph: { health: "HEALTH_WARN" } })] }],
  [/longhorn/, { ready: [s({ state: "detached", robustness: "unknown" }), s({ state: "attached", robustness: "healthy" })], waiting: [s({ state: "attaching" }), s({ state: "detached", robustness: "faulted" })] }],
  [/trident/, { ready: [phase("Bound", { lastOperationStatus: "Success" })], waiting: [phase("Bound", { lastOperationStatus: "Failed" }), phase("Bound")] }],
  [/DataVolume/, { ready: [phase("Succeeded"), phase("WaitForFirstConsumer")], waiting: [phase("ImportInProgress")], failed: [phase("Failed")] }],
  [/\/SparkApplication/, { ready: [spark("COMPLETED", "Never"), spark("RUNNING", "Always")], waiting: [spark("RUNNING", "Never")], failed: [spark("FAILED", "Never")] }],
  [/ScheduledSpark/, { ready: [s({ scheduleState: "Scheduled" })], waiting: [{}], failed: [s({ scheduleState: "FailedValidation" })] }],
  [/FlinkSessionJob/, { ready: [s({ jobStatus: { state: "RUNNING" } })], waiting: [s({ jobStatus: { state: "CREATED" } })], failed: [s({ jobStatus: { state: "FAILED" } })] }],
  [/velero/, { ready: [{}], waiting: [phase("Unavailable")] }],

  [/^argoproj.io\/Application/, { ready: [app("Healthy", "Synced"), app("Healthy", "OutOfSync", { history })], waiting: [app("Healthy", "OutOfSync"), app("Healthy", "OutOfSync", { history, resources: [{ health: { status: "Missing" } }] }), app("Healthy", "Unknown"), app("Progressing", "Synced")] }],
  [/CronWorkflow/, { ready: [{}], waiting: [s(conds("SubmissionError=True"))], failed: [s(conds("SpecError=True"))] }],
  [/CommitStatus/, { ready: [reconciled({ environments: [{ phase: "success" }] })], waiting: [reconciled({ environments: [{ phase: "pending" }] }), {}] }],
  [/ChangeTransferPolicy/, { ready: [reconciled(shas("a", "a"))], waiting: [reconciled(shas("a", "b")), reconciled()] }],
  [/PromotionStrategy/, { ready: [reconciled({ environments: [shas("a", "a")] })], waiting: [reconciled({ environments: [shas("a", "b")] }), reconciled()] }],
  [/HelmRepository/, { ready: [reconciled(), s({}, { type: "oci" })], waiting: [{}, s(conds("Ready=False"), { type: "oci" })], failed: [s(conds("Stalled=True"))] }],
  [/^notification/, { ready: [{}], waiting: [{ apiVersion: "notification.toolkit.fluxcd.io/v1beta2" }] }],
  [/flagger/, { ready: [phase("Initialized"), phase("Succeeded")], waiting: [phase("Progressing")], failed: [phase("Failed")] }],
  [/karmada/, { ready: [member("Healthy"), member("Unknown")], waiting: [member("Unhealthy"), {}] }],
  [/Subscription/, {
    ready: [s({ state: "AtLatestKnown", installedCSV: "v1" }), s({ state: "UpgradePending", installedCSV: "v1", ...conds("InstallPlanPending=True RequiresApproval") })],
    waiting: [s({ state: "UpgradePending", ...conds("InstallPlanPending=True RequiresApproval") })],
    failed: [s(conds("InstallPlanFailed=True"))],
  }],
  [/ClusterServiceVersion/, { ready: [phase("Succeeded")], waiting: [phase("InstallReady"), phase("Failed", { reason: "InstallCheckFailed" })], failed: [phase("Failed", { reason: "InstallComponentFailedNoRetry" })] }],
  [/CatalogSource/, { ready: [s({ connectionState: { lastObservedState: "READY" } })], waiting: [s({ connectionState: { lastObservedState: "CONNECTING" } })] }],
  [/OperatorGroup/, { ready: [s({ namespaces: [""] })], waiting: [{}, s({ namespaces: ["a"], ...conds("MultipleOperatorGroup=True") })] }],

  [/^gateway.networking/, {
    ready: [route(1, parent(2, "Accepted=True", "ResolvedRefs=True")), route(1, parent("2", "Accepted=True")), route(1, parent(1, "Accepted=False"), parent(2, "Accepted=True"))],
    waiting: [route(2, parent(2, "Accepted=True")), route(1, parent(1, "Accepted=True")), route(1, parent(2, "Accepted=True", "ResolvedRefs=False")), {}],
  }],
  [/istio/, { ready: [{}, s(conds("ZtunnelAccepted=True")), s({ validationMessages: [{ level: "WARNING" }] })], waiting: [s(parent("2", "WaypointAccepted=False")), s({ validationMessages: [{ level: "ERROR" }] }), s(conds("Reconciled=False"))] }],
  [/solo.io/, { ready: [s({ state: 1 }), s({ statuses: { a: { state: "Accepted" } } })], waiting: [{}, s({ statuses: { a: { state: "Accepted" }, b: {} } })], failed: [s({ state: 2 }), s({ statuses: { a: { state: "Rejected" } } })] }],
  [/ExtensionService/, { ready: [s(conds("Valid=True"))], waiting: [s(conds("Valid=False")), s(parent(1, "Valid=True")), {}] }],
  [/3scale/, { ready: [s(conds("Synced=True"))], waiting: [s(conds("Synced=False")), s(conds("Synced=True", "Failed=True")), {}], failed: [s(conds("Invalid=True"))] }],
  [/TargetGroupBinding/, { ready: [s({ observedGeneration: 2 })], waiting: [s({ observedGeneration: 1 }), {}] }],

  [/^acme/, { ready: [s({ state: "valid" })], waiting: [s({ state: "ready" })], failed: [s({ state: "invalid" })] }],
  [/ClusterExternalSecret/, { ready: [s(conds("NotReady=True", "Ready=True"))], waiting: [s(conds("Ready=True", "PartiallyReady=True")), {}] }],
  [/hashicorp/, { ready: [s({ lastGeneration: 2 })], waiting: [s({ lastGeneration: 1 }), s({ lastGeneration: 2, error: "denied" })] }],
  [/gatekeeper/, { ready: [s({ created: true })], waiting: [{}], failed: [s({ created: true, byPod: [{ errors: [{ message: "bad Rego" }] }] })] }],
  [/^monitoring/, { ready: [{}, s({ bindings: [conds("Accepted=True")] })], waiting: [s({ bindings: [conds("Accepted=False")] })] }],
  [/OpenTelemetryCollector/, { ready: [collector("2/2", "deployment"), collector("9/10", "daemonset"), s({ version: "1" }, { mode: "sidecar" })], waiting: [collector("1/2", "deployment"), collector("0/10", "daemonset"), s({ scale: { statusReplicas: "0/0" } }), {}] }],
  [/KeptnMetric/, { ready: [s({ value: "0.5" })], waiting: [s({ value: "0.5", errMsg: "timeout" }), {}] }],
  [/VerticalPodAutoscaler/, { ready: [s(conds("RecommendationProvided=True"))], waiting: [{}], failed: [s(conds("ConfigUnsupported=True"))] }],

  [
    /AppProject|^apiextensions.crossplane|ProviderConfig|^cilium|^metallb|SecretProviderClass|Instrumentation|TriggerAuthentication/,
    { ready: [{}, s({ users: 3 }), s(conds("NotReady=False"))], waiting: [s(conds("Valid=False")), s(conds("Degraded=True"))] },
  ],
];

describe.each(CATALOG.map((spec) => [`${spec.group}/${spec.kind}`, spec]))(
  "%s",
  (type, { group, kind, ready, failed }) => {
    const [, fixtures = {}] = FIXTURES.find(([pattern]) => pattern.test(type)) ?? [];
    const cases = Object.entries(fixtures).flatMap(([state, all]) =>
      all.map((fields) => ({ state, object: make(type, { metadata: { generation: 2 }, ...fields }) })),
    );

    test("judges its fixtures, both ready and not", () => {
      expect(Object.keys(fixtures)).toEqual(expect.arrayContaining(["ready", "waiting"]));
      for (const { state, object } of cases) {
        expect({ object, ...judge(object) }).toMatchObject({
          object,
          state,
          detail: expect.stringContaining("[catalog rule]"),
        });
        expect(judge(object).reason).not.toContain("its rule");
        if (state !== "ready") expect(judge(object).detail).not.toMatch(/^(\S+ is not set(; )?)+ \[/);
        // A detail gives a value or a sentence, and not just the rule's name or a field's.
        expect(judge(object).detail).toMatch(/\S(=| is | has | of |: |, observed )\S.*\[catalog rule]$/);
      }
    });

    test("is a valid ReadinessRule, for a kind that the generic rule gets wrong", () => {
      expect(compileRule("copy", { group, kind, ready, failed })).toMatchObject({ group, kind });
      expect(cases.some(({ state, object }) => genericRule(object).state !== state)).toBe(true);
    });
  },
);

test("no kind has two entries", () => {
  expect(new Set(CATALOG.map(({ group, kind }) => `${group}/${kind}`)).size).toBe(CATALOG.length);
});
