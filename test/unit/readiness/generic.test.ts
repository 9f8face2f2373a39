import { judge } from "../../../src/readiness/judge.ts";
import { cond, conds, DELETED, make, widget } from "./objects.ts";

const second = { metadata: { generation: 2 } };
const stamped = (text, observedGeneration) => cond(text, { observedGeneration });

test.each([
  ["ready", "Ready", conds("Ready=True")],
  ["ready", "a boolean status", { conditions: [{ type: "ready", status: true }] }],
  ["ready", "conditions in a map", { conditions: { Ready: { status: "True" } } }],
  ["ready", "a prefixed type", conds("example.com/app-ready=True")],
  ["ready", "Ready beside an unused part", conds("Ready=True", "IngressAvailable=False NotUsed")],
  ["ready", "Ready beside a failed backup", conds("Ready=True", "LastBackupSucceeded=False BackupFailed")],
  ["ready", "the last of a repeated type", conds("Ready=False", "Ready=True")],
  ["ready", "Progressing that is done", conds("Available=True", "Progressing=True NewReplicaSetAvailable")],
  ["ready", "a good phase", { phase: "RUNNING" }],
  ["ready", "a flag", { readyToUse: true }],
  ["ready", "a nested state", { cluster: { state: "Online" } }],
  ["ready", "a ratio", { ready: "3/3" }],
  ["ready", "enough replicas", { replicas: 2, readyReplicas: 2 }],
  ["ready", "an empty error", { state: "Ready", error: "", errors: [] }],
  ["ready", "a failure in the past", { phase: "Ready", lastState: "Failed", history: [{ phase: "Failed" }] }],
  ["ready", "Ready beside a word that we do not know", { state: "open", ...conds("Ready=True") }],
  ["waiting", "Ready=False that is retried", conds("Ready=False ReconcileFailed")],
  ["waiting", "Ready=Unknown", conds("Ready=Unknown")],
  ["waiting", "Ready but Degraded", conds("Ready=True", "Degraded=True")],
  ["waiting", "Ready but a step failed", conds("Ready=True", "FetchFailed=True")],
  ["waiting", "Ready but upgrading", conds("Ready=True", "Upgrading=True")],
  ["waiting", "Ready but a bad phase", { phase: "Provisioning", ...conds("Ready=True") }],
  ["waiting", "Progressing that gave up", conds("Available=True", "Progressing=False ProgressDeadlineExceeded")],
  ["waiting", "one of several goals unmet", conds("Configured=True", "Deployed=False")],
  ["waiting", "only an early step", conds("Initialized=True", "Created=True")],
  ["waiting", "only the absence of bad news", conds("Degraded=False", "NoWarnings=True")],
  ["waiting", "a negated good word", { phase: "NotReady" }],
  ["waiting", "a good word under way", { state: "DEPLOYED_NOT_READY" }],
  ["waiting", "only a wished state", { desiredState: "Running" }],
  ["waiting", "an error field", { phase: "Running", errorMessage: "disk full" }],
  ["waiting", "an error in a sentence", { status: "Error while connecting to the database" }],
  ["waiting", "a failed part", { phase: "Running", tasks: [{ state: "FAILED" }] }],
  ["waiting", "only a good member of a list", { sources: [{ healthy: true }] }],
  ["waiting", "too few replicas", { replicas: 3, readyReplicas: 2 }],
  ["waiting", "no replicas", { replicas: 0, readyReplicas: 0 }],
  ["waiting", "replicas beside a word that we do not know", { phase: "Limbo", replicas: 1, readyReplicas: 1 }],
  ["failed", "Stalled", conds("Ready=False", "Stalled=True")],
  ["failed", "an invalid spec", conds("Ready=False InvalidSpec")],
  ["failed", "a failed phase", { phase: "Failed" }],
])("%s: %s", (state, _name, status) => {
  expect(judge(widget(status)).state).toBe(state);
});

test.each([
  ["waiting", "an old status", { observedGeneration: 1, phase: "Ready" }],
  ["waiting", "an old status, as a string", { observedGeneration: "1", phase: "Ready" }],
  ["ready", "a hash", { observedGeneration: "7bc4f", phase: "Ready" }],
  ["waiting", "an old Ready", { conditions: [stamped("Ready=True", 1)] }],
  ["waiting", "an old failure", { conditions: [stamped("Stalled=True", 1)] }],
  ["ready", "an old stamp on a side condition", { conditions: [stamped("Ready=True", 2), stamped("Synced=True", 1)] }],
  ["waiting", "an old nested condition", { ancestors: [{ conditions: [stamped("Accepted=True", 1)] }] }],
])("at generation 2, %s: %s", (state, _name, status) => {
  expect(judge(widget(status, second)).state).toBe(state);
});

