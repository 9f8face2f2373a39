import fc from "fast-check";
import { describeCycle, findDeadlocks } from "../../../src/diagnosis/deadlock.ts";

/** `{ a: ["bc", "d"] }`: a waits for b or c, and also for d. */
type Graph = Partial<Record<string, string[]>>;

const waitsIn = (graph: Graph) => (node: string) =>
  (graph[node] ?? []).map((runners) => ({ via: `service/${runners}`, runners: [...runners] }));

test.each<[string, Graph, string | undefined]>([
  ["waiting for itself", { a: ["a"] }, "a -> service/a -> a"],
  ["the shortest of two cycles", { a: ["b", "c"], b: ["c"], c: ["a"] }, "a -> service/c -> c -> service/a -> a"],
  ["hidden members", { a: ["X"], X: ["Y"], Y: ["a"] }, "a -> service/X -> (another namespace) -> a"],
  ["waiting for a cycle of others", { a: ["b"], b: ["c"], c: ["b"] }, undefined],
  ["a replica whose Service also selects a free primary", { a: ["ap"] }, undefined],
  ["a primary that will be freed in turn", { a: ["ap"], p: ["q"] }, undefined],
  ["a primary that is stuck too", { a: ["ap"], p: ["p"] }, "a -> service/ap -> a"],
  ["a need that nobody provides", { a: [""] }, undefined],
])("%s", (_, graph, expected) => {
  const steps = findDeadlocks(["a"], waitsIn(graph)).cycleOf("a");
  const title = (node: string) => (node === node.toLowerCase() ? node : undefined);
  expect(steps && describeCycle("a", steps, title)).toBe(expected);
});

test("only what the start leads to is asked for, once each", () => {
  const asked: string[] = [];
  const waits = waitsIn({ a: ["b", "bc"], b: ["a"], z: ["z"] });
  const { groups } = findDeadlocks(["a"], (node) => (asked.push(node), waits(node)));
  expect({ asked, groups }).toEqual({ asked: ["a", "b", "c"], groups: [["a", "b"]] });
});

test("a ring of 50,000 does not overflow the stack", () => {
  const found = findDeadlocks([0], (node) => [{ via: "next", runners: [(node + 1) % 50_000] }]);
  expect(found.cycleOf(7)).toHaveLength(50_000);
});

test("it agrees with starting workloads one by one until none can", () => {
  const nodes = [..."abcdef"];
  const node = fc.constantFrom(...nodes);
  const graphs = fc.dictionary(node, fc.array(fc.string({ unit: node, minLength: 1, maxLength: 2 }), { maxLength: 2 }));
  const property = fc.property(graphs, (graph) => {
    const started = new Set<string>();
    const unmet = (each: string) => (graph[each] ?? []).filter((list) => ![...list].some((one) => started.has(one)));
    for (const each of nodes.flatMap(() => nodes)) if (unmet(each).length === 0) started.add(each);

    const found = findDeadlocks(nodes, waitsIn(graph));
    for (const start of nodes) {
      const reached = new Set(unmet(start).join(""));
      for (const each of reached) for (const next of unmet(each).join("")) reached.add(next);
      const steps = found.cycleOf(start);
      expect(steps?.at(-1)?.to).toBe(reached.has(start) ? start : undefined);
      expect(found.groups.flat().includes(start)).toBe(reached.has(start));
      steps?.forEach(({ to }, index) => expect(unmet(steps[index - 1]?.to ?? start).join("")).toContain(to));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});
