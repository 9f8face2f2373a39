import { expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { uniqueGroup, untilNeed, untilUnmet, viewRole } from "./support/admission.ts";
import {
  apply,
  crd,
  deployment,
  eventually,
  isHeld,
  isReady,
  kubectl,
  namespace,
  patchStatus,
  podsOf,
  ref,
  remove,
  ROOT,
  tryApply,
  untilPods,
} from "./support/index.ts";

const rule = (group, spec, kind = "Database") => ({
  ...ref("kubeneeds.io/v1alpha1", "ReadinessRule", undefined, group),
  spec: { group, kind, ...spec },
});

async function database(status, group = uniqueGroup(), kind = "Database") {
  const ns = await namespace();
  const object = await apply(viewRole(group), crd(group, kind), ref(`${group}/v1`, kind, ns, "main"));
  await patchStatus(object, status);
  const needs = `${kind}.${group}/main`;
  return { ns, group, object, needs, is: (wanted) => untilNeed(ns, needs, wanted) };
}

const READY = { conditions: [{ type: "Ready", status: "True" }] };

test.concurrent.each([
  ["bad syntax", { ready: "self.status.phase ==" }, "spec.ready"],
  ["an unknown variable", { ready: "object.status.ok" }, "spec.ready"],
  ["a bad `failed`", { ready: "true", failed: "self.(" }, "spec.failed"],
  ["a function that CEL lacks here", { ready: "quantity(self.status.size).isInteger()" }, "spec.ready"],
  ["a built-in kind", { group: "apps", kind: "Deployment", ready: "true" }, "spec.group"],
])("a rule with %s is refused when it is applied", async (_name, spec, field) => {
  const { code, message } = await tryApply(rule(uniqueGroup(), spec));
  expect([code, message]).toEqual([403, expect.stringContaining(`cannot work:\n  - ${field}`)]);
});

test.concurrent("a rule overrides the generic one, and once deleted applies until another arrives", async () => {
  const { group, is } = await database({ ...READY, lag: 90 });
  await is("ready");
  const strict = await apply(rule(group, { ready: "self.status.lag < 10" }));
  await is(`ReadinessRule ${group}`);
  expect((await tryApply(rule(group, { ready: "self.status.lag <" }))).code).toBe(403);
  await remove(strict);
  await is(`ReadinessRule ${group}, removed under a minute ago`);
  await apply({ ...rule(group, { ready: "self.status.lag < 100" }), metadata: { name: `next.${group}` } });
  await is("ready");
});

test.concurrent("kubectl replace --force of an unchanged rule releases nothing", async () => {
  const { ns, group, object, needs, is } = await database({ ...READY, lag: 90 });
  const strict = rule(group, { ready: "self.status.lag < 10" });
  await apply(strict);
  await is(`ReadinessRule ${group}`);
  const web = await apply(deployment(ns, "web", { needs }));
  await untilPods(web, isHeld);
  for (let round = 0; round < 3; round++)
    expect(await kubectl("replace --force -f -", { input: JSON.stringify(strict) })).toMatchObject({ code: 0 });
  // The gate reports each of these two states only after it has judged the held pod under that state.
  await remove(strict);
  await untilUnmet(web, "removed under a minute ago");
  await apply(strict);
  await untilUnmet(web, `[ReadinessRule ${group}]`);
  expect((await podsOf(web)).map(isHeld)).toEqual([true]);
  await patchStatus(object, { lag: 1 });
  await untilPods(web, isReady);
});

test.concurrent("a rule that misspells a served kind gets a warning", async () => {
  const { group, is } = await database(READY);
  await is("ready");
  const warned = async (kind) => (await tryApply(rule(group, { ready: "true" }, kind), { dryRun: true })).warnings;
  await eventually(async () => expect(await warned("databases")).toEqual([expect.stringContaining("kind: Database")]));
  expect(await warned("Database")).toEqual([]);
});

test.concurrent("a rule overrides the catalog", async () => {
  const status = { health: { status: "Degraded" }, sync: { status: "Synced" } };
  const { group, is } = await database(status, "argoproj.io", "Application");
  await is(/catalog/);
  await apply(rule(group, { ready: "self.status.sync.status == 'Synced'" }, "Application"));
  await is("ready");
});

test.concurrent("a kind in the catalog is read with the chart's own RBAC", async () => {
  const [ns, group, kind] = [await namespace(), "longhorn.io", "Volume"];
  const volume = await apply(crd(group, kind), ref(`${group}/v1`, kind, ns, "main"));
  await untilNeed(ns, `volumes.${group}/main`, /waiting .*status.state is not set.*catalog rule/);
  await patchStatus(volume, { state: "detached" });
  await untilNeed(ns, `volumes.${group}/main`, "ready");
});

test.concurrent("a changed rule judges held pods again, with no change to the object", async () => {
  const { ns, group, needs } = await database({ lag: 90 });
  await apply(rule(group, { ready: "self.status.lag < 10" }));
  const web = await apply(deployment(ns, "web", { needs }));
  await untilPods(web, isHeld);
  await untilUnmet(web, `ReadinessRule ${group}`);
  await apply(rule(group, { ready: "self.status.lag < 10", failed: "self.status.lag > 60" }));
  await untilUnmet(web, ": failed (");
  await apply(rule(group, { ready: "self.status.lag < 100" }));
  await untilPods(web, isReady);
});

test.concurrent("an evaluation error is not ready, and says why", async () => {
  const { group, is } = await database({ ...READY, lag: "high" });
  await apply(rule(group, { ready: "self.status.lag < 10" }));
  await is(/unknown \(its rule could not be evaluated: .*spec\.ready: /);
  await apply(rule(group, { ready: "self.status.streaming > 0" }));
  await is(/waiting \(a field that its rule reads is not set: .*streaming/);
});

test.concurrent("examples/readiness-rule.yaml applies, and does what it says", async () => {
  const example = await apply(parse(readFileSync(`${ROOT}examples/readiness-rule.yaml`, "utf8")));
  const { object, is } = await database({ mode: "Primary" }, example.spec.group);
  await is(/waiting .*ReadinessRule databases/);
  await patchStatus(object, { replicas: { streaming: 1 } });
  await is("ready");
  await patchStatus(object, { mode: "Corrupt" });
  await is(": failed (");
});