// Operators that need no catalog entry: a status that is ready, and one that is not.
test.each([
  ["cert-manager.io/Certificate", conds("Ready=True", "Issuing=True Renewing"), conds("Ready=False", "Issuing=True")],
  ["cert-manager.io/CertificateRequest", conds("Approved=True", "Ready=True"), conds("Approved=True")],
  ["external-secrets.io/ExternalSecret", conds("Ready=True SecretSynced"), conds("Ready=False SecretSyncedError")],
  [
    "helm.toolkit.fluxcd.io/HelmRelease",
    { ...conds("Ready=True"), history: [{ status: "failed" }] },
    conds("Ready=True", "Reconciling=True"),
  ],
  [
    "argoproj.io/Workflow",
    { phase: "Succeeded", ...conds("PodRunning=False", "Completed=True") },
    { phase: "Running", ...conds("PodRunning=True") },
  ],
  [
    "argoproj.io/Rollout",
    { phase: "Healthy", ...conds("Available=True") },
    { phase: "Progressing", ...conds("Available=True") },
  ],
  [
    "s3.aws.upbound.io/Bucket",
    { atProvider: { versioning: [{ status: "Suspended" }] }, ...conds("Ready=True", "Synced=True") },
    conds("Ready=True", "Synced=False"),
  ],
  ["pkg.crossplane.io/Provider", conds("Installed=True", "Healthy=True"), conds("Installed=False", "Healthy=True")],
  [
    "gateway.networking.k8s.io/Gateway",
    conds("Accepted=True", "Programmed=True"),
    { ...conds("Programmed=True"), listeners: [conds("ResolvedRefs=False")] },
  ],
  [
    "monitoring.coreos.com/Prometheus",
    conds("Available=True", "Reconciled=True"),
    conds("Available=Degraded", "Reconciled=True"),
  ],
  ["kafka.strimzi.io/Kafka", conds("Warning=True DeprecatedFields", "Ready=True"), conds("NotReady=True Creating")],
  [
    "kafka.strimzi.io/KafkaConnector",
    conds("Ready=True"),
    { ...conds("Ready=True"), connectorStatus: { tasks: [{ state: "FAILED" }] } },
  ],
  [
    "rabbitmq.com/RabbitmqCluster",
    conds("AllReplicasReady=True", "ClusterAvailable=True", "NoWarnings=False"),
    conds("AllReplicasReady=False", "ClusterAvailable=True"),
  ],
  ["pxc.percona.com/PerconaXtraDBCluster", { state: "ready", ready: 3, size: 3 }, { state: "initializing" }],
  ["k8s.mariadb.com/MariaDB", conds("Ready=True"), conds("Ready=False")],
  [
    "elasticsearch.k8s.elastic.co/Elasticsearch",
    { health: "green", phase: "Ready" },
    { health: "red", phase: "Ready" },
  ],
  ["keda.sh/ScaledObject", conds("Ready=True", "Active=False", "Fallback=False"), conds("Ready=True", "Fallback=True")],
  ["serving.knative.dev/Revision", conds("Ready=True", "Active=False NoTraffic"), conds("Ready=Unknown Deploying")],
  [
    "cluster.x-k8s.io/Cluster",
    { phase: "Provisioned", ...conds("Available=True", "Paused=False") },
    { phase: "Provisioned", ...conds("Available=False") },
  ],
  ["tekton.dev/PipelineRun", conds("Succeeded=True"), conds("Succeeded=Unknown Running")],
  [
    "kubeflow.org/PyTorchJob",
    conds("Created=True", "Running=False", "Succeeded=True"),
    conds("Created=True", "Running=True"),
  ],
  ["velero.io/Backup", { phase: "Completed" }, { phase: "PartiallyFailed" }],
])("%s", (type, good, bad) => {
  expect(judge(make(type, { status: good }))).toMatchObject({
    state: "ready",
    detail: expect.stringContaining("[generic rule]"),
  });
  expect(judge(make(type, { status: bad })).state).not.toBe("ready");
});

test.each([
  [
    { conditions: [cond("Ready=False Expired", { message: " no\tlonger valid\n" })] },
    "Ready=False (Expired): no longer valid",
  ],
  [{ phase: "Pending", message: "no quota" }, "status.phase is Pending: no quota"],
  [{ ancestors: [conds("Accepted=True"), conds("Accepted=False")] }, "status.ancestors[1]: Accepted=False"],
  [{ replicas: 3, readyReplicas: 1 }, "1 of 3 ready"],
  [{ phase: "Limbo" }, "status.phase is Limbo; try --for jsonpath={.status.phase}=VALUE"],
  [conds("Visible=True"), "it has Visible=True; try --for condition=Visible"],
  [{ url: "u" }, "status has only url: u; try --for jsonpath={.status.FIELD}, or --for create"],
])("the detail names what decided, and the rule (%#)", (status, detail) => {
  expect(judge(widget(status)).detail).toBe(`${detail} [generic rule]`);
});

test.each([[undefined], [null], [{}]])("a status of %j is blank", (status) => {
  expect(judge(widget(status))).toMatchObject({ state: "waiting", reason: "no status yet", blank: true });
});

test("a terminating object is not ready, and not blank", () => {
  expect(judge(widget(undefined, { metadata: DELETED }))).toEqual({ state: "waiting", reason: "terminating" });
});
