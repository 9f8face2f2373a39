import { DEFAULT_TESTS, isBuiltIn } from "../../../src/readiness/built-in.ts";
import { judge } from "../../../src/readiness/judge.ts";
import { cond, conds, DELETED, make } from "./objects.ts";

const onNode = (status) => ({ spec: { nodeName: "n1" }, status });
const scaled = (replicas, status) => ({
  metadata: { generation: 2 },
  spec: { replicas },
  status: { observedGeneration: 2, ...status },
});
const replicated = [
  ["ready: available", scaled(3, { availableReplicas: 1 })],
  ["waiting: no replica available", scaled(3, { readyReplicas: 3 })],
  ["waiting: scaled to zero", scaled(0, { availableReplicas: 1 })],
  ["waiting: latest change not yet observed", scaled(1, { observedGeneration: 1, availableReplicas: 1 })],
  ["waiting: not yet seen by its controller", { metadata: { generation: 1 }, status: {} }],
];
const hook = (name, caBundle) => ({
  name: "h.example.com",
  clientConfig: { caBundle, service: { namespace: "sys", name } },
});
const webhooks = [
  ["ready: every webhook has a caBundle and a ready endpoint", { webhooks: [hook("a", "Q0E=")] }],
  ["waiting: a webhook has no caBundle", { webhooks: [hook("a", "Q0E="), hook("b")] }],
  ["ready: has no Service-backed webhook", { webhooks: [{ clientConfig: { url: "https://127.0.0.1/" } }] }],
];
const readyCondition = [
  ["ready: ready", { spec: { unschedulable: true }, status: conds("Ready=True") }],
  ["waiting: not ready", { status: conds("Ready=Unknown") }],
  ["waiting: not ready", {}],
];
const slice = (conditions) => ({ endpoints: [{ addresses: ["192.0.2.1"], conditions }] });
const quota = (hard, used) => ({ spec: { hard: { pods: "5" } }, status: { hard, used } });
const pending = (spec, annotations) => ({ metadata: { annotations }, spec, status: { phase: "Pending" } });

