import { DEPLOYMENTS, JOBS, PODS, SERVICES } from "../../../src/api/resource.ts";
import { rootCauses, worstCause } from "../../../src/diagnosis/root-cause.ts";
import { Tracer } from "../../../src/diagnosis/tracer.ts";
import { WorkloadIndex } from "../../../src/diagnosis/workload-index.ts";
import { dependentsOf } from "../../../src/inspect/why/dependents.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";

const homeOf = (name) => (name.startsWith("far") ? "other" : "shop");
const needOf = (name) => parseNeeds(`service/${name} -n ${homeOf(name)}`).needs[0];

/**
 * Each entry is `name: [the state of service/NAME, ...what deployment/NAME needs]`. A Deployment is held while one of its
 * needs is unmet. A name that starts with `far` is in another namespace.
 */
async function trace(graph, roots, options) {
  const workloadOf = (name) => ({ kind: "Deployment", name, uid: name, podLabels: { app: name } });
  const findingOf = (name) => {
    const selector = [{ key: "app", operator: "In", values: [name] }];
    const providers = [{ namespace: homeOf(name), kind: "Pod", selector }];
    return { need: needOf(name), state: graph[name][0], reason: "so", providers };
  };
  const indexOf = (namespace) => {
    const names = Object.keys(graph).filter((name) => homeOf(name) === namespace);
    return new WorkloadIndex(
      namespace,
      names.map((name) => ({ uid: name, workload: workloadOf(name), verdict: { state: "ready", reason: "ready" } })),
      [],
    );
  };
  const indexes = { shop: indexOf("shop"), other: indexOf("other") };
  const reader = {
    resolve: (type) => [DEPLOYMENTS, JOBS, PODS, SERVICES].find(({ kind }) => kind.toLowerCase() === type),
    workloads: async (namespace) => indexes[namespace],
    pods: async () => [],
    diagnoses: () => true,
    async standing(_namespace, { name }) {
      const findings = graph[name].slice(1).map(findingOf);
      const unmet = findings.filter(({ state }) => state !== "ready");
      const results = [{ requirement: { errors: [], source: { text: "annotation" }, mode: "hold" }, findings, unmet }];
      const stuck = unmet.length > 0 ? { state: "held", heldPods: 1 } : undefined;
      return { stuck, results, declared: options?.whole ? results : undefined };
    },
  };
  const tracer = new Tracer(reader, options);
  const nodes = roots.map((name) => tracer.workload(homeOf(name), workloadOf(name)));
  await tracer.complete();
  return { tracer, nodes };
}

const short = (text) => text.replace(/(service|deployment)\/|: \w+ \(so\)| -n other/g, "");

test.each([
  ["a need with nothing behind it is its own cause", { a: ["missing"] }, undefined],
  ["a chain is followed to its end", { a: ["waiting", "b"], b: ["waiting", "c"], c: ["missing"] }, ["c", "a", "b"]],
  ["the worst end wins", { a: ["waiting", "b", "c"], b: ["failed"], c: ["waiting", "d"], d: ["missing"] }, ["b", "a"]],
  ["a need that cannot be checked is not followed", { a: ["unknown", "b"], b: ["failed"] }, undefined],
  ["another namespace is not entered", { a: ["waiting", "far"], far: ["waiting", "c"], c: ["failed"] }, ["far", "a"]],
  ["a cycle ahead is named", { a: ["waiting", "b"], b: ["waiting", "a"] }, ["a cycle: a -> b -> b -> a -> a", "a"]],
  ["a way out of a cycle is found", { a: ["waiting", "b"], b: ["waiting", "a", "c"], c: ["missing"] }, ["c", "a", "b"]],
])("for a status, %s", async (_name, graph, expected) => {
  const { nodes } = await trace({ ...graph, web: ["waiting", "a"] }, ["web"], { tenantsOnly: true });
  const cause = worstCause(nodes[0]);
  expect(cause && [cause.text, ...cause.via].map(short)).toEqual(expected);
});

test("for a status, a very long chain is cut short", async () => {
  const graph = Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`n${at}`, ["waiting", `n${at + 1}`]]));
  const { nodes } = await trace({ ...graph, n5000: ["missing"] }, ["n0"]);
  expect(worstCause(nodes[0])).toMatchObject({ text: "service/n200: waiting (so)", via: { length: 10 } });
});

test("for a status, a cycle names nothing in another namespace but the need on it", async () => {
  const graph = { a: ["waiting", "far1"], far1: ["waiting", "far2"], far2: ["waiting", "a"] };
  const { nodes } = await trace(graph, ["a"], { tenantsOnly: true });
  expect({ ...nodes[0].cycle, key: undefined }).toEqual({
    path: "deployment/a -> service/far1 -n other -> (another namespace) -> deployment/a",
    leavesNamespace: true,
  });
  expect(worstCause(nodes[0])).toEqual({ text: "its needs form a cycle", via: [] });
});

test("a cycle is the same root cause, whoever waits behind it", async () => {
  const graph = { a: ["waiting", "b"], b: ["waiting", "a"], x: ["waiting", "a"], y: ["waiting", "b"] };
  for (const roots of [["a"], ["b"], ["x", "a", "b"], ["y", "b", "a"]]) {
    const causes = rootCauses((await trace(graph, roots)).nodes);
    expect(causes.map(({ node, cycle }) => [node.title, short(cycle)])).toEqual([
      ["deployment/a", "a -> b -> b -> a -> a"],
    ]);
  }
});

test("a cycle whose sides both run holds nothing, and would on a restart", async () => {
  const { tracer, nodes } = await trace({ a: ["ready", "b"], b: ["ready", "a"], c: ["ready", "a"] }, ["a", "b", "c"], {
    whole: true,
  });
  expect(rootCauses(nodes)).toEqual([]);
  expect([...tracer.cyclesOnRestart().keys()].map(({ title }) => title)).toEqual(["deployment/a", "deployment/b"]);
});

test.each([
  ["a chain stops from its far end", { api: ["ready", "db"], web: ["ready", "api"], lone: ["ready"] }, "1 web, 2 api"],
  ["a shortcut does not move a workload up", { api: ["ready", "db"], web: ["ready", "api", "db"] }, "1 web, 2 api"],
  ["an unmet need counts", { api: ["waiting", "db"], far: ["ready", "api"] }, "1 far, 2 api"],
  ["a cycle shares a step", { a: ["ready", "db", "b"], b: ["ready", "a"], web: ["ready", "b"] }, "1 web, 2 a, 2 b"],
])("dependents: %s", async (_name, dependents, expected) => {
  const graph = { db: ["ready"], ...dependents };
  const { nodes } = await trace(graph, Object.keys(graph), { whole: true });
  for (const resource of [SERVICES, DEPLOYMENTS]) {
    const [need] = parseNeeds(`${resource.plural}/db`).needs;
    const { list } = dependentsOf(nodes, { need, resource, namespace: "shop", objects: [{ name: "db" }] });
    expect(list.map(({ step, node }) => `${step} ${node.workload.name}`).join(", ")).toBe(expected);
  }
});
