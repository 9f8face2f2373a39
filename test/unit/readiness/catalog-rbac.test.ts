import { CATALOG } from "../../../src/readiness/catalog/index.ts";
import { render } from "../chart/support.ts";
import { pluralOf } from "./objects.ts";

test("the chart lets the gate read exactly the kinds of the catalog", () => {
  const { rules } = render().find("ClusterRole", "kubeneeds-catalog");
  const granted = rules.flatMap(({ apiGroups, resources, verbs }) =>
    apiGroups.flatMap((group) => resources.map((resource) => `${verbs} ${resource}.${group}`)),
  );
  expect(granted.sort()).toEqual(CATALOG.map(({ group, kind }) => `get,list,watch ${pluralOf(kind)}.${group}`).sort());
});

test("whoever grants each type themselves gets none of them", () => {
  expect(JSON.stringify(render({ rbac: { aggregateView: false } }).objects)).not.toContain("kubeneeds-catalog");
});