const FIXTURES = {
  "/Pod": [
    ["ready: running and ready", onNode({ phase: "Running", ...conds("Ready=True") })],
    ["waiting: not ready", onNode({ phase: "Running", ...conds("Ready=False") })],
    ["waiting: not running", onNode({ phase: "Pending", ...conds("Ready=True") })],
    ["waiting: not scheduled", { status: { phase: "Pending" } }],
    ["waiting: held by a scheduling gate", { spec: { schedulingGates: [{ name: "kubeneeds.io/needs" }] } }],
    ["failed: failed", onNode({ phase: "Failed" })],
    ["failed: finished", onNode({ phase: "Succeeded" })],
  ],
  "/Service": [
    ["ready: has a ready endpoint", { spec: { type: "ClusterIP" } }],
    [
      "unknown: an ExternalName Service has no endpoints to check; use --for create",
      { spec: { type: "ExternalName" } },
    ],
  ],
  "/Endpoints": [
    ["ready: has a ready endpoint", { subsets: [{ addresses: [{}] }] }],
    ["waiting: no ready endpoint", { subsets: [{ notReadyAddresses: [{}] }] }],
  ],
  "discovery.k8s.io/EndpointSlice": [
    ["ready: has a ready endpoint", slice({ ready: true })],
    ["ready: has a ready endpoint", slice({})],
    ["waiting: no ready endpoint", slice({ ready: false })],
    ["waiting: no ready endpoint", slice({ ready: true, serving: false })],
    ["waiting: no ready endpoint", slice({ ready: true, terminating: true })],
    ["waiting: no ready endpoint", { endpoints: null }],
  ],
  "networking.k8s.io/Ingress": [
    ["ready: has an address", { status: { loadBalancer: { ingress: [{ hostname: "lb.example.com" }] } } }],
    ["waiting: no address yet", { status: { loadBalancer: {} } }],
  ],
  "batch/Job": [
    ["ready: complete", { status: { failed: 2, ...conds("Complete=True") } }],
    ["waiting: not finished", { status: { succeeded: 1, active: 1 } }],
    ["waiting: not finished", { status: conds("SuccessCriteriaMet=True", "Failed=False") }],
    ["waiting: suspended", { spec: { suspend: true } }],
    ["failed: failed", { status: conds("Failed=True") }],
    ["failed: failed", { status: conds("FailureTarget=True") }],
  ],
  "apps/Deployment": [
    ...replicated,
    ["waiting: too few replicas available", scaled(4, { availableReplicas: 1, ...conds("Available=False") })],
    ["waiting: no replica available", scaled(1, conds("Progressing=False ProgressDeadlineExceeded"))],
    ["ready: available", scaled(1, { availableReplicas: 1, ...conds("Progressing=False ProgressDeadlineExceeded") })],
  ],
  "apps/StatefulSet": replicated,
  "apps/ReplicaSet": replicated,
  "/ReplicationController": replicated,
  "apps/DaemonSet": [
    ["ready: available", { status: { desiredNumberScheduled: 3, numberAvailable: 1 } }],
    ["waiting: no replica available", { status: { desiredNumberScheduled: 3 } }],
    ["waiting: runs on no node", { status: { desiredNumberScheduled: 0 } }],
  ],
  "apiregistration.k8s.io/APIService": [
    ["ready: available", { status: conds("Available=True") }],
    ["waiting: not available", { status: conds("Available=False MissingEndpoints") }],
  ],
  "apiextensions.k8s.io/CustomResourceDefinition": [
    ["ready: established", { status: conds("NamesAccepted=True", "Established=True") }],
    ["waiting: not established", { status: { conditions: null } }],
    ["failed: name conflict", { status: conds("NamesAccepted=False KindConflict", "Established=False") }],
  ],
  "admissionregistration.k8s.io/MutatingWebhookConfiguration": webhooks,
  "admissionregistration.k8s.io/ValidatingWebhookConfiguration": webhooks,
  "/Node": readyCondition,
  "networking.k8s.io/ServiceCIDR": readyCondition,
  "/Namespace": [
    ["ready: active", { status: { phase: "Active" } }],
    ["waiting: not active", { status: { phase: "Terminating" } }],
  ],
  "/PersistentVolumeClaim": [
    ["ready: bound", { status: { phase: "Bound" } }],
    ["ready: waiting only for its first consumer", pending({ storageClassName: "local" })],
    ["waiting: not bound", pending({ storageClassName: "" })],
    ["waiting: not bound", pending({ storageClassName: "local", volumeName: "pv" })],
    [
      "waiting: being provisioned",
      pending({ storageClassName: "local" }, { "volume.kubernetes.io/selected-node": "n1" }),
    ],
    ["failed: lost its volume", { status: { phase: "Lost" } }],
  ],
  "/PersistentVolume": [
    ["ready: available", { status: { phase: "Available" } }],
    ["ready: bound", { status: { phase: "Bound" } }],
    ["waiting: released, and not yet reclaimed", { status: { phase: "Released" } }],
    ["failed: failed", { status: { phase: "Failed" } }],
  ],
  "storage.k8s.io/VolumeAttachment": [
    ["ready: attached", { status: { attached: true } }],
    ["waiting: not attached", { status: { attached: false } }],
  ],
  "/ResourceQuota": [
    ["ready: quota computed", quota({ pods: "5" }, { pods: "0" })],
    ["waiting: quota not yet computed", quota({ pods: "5" }, {})],
    ["waiting: quota not yet computed", quota({ pods: "2" }, { pods: "0" })],
  ],
  "policy/PodDisruptionBudget": [
    [
      "ready: budget computed",
      { status: { observedGeneration: 1, ...conds("DisruptionAllowed=False InsufficientPods") } },
    ],
    [
      "waiting: budget not computed",
      { status: { observedGeneration: 1, ...conds("DisruptionAllowed=False SyncFailed") } },
    ],
    ["waiting: not yet seen by its controller", { status: {} }],
  ],
  "autoscaling/HorizontalPodAutoscaler": [
    ["ready: scaling", { status: conds("AbleToScale=True", "ScalingActive=True") }],
    ["waiting: not scaling", { status: conds("AbleToScale=True", "ScalingActive=False") }],
    ["waiting: cannot scale", { status: conds("AbleToScale=False") }],
  ],
  "certificates.k8s.io/CertificateSigningRequest": [
    ["ready: issued", { status: { certificate: "UEVN", ...conds("Approved=True") } }],
    ["waiting: approved, and not yet issued", { status: conds("Approved=True") }],
    ["waiting: not approved", {}],
    ["failed: not signed", { status: conds("Denied=True") }],
  ],
};

