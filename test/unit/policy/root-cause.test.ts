import { operatorIn } from "../../../src/core/workloads/operators.ts";
import { traceRootCause } from "../../../src/diagnosis/root-cause.ts";

/** Each entry is `name: [state, ...what stops its provider]`. A name that starts with `far` is in another namespace. */
function trace(graph, ...own) {
  const cause = (name) => ({
    need: name,
    text: name,
    state: graph[name][0],
    providers: [{ namespace: name.startsWith("far") ? "other" : "shop", kind: "Pod", name }],
  });
  return traceRootCause("shop", own.map(cause), async ({ name }) => graph[name].slice(1).map(cause));
}

test.each([
  ["a need with nothing behind it is its own cause", { a: ["missing"] }, undefined],
  ["a chain is followed to its end", { a: ["waiting", "b"], b: ["waiting", "c"], c: ["missing"] }, ["c", "a", "b"]],
  ["the worst end wins", { a: ["waiting", "b", "c"], b: ["failed"], c: ["waiting", "d"], d: ["missing"] }, ["b", "a"]],
  ["a failed need is not followed", { a: ["failed", "b"], b: ["failed"] }, undefined],
  ["another namespace is not entered", { a: ["waiting", "far"], far: ["waiting", "c"], c: ["failed"] }, ["far", "a"]],
  ["a cycle has no end", { a: ["waiting", "b"], b: ["waiting", "a"] }, undefined],
  ["a way out of a cycle is found", { a: ["waiting", "b"], b: ["waiting", "a", "c"], c: ["missing"] }, ["c", "a", "b"]],
])("%s", async (_name, graph, expected) => {
  const root = await trace(graph, "a");
  expect(root && [root.text, ...root.via]).toEqual(expected);
});

test("a very long chain is cut short", async () => {
  const graph = Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`n${at}`, ["waiting", `n${at + 1}`]]));
  expect(await trace(graph, "n0")).toMatchObject({ text: "n199", via: { length: 10 } });
});

test.each([
  ["postgresql.cnpg.io/v1", "Cluster", "db", "cluster.postgresql.cnpg.io"],
  ["apps.kruise.io/v1beta1", "StatefulSet", "db", "statefulset.apps.kruise.io"],
  ["apps/v1", "Deployment", "db", undefined],
  ["v1", "Node", "node-1", undefined],
  ["example.com/v1", "Cluster", "../db", undefined],
  ["example.com/v1", "A/B", "db", undefined],
  ["example.com/v1", "Cluster", "a".repeat(254), undefined],
])("a controller of %s %s", (apiVersion, kind, name, expected) => {
  expect(operatorIn({ apiVersion, kind, name, uid: "1" })?.kind).toBe(expected);
});
