import { holdCosts } from "../../../src/admission/advice.ts";
import { parseSelector } from "../../../src/needs/selector.ts";
import { statusName } from "../../../src/core/status/needs-status.ts";
import { provides, withoutProvided } from "../../../src/core/workloads/providers.ts";
import { workloadOf } from "../../../src/core/workloads/workload.ts";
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

test.each([
  ["Deployment", { strategy: { type: "Recreate" } }, []],
  ["StatefulSet", {}, []],
  ["Job", { activeDeadlineSeconds: 60 }, []],
  ["Job", { activeDeadlineSeconds: 60, suspend: true }, [/activeDeadlineSeconds \(60\)/]],
  ["CronJob", {}, [/pile up/]],
  ["CronJob", { concurrencyPolicy: "Forbid" }, []],
])("the cost of holding a %s with %j", (kind, spec, expected) => {
  expect(holdCosts(workload(kind, "ns", "x", { spec }))).toEqual(expected.map((each) => expect.stringMatching(each)));
});

test("a status's name is valid however long the workload's, and still its own", () => {
  expect(statusName({ kind: "Deployment", name: "api" })).toBe("deployment-api");
  const [one, other] = ["1", "2"].map((end) =>
    statusName({ kind: "Deployment", name: `${"a".repeat(228)}.${"b".repeat(20)}${end}` }),
  );
  expect(one).toMatch(/^(?=.{1,253}$)deployment-a+-[0-9a-f]+$/);
  expect(one).not.toBe(other);
});
