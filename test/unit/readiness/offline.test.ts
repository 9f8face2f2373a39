import { judgeAll } from "../../../src/readiness/offline.ts";
import { conds, make, widget } from "./objects.ts";

const service = make("/Service");
const slice = (ready, namespace = "ns") =>
  make("discovery.k8s.io/EndpointSlice", {
    metadata: { namespace, labels: { "kubernetes.io/service-name": "x" } },
    endpoints: [{ addresses: ["192.0.2.1"], conditions: { ready } }],
  });
const pod = make("/Pod", { spec: { nodeName: "x" }, status: { phase: "Running", ...conds("Ready=True") } });
const node = (text) => make("/Node", { status: conds(text) });
const claim = make("/PersistentVolumeClaim", { spec: { storageClassName: "x" } });
const storageClass = (volumeBindingMode) => make("storage.k8s.io/StorageClass", { volumeBindingMode });
const crd = (version) =>
  make("apiextensions.k8s.io/CustomResourceDefinition", {
    spec: { group: "example.com", names: { kind: "Widget" }, versions: [{ name: "v1", ...version }] },
    status: conds("Established=True"),
  });
const schema = (openAPIV3Schema) => ({ schema: { openAPIV3Schema } });

test.each([
  ["unknown: endpoints not checked", [service]],
  ["unknown: endpoints not checked", [service, slice(true, "other")]],
  ["ready: has a ready endpoint", [service, slice(false), slice(true)]],
  ["waiting: no ready endpoint", [service, slice(false)]],
  ["ready: running and ready", [pod, node("Ready=True")]],
  ["waiting: its node is not ready", [pod, node("Ready=False")]],
  ["unknown: not bound", [claim]],
  ["ready: waiting only for its first consumer", [claim, storageClass("WaitForFirstConsumer")]],
  ["waiting: not bound", [claim, storageClass("Immediate")]],
  ["waiting: no status yet", [widget()]],
  ["waiting: no status yet", [widget(), crd({ subresources: { status: {} } })]],
  ["waiting: no status yet", [widget(), crd(schema({ properties: { status: {} } }))]],
  ["ready: exists", [widget(), crd(schema({ properties: { spec: {} } }))]],
])("%s (%#)", (expected, objects) => {
  const [{ state, reason }] = judgeAll(objects);
  expect(`${state}: ${reason}`).toBe(expected);
});

test.each([pod, crd({})])("a ready $kind says what was not checked", (object) => {
  expect(judgeAll([object])).toMatchObject([{ state: "ready", detail: expect.stringContaining("not checked") }]);
});
