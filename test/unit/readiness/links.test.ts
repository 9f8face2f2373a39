import { SERVICES } from "../../../src/api/resource.ts";
import { MemoryReader } from "../../../src/engine/evaluation/memory-reader.ts";
import { judgeAll } from "../../../src/manifests/judge.ts";
import { conds, make, widget } from "./objects.ts";

const service = make("/Service");
const slice = (ready, namespace = "ns", serving = ready) =>
  make("discovery.k8s.io/EndpointSlice", {
    metadata: { namespace, labels: { "kubernetes.io/service-name": "x" } },
    endpoints: [{ addresses: ["192.0.2.1"], conditions: { ready, serving } }],
  });
const exposing = (...ports) => make("/Service", { spec: { ports } });
const carrying = (ready, ...ports) => ({ ...slice(ready), ports });
const [SQL, HTTPS] = [
  { name: "sql", port: 5432, targetPort: "sql" },
  { name: "https", port: 443 },
];
const pod = make("/Pod", { spec: { nodeName: "x" }, status: { phase: "Running", ...conds("Ready=True") } });
const node = (text) => make("/Node", { status: conds(text) });
const claim = make("/PersistentVolumeClaim", { spec: { storageClassName: "x" } });
const storageClass = (volumeBindingMode) => make("storage.k8s.io/StorageClass", { volumeBindingMode });
const crd = (version) =>
  make("apiextensions.k8s.io/CustomResourceDefinition", {
    spec: { group: "example.com", names: { kind: "Widget" }, versions: [{ name: "v1", ...version }] },
    status: conds("Established=True"),
  });
const webhooks = (...names) =>
  make("admissionregistration.k8s.io/ValidatingWebhookConfiguration", {
    webhooks: names.map((name) => ({ clientConfig: { caBundle: "Y2E=", service: { namespace: "ns", name } } })),
  });
const schema = (openAPIV3Schema) => ({ schema: { openAPIV3Schema } });

test.each([
  ["unknown: endpoints not checked", [service]],
  ["unknown: endpoints not checked", [service, slice(true, "other")]],
  ["ready: has a ready endpoint", [service, slice(false), slice(true)]],
  ["waiting: no ready endpoint", [service, slice(false)]],
  ["waiting: no ready endpoint", [service, slice(true, "ns", false)]],
  ["unknown: endpoints not checked", [webhooks("x", "y"), slice(true)]],
  ["waiting: no ready endpoint", [webhooks("y", "x"), slice(false)]],
  ["waiting: no ready endpoint has its port", [exposing(SQL), carrying(true)]],
  ["waiting: no ready endpoint has its port", [exposing(SQL), carrying(true), carrying(false, SQL)]],
  ["waiting: no ready endpoint has its port", [exposing(SQL), carrying(true, { name: "other", port: 5432 })]],
  ["waiting: no ready endpoint has its port", [exposing(SQL), carrying(true, { ...SQL, protocol: "UDP" })]],
  ["ready: has a ready endpoint", [exposing(SQL, HTTPS), carrying(true, HTTPS)]],
  ["ready: has a ready endpoint", [exposing({ port: 80 }), carrying(true, { name: "", port: 8080, protocol: "TCP" })]],
  ["waiting: no ready endpoint has its port", [webhooks("x"), exposing(SQL, HTTPS), carrying(true, SQL)]],
  ["waiting: no ready endpoint has its port", [webhooks("x"), exposing(SQL), carrying(true, SQL)]],
  ["ready: every webhook has a caBundle and a ready endpoint", [webhooks("x"), exposing(HTTPS), carrying(true, HTTPS)]],
  ["ready: running and ready", [pod, node("Ready=False"), node("Ready=True")]],
  ["waiting: no status yet", [widget(), crd({ name: "v2" })]],
  ["ready: running and ready", [pod, node("Ready=True")]],
  ["waiting: its node is not Ready", [pod, node("Ready=False")]],
  ["unknown: not bound", [claim]],
  ["ready: waiting only for its first consumer", [claim, storageClass("WaitForFirstConsumer")]],
  ["waiting: not Bound", [claim, storageClass("Immediate")]],
  ["waiting: no status yet", [widget()]],
  ["waiting: no status yet", [widget(), crd({ subresources: { status: {} } })]],
  ["waiting: no status yet", [widget(), crd(schema({ properties: { status: {} } }))]],
  ["ready: exists, and its type has no status", [widget(), crd(schema({ properties: { spec: {} } }))]],
])("%s (%#)", (expected, objects) => {
  const [{ state, reason }] = judgeAll(objects);
  expect(`${state}: ${reason}`).toBe(expected);
});

test.each([pod, crd({})])("a ready $kind says what was not checked", (object) => {
  expect(judgeAll([object])).toMatchObject([{ state: "ready", detail: expect.stringContaining("not checked") }]);
});

test("the reader says what is not in the input, and never that it does not exist", () => {
  const reader = new MemoryReader([service]);
  expect(reader.list({ resource: SERVICES, namespace: "ns", name: "x" }).value).toMatchObject([{ name: "x" }]);
  expect(reader.list({ resource: SERVICES }).value).toHaveLength(1);
  expect(reader.list({ resource: SERVICES, namespace: "other", name: "x" }).problem).toMatchObject({
    state: "unknown",
    reason: "not in the input",
    detail: expect.stringContaining("service/x"),
  });
});
