import fc from "fast-check";
import { parseSelector } from "../../../src/needs/selector.ts";
import { describeCycle, findCycle } from "../../../src/policy/cycles.ts";
import { statusName } from "../../../src/policy/needs-status.ts";
import { provides, withoutProvided } from "../../../src/policy/providers.ts";
import { holdCosts } from "../../../src/policy/warnings.ts";
import { workloadOf } from "../../../src/policy/workload.ts";
import { statefulSet, workload } from "../../cluster/support/builders.ts";

describe("providers", () => {
  const db = [workloadOf(statefulSet("data", "db"))];

  test.each([
    [{ kind: "Pod", selector: parseSelector("app=db") }, true],
    [{ kind: "Pod", selector: parseSelector("app=web") }, false],
    [{ kind: "Pod", name: "db-0" }, true],
    [{ kind: "Pod", name: "dbx-0" }, false],
    [{ kind: "StatefulSet", name: "db" }, true],
    [{ kind: "Deployment", name: "db" }, false],
    [{ kind: "StatefulSet", name: "db", namespace: "other" }, false],
  ])("%j", (provider, expected) => {
    expect(provides({ namespace: "data", ...provider }, "data", db)).toBe(expected);
  });

  test("a provider skips its own need and its neighbours', and no other", () => {
    const by = (namespace, name) => ({ providers: [{ namespace, kind: "StatefulSet", name }] });
    const [own, neighbour, abroad, quota] = [by("data", "db"), by("data", "pool"), by("other", "db"), {}];
    expect(withoutProvided([own, neighbour, abroad, quota], "data", db)).toEqual([abroad, quota]);
    expect(withoutProvided([neighbour, abroad, quota], "data", db)).toEqual([neighbour, abroad, quota]);
  });
});

describe("cycles", () => {
  const stepsIn = (graph) => (node) => [...(graph[node] ?? "")].map((to) => ({ via: `service/${to}`, to }));

  test.each([
    [{ a: "a" }, "a -> service/a -> a"],
    [{ a: "bc", b: "c", c: "a" }, "a -> service/c -> c -> service/a -> a"],
    [{ a: "X", X: "Y", Y: "a" }, "a -> service/X -> (another namespace) -> a"],
    [{ a: "b", b: "c", c: "b" }, undefined],
  ])("%j", (graph, expected) => {
    const steps = findCycle("a", stepsIn(graph));
    expect(steps && describeCycle("a", steps, (node) => (node === node.toLowerCase() ? node : undefined))).toBe(
      expected,
    );
  });

  test("one is found exactly when the start can be reached again, and it follows real steps", () => {
    const node = fc.constantFrom(..."abcdef");
    const property = fc.property(fc.dictionary(node, fc.string({ unit: node, maxLength: 3 })), (graph) => {
      const reached = new Set(graph.a ?? "");
      for (const each of reached) for (const next of graph[each] ?? "") reached.add(next);
      const steps = findCycle("a", stepsIn(graph));
      expect(steps?.at(-1).to).toBe(reached.has("a") ? "a" : undefined);
      steps?.forEach(({ to }, index) => expect(graph[steps[index - 1]?.to ?? "a"]).toContain(to));
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
  });
});

test.each([
  ["Deployment", {}, undefined, []],
  ["Deployment", { strategy: { type: "Recreate" } }, undefined, [/Recreate/]],
  ["Deployment", { strategy: { type: "Recreate" } }, "delay", []],
  ["StatefulSet", {}, undefined, [/stops an old pod/]],
  ["StatefulSet", { updateStrategy: { type: "OnDelete" } }, undefined, []],
  ["DaemonSet", { updateStrategy: { rollingUpdate: { maxSurge: 0 } } }, undefined, [/stops an old pod/]],
  ["DaemonSet", { updateStrategy: { rollingUpdate: { maxSurge: 1 } } }, undefined, []],
  ["Job", { activeDeadlineSeconds: 60 }, undefined, [/activeDeadlineSeconds \(60\)/]],
  ["CronJob", {}, undefined, [/pile up/]],
  ["CronJob", { concurrencyPolicy: "Forbid" }, undefined, []],
])("the cost of holding a %s with %j and update mode %s", (kind, spec, updateMode, expected) => {
  expect(holdCosts(workload(kind, "ns", "x", { spec }), { updateMode })).toEqual(
    expected.map((each) => expect.stringMatching(each)),
  );
});

test("a status's name is valid however long the workload's, and still its own", () => {
  expect(statusName({ kind: "Deployment", name: "api" })).toBe("deployment-api");
  const [one, other] = ["1", "2"].map((end) =>
    statusName({ kind: "Deployment", name: `${"a".repeat(228)}.${"b".repeat(20)}${end}` }),
  );
  expect(one).toMatch(/^(?=.{1,253}$)deployment-a+-[0-9a-f]+$/);
  expect(one).not.toBe(other);
});
