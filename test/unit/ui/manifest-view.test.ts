import { manifestGraph } from "../../../src/ui/manifest-view.ts";
import { Model } from "../../../src/ui/page/model.ts";
import { boxesFound } from "../../../src/ui/page/search.ts";
import { deployment, service } from "../../cluster/support/builders.ts";

const graphOf = (...objects) =>
  manifestGraph(
    objects.map((object, index) => ({ object, file: `${index}.yaml`, line: 1, lineOf: () => 1 })),
    "shop",
  );
const needsOf = ({ nodes }, title) =>
  nodes.find((node) => node.title === title).edges.map(({ to, sources }) => `${to} from ${sources.join(", ")}`);
const patch = (annotations?) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "web", annotations },
  spec: { replicas: 3 },
});
const policy = (spec) => ({
  apiVersion: "kubeneeds.io/v1alpha1",
  kind: "NeedsPolicy",
  metadata: { name: "mesh" },
  spec: {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "shop" } },
    needs: ["configmap/ca"],
    ...spec,
  },
});
const web = deployment("shop", "web", { needs: "service/db" });
const [DB, CA] = ["need:shop:service/db from annotation", "need:shop:configmap/ca from policy/mesh"];

test.each([
  ["a patch after it", [web, patch()], [DB]],
  ["a patch before it", [patch(), web], [DB]],
  [
    "a patch with needs",
    [web, patch({ "kubeneeds.io/needs": "service/db, secret/key" })],
    [DB, "need:shop:secret/key from annotation"],
  ],
  ["a policy", [web, policy({})], [DB, CA]],
  ["a policy that only warns", [web, policy({ mode: "warn" })], [DB, CA]],
  ["a policy with the same need", [web, policy({ needs: ["service/db"] })], [`${DB}, policy/mesh`]],
  ["a policy for other kinds", [web, policy({ kinds: ["Job"] })], [DB]],
  [
    "a policy that selects it, and a patch",
    [patch(), web, policy({ objectSelector: { matchLabels: { app: "web" } } })],
    [DB, CA],
  ],
])("the needs of a workload with %s", (_name, objects, needs) => {
  const graph = graphOf(...objects);
  expect(graph.findings.filter(({ severity }) => severity === "error")).toEqual([]);
  expect(needsOf(graph, "deployment/web")).toEqual(needs);
});

test("a patched workload names each of its files", () => {
  expect(graphOf(web, patch()).nodes[0].reason).toBe("0.yaml:1, 1.yaml:1");
});

test("a policy that covers nothing in the files shows its needs itself", () => {
  expect(needsOf(graphOf(deployment("other", "web"), policy({})), "needspolicy/mesh")).toHaveLength(1);
});

test.each([
  ["policy/mesh", ["deployment/db", "deployment/web"]],
  ["shop/web", ["deployment/web"]],
  ["svc/db -n shop", ["deployment/db"]],
  ["cycle", ["deployment/a"]],
  ["annotation", []],
])("a search for %s finds %j", (q, titles) => {
  const loop = [deployment("loop", "a", { needs: "deployment/b" }), deployment("loop", "b", { needs: "deployment/a" })];
  const model = new Model({
    ...graphOf(service("shop", "db"), deployment("shop", "db"), web, policy({}), ...loop),
    causes: [],
  });
  const found = model.nodesOf(boxesFound(model, { q, namespace: "", state: "" }));
  expect(found.map(({ title }) => title).sort()).toEqual(titles);
});