describe.each([...DEFAULT_TESTS.keys()])("%s", (type) => {
  const fixtures = FIXTURES[type] ?? [];

  test("has a fixture that is ready and one that is not", () => {
    expect(new Set(fixtures.map(([expected]) => expected.startsWith("ready:")))).toEqual(new Set([true, false]));
  });

  test.each(fixtures)("%s", (expected, fields) => {
    const { state, reason } = judge(make(type, fields));
    expect(`${state}: ${reason}`).toBe(expected);
  });

  test("is never ready while terminating", () => {
    for (const [, fields] of fixtures) {
      const object = make(type, { ...fields, metadata: { ...fields.metadata, ...DELETED } });
      expect(judge(object)).toMatchObject({ state: "waiting", reason: "terminating" });
    }
  });
});

test.each(["/ConfigMap", "/Secret", "batch/CronJob", "rbac.authorization.k8s.io/Role"])(
  "%s only has to exist",
  (type) => {
    expect(judge(make(type))).toEqual({ state: "ready", reason: "exists" });
  },
);

test("a custom kind that shares a built-in kind's name or suffix is not taken for it", () => {
  expect(judge(make("serving.knative.dev/Service")).state).toBe("waiting");
  expect(isBuiltIn("gateway.networking.k8s.io")).toBe(false);
});

describe("links", () => {
  const endpoints = (namespace, name) => ({ to: "endpoints", namespace, name });
  const called = (name) => ({ ...endpoints("sys", name), port: 443 });
  const spec = { group: "metrics.k8s.io", version: "v1beta1", service: { namespace: "sys", name: "m" } };
  const api = { to: "api", group: "metrics.k8s.io", version: "v1beta1" };

  test.each([
    ["/Pod", onNode({}), [{ to: "node", name: "n1" }]],
    ["/Service", {}, [endpoints("ns", "x")]],
    ["/Service", { metadata: DELETED }, [endpoints("ns", "x")]],
    ["/PersistentVolumeClaim", pending({ storageClassName: "local" }), [{ to: "storageClass", name: "local" }]],
    ["apiregistration.k8s.io/APIService", { spec, status: conds("Available=True") }, [api]],
    ["apiregistration.k8s.io/APIService", { spec }, [api, called("m")]],
    [
      "apiextensions.k8s.io/CustomResourceDefinition",
      { spec: { group: "example.com", names: { plural: "widgets" } } },
      [{ to: "discovery", group: "example.com", plural: "widgets" }],
    ],
    [
      "admissionregistration.k8s.io/MutatingWebhookConfiguration",
      { webhooks: [hook("a"), hook("b"), hook("a")] },
      [called("a"), called("b")],
    ],
  ])("of %s (%#)", (type, fields, links) => {
    expect(judge(make(type, fields)).links).toEqual(links);
  });
});

test.each([
  [
    "/Pod",
    onNode({
      phase: "Pending",
      containerStatuses: [{ name: "db", state: { waiting: { reason: "ImagePullBackOff" } } }],
    }),
    "container db: ImagePullBackOff",
  ],
  [
    "batch/Job",
    { status: { conditions: [cond("Failed=True BackoffLimitExceeded", { message: "too many\nretries" })] } },
    "Failed=True (BackoffLimitExceeded): too many retries",
  ],
  [
    "apps/Deployment",
    scaled(2, conds("ReplicaFailure=True FailedCreate")),
    "0 of 2 available; ReplicaFailure=True (FailedCreate)",
  ],
])("the detail of %s says what was seen", (type, fields, detail) => {
  expect(judge(make(type, fields)).detail).toBe(detail);
});
