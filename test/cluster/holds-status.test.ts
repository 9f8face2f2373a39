import { eventsOn, statusRef, untilCondition, untilEvent, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  deployment,
  eventually,
  waitFor,
  find,
  get,
  isHeld,
  isReady,
  job,
  kubectl,
  kubeneeds,
  metrics,
  namespace,
  patch,
  pod,
  podsOf,
  ref,
  remove,
  sandbox,
  service,
  setState,
  tenant,
  tryPatch,
  untilPods,
} from "./support/index.ts";

const timeout = (after, action = "hold") => ({ "kubeneeds.io/timeout": after, "kubeneeds.io/on-timeout": action });

test.concurrent("a workload's Events are counted and rate-limited, but a failure is told at once", async () => {
  const ns = await namespace();
  const needs = "configmap/flip, job/migrate --optional";
  const web = await apply(deployment(ns, "web", { needs, replicas: 0 }));
  await untilStatus(web, { state: "missing" });
  for (let round = 0; round < 6; round++) {
    await apply(configMap(ns, "flip"));
    await untilStatus(web, { state: "ready" });
    await remove(configMap(ns, "flip"));
    await untilStatus(web, { state: "missing" });
  }
  await apply(job(ns, "migrate", { state: "failed" }));
  expect(await untilEvent(web, "NeedFailed")).toMatchObject({
    type: "Warning",
    message: expect.stringContaining("job/migrate --optional: failed"),
  });
  // Thirteen changes, of which ten were told, in two Events.
  const flips = (await eventsOn(web)).filter(({ message }) => !message.includes("job/migrate"));
  expect(flips.map(({ reason, count }) => `${reason} x${count}`).sort()).toEqual(["NeedsMet x5", "NeedsUnmet x5"]);
});

test.concurrent("a held pod has a condition, and an Event as its hold starts and ends", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: "configmap/a, configmap/b" }));
  const [held] = await untilPods(web, isHeld);
  const both = "configmap/a: missing (not found); configmap/b: missing (not found)";
  await untilCondition(held, { status: "False", reason: "Held", message: both });
  expect(await untilEvent(web, "NeedsUnmet")).toMatchObject({ type: "Normal", message: `Waiting for ${both}` });

  await apply(configMap(ns, "a"));
  await untilCondition(held, { status: "False", message: "configmap/b: missing (not found)" });
  await waitFor(async () =>
    (await eventsOn(web)).some(({ message }) => message === "Waiting for configmap/b: missing (not found)"),
  );

  await apply(configMap(ns, "b"));
  await untilCondition(held, { status: "True", reason: "Released" });
  await Promise.all([untilEvent(held, "Released"), untilEvent(web, "NeedsMet")]);
  expect((await eventsOn(held)).map(({ reason, count, message }) => [reason, count, message]).sort()).toEqual([
    ["Held", 1, `Held for ${both}`],
    ["Released", 1, "Released: no need holds it any more"],
  ]);
});

test.concurrent(
  "kubectl get needs shows a hold; a tenant reads it, cannot write it, and it goes with its workload",
  async () => {
    const ns = await namespace();
    const [web, user] = await Promise.all([
      apply(deployment(ns, "web", { needs: "service/db", replicas: 2 })),
      tenant(ns),
    ]);
    const stored = await untilStatus(web, { state: "missing", heldPods: 2 });
    const { stdout } = await kubectl("get needs -A");
    expect(stdout).toMatch(/^NAMESPACE +NAME +WORKLOAD +STATE +WAITING FOR +HELD +AGE$/m);
    expect(stdout).toMatch(new RegExp(`^${ns} +deployment-web +deployment/web +missing +service/db +2 +\\d+s$`, "m"));

    expect((await user.get(stored)).status).toEqual(stored.status);
    const answers = await Promise.all([
      user.tryPatch(stored, { status: { started: { any: "2020-01-01T00:00:00Z" } } }),
      user.tryCreate({ ...stored, metadata: { namespace: ns, name: "deployment-other" } }),
      user.api.request("DELETE", await user.pathOf(stored)),
    ]);
    expect(answers.map(({ code }) => code)).toEqual([403, 403, 403]);

    await remove(web);
    await waitFor(async () => (await find(stored)) === undefined);
  },
);

test.concurrent("a bare pod has a status only while it is held", async () => {
  const ns = await namespace();
  const bare = await apply(pod(ns, "bare", { needs: "configmap/go" }));
  await untilStatus(bare, { heldPods: 1 });
  await apply(configMap(ns, "go"));
  await waitFor(async () => (await find(statusRef(bare))) === undefined);
});

test.concurrent("of two replicas one reports in a status, once for each change", async () => {
  const ns = await namespace();
  expect((await sandbox.gates()).filter(({ ready }) => ready)).toHaveLength(2);
  const web = await apply(deployment(ns, "web", { needs: "configmap/a, configmap/b, configmap/c", replicas: 0 }));
  const first = await untilStatus(web, { waitingFor: "configmap/a, configmap/b, configmap/c" });
  for (const [name, waitingFor] of [
    ["a", "configmap/b, configmap/c"],
    ["b", "configmap/c"],
    ["c", ""],
  ]) {
    await apply(configMap(ns, name));
    await untilStatus(web, { waitingFor });
  }
  await untilStatus(await apply(deployment(ns, "later", { needs: "configmap/a" })), { state: "ready" });
  expect((await get(statusRef(web))).metadata.generation).toBe(first.metadata.generation + 3);
  // Whichever replica admitted the workload created its status.
  const writes = (await sandbox.gateRequests()).filter(
    ({ namespace, resource, verb }) => namespace === ns && resource === "needsstatuses" && verb === "patch",
  );
  expect(new Set(writes.map((write) => write.pod)).size).toBe(1);
});

test.concurrent("scope revision lets a started revision grow through an outage, and scope pod does not", async () => {
  const ns = await namespace();
  await apply(configMap(ns, "go"));
  const annotations = { "kubeneeds.io/scope": "revision" };
  const once = await apply(deployment(ns, "once", { needs: "configmap/go", annotations }));
  const each = await apply(deployment(ns, "each", { needs: "configmap/go" }));
  await Promise.all([untilPods(once, isReady), untilPods(each, isReady)]);
  await remove(configMap(ns, "go"));
  await Promise.all([untilStatus(once, { state: "missing" }), untilStatus(each, { state: "missing" })]);

  for (const workload of [once, each]) await patch(workload, { spec: { replicas: 2 } });
  await Promise.all([untilPods(once, isReady, 2), untilStatus(each, { heldPods: 1 })]);
  await patch(once, { spec: { template: { spec: { containers: [{ name: "app", image: "app:2" }] } } } });
  await untilStatus(once, { heldPods: 1 });

  // A revision that was freed by hand has started too, so the rest of the rollout follows.
  await kubeneeds(`release deployment/once -n ${ns}`);
  await eventually(async () => expect(Object.keys((await get(statusRef(once))).status.started)).toHaveLength(2));
  await untilPods(once, (each) => isReady(each) && each.spec.containers[0].image === "app:2", 2);
});

test.concurrent("a timeout warns, or releases unless a need has failed", async () => {
  const ns = await namespace();
  await apply(job(ns, "broken", { state: "failed" }));
  await waitFor(async () => (await get(job(ns, "broken"))).status.conditions?.length > 0);
  const [warns, goes, stays] = await Promise.all([
    apply(deployment(ns, "warns", { needs: "configmap/never", annotations: timeout("2s") })),
    apply(pod(ns, "goes", { needs: "configmap/never", annotations: timeout("2s", "release") })),
    apply(pod(ns, "stays", { needs: "job/broken", annotations: timeout("2s", "release") })),
  ]);
  const [held] = await untilPods(warns, isHeld);
  for (const object of [warns, held, stays]) expect((await untilEvent(object, "HoldTimedOut")).type).toBe("Warning");
  expect((await untilEvent(stays, "NeedFailed")).type).toBe("Warning");

  const released = await untilCondition(goes, { status: "True", reason: "ReleasedOnTimeout" });
  expect(Date.parse(released.lastTransitionTime) - Date.parse(goes.metadata.creationTimestamp)).toBeGreaterThanOrEqual(
    2000,
  );
  expect((await untilEvent(goes, "ReleasedOnTimeout")).message).toContain("still needing configmap/never");
  expect([await get(held), await get(stays)].map(isHeld)).toEqual([true, true]);
});

test.concurrent("cycles are reported with their path, until they are broken", async () => {
  const ns = await namespace();
  await apply(service(ns, "self"), service(ns, "a"), service(ns, "b"));
  const [self, a, b] = await Promise.all([
    apply(deployment(ns, "self", { needs: "service/self" })),
    apply(deployment(ns, "a", { needs: "service/b" })),
    apply(deployment(ns, "b", { needs: "service/a" })),
  ]);
  for (const [workload, cycle] of [
    [self, "deployment/self -> service/self -> deployment/self"],
    [a, "deployment/a -> service/b -> deployment/b -> service/a -> deployment/a"],
    [b, "deployment/b -> service/a -> deployment/a -> service/b -> deployment/b"],
  ]) {
    await untilStatus(workload, { cycle });
    expect(await untilEvent(workload, "NeedsCycle")).toMatchObject({
      type: "Warning",
      message: `Its needs form a cycle: ${cycle}`,
    });
  }
  await patch(b, { metadata: { annotations: { "kubeneeds.io/needs": "configmap/other" } } });
  await eventually(async () => expect((await get(statusRef(a))).status).not.toHaveProperty("cycle"));
});

test.concurrent("a release that the API server refuses shows as met but held, and is tried again", async () => {
  const ns = await namespace();
  const held = await apply(pod(ns, "web", { needs: "configmap/go" }));
  const named = (kind) => ref("admissionregistration.k8s.io/v1", kind, undefined, ns);
  const matchConstraints = {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns } },
    resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["pods"] }],
  };
  const binding = await apply(
    { ...named("ValidatingAdmissionPolicy"), spec: { matchConstraints, validations: [{ expression: "false" }] } },
    { ...named("ValidatingAdmissionPolicyBinding"), spec: { policyName: ns, validationActions: ["Deny"] } },
  );
  await waitFor(async () => (await tryPatch(held, { metadata: { annotations: { a: "b" } } })).code === 422);
  await apply(configMap(ns, "go"));
  await untilStatus(held, { state: "waiting", heldPods: 1, releaseRefused: expect.stringContaining(ns) });
  await waitFor(async () => (await metrics()).each("kubeneeds_met_but_held_pods").every((pods) => pods > 0));
  await remove(binding);
  await untilPods(held, isReady);
});

test("the metrics follow a hold, and no label names a workload", async () => {
  const ns = await namespace();
  const before = await metrics();
  const migrate = await apply(job(ns, "migrate", { state: "running" }));
  const web = await apply(deployment(ns, "measured", { needs: "job/migrate", replicas: 3 }));
  await untilStatus(web, { state: "waiting", heldPods: 3 });
  const during = await waitFor(async () => {
    const now = await metrics();
    const gated = (await kubectl("get pods -A -l kubeneeds.io/held=true -o name")).stdout.trim().split("\n").length;
    expect(now.each("kubeneeds_held_pods")).toEqual([gated, gated]);
    expect(now.max("kubeneeds_oldest_hold_seconds")).toBeGreaterThan(0);
    return now;
  });
  const growth = (now, ...args) => now.sum(...args) - before.sum(...args);
  expect(growth(during, "kubeneeds_decisions_total", { mode: "hold", outcome: "held" })).toBeGreaterThanOrEqual(3);
  expect(growth(during, "kubeneeds_decision_duration_seconds_count", { mode: "hold" })).toBeGreaterThanOrEqual(3);
  expect(during.max("kubeneeds_needs", { state: "waiting" })).toBeGreaterThanOrEqual(1);
  expect(during.sum("kubeneeds_leader")).toBe(1);
  expect(during.max("kubeneeds_cache_objects")).toBeGreaterThan(0);
  expect(during.max("kubeneeds_cache_age_seconds")).toBeLessThan(60);
  for (const certificate of ["serving", "ca"])
    expect(during.max("kubeneeds_certificate_expiry_timestamp_seconds", { certificate })).toBeGreaterThan(
      Date.now() / 1000,
    );
  for (const text of during.texts) expect(text).not.toMatch(new RegExp(`${ns}|measured|migrate`));

  await setState(migrate, "succeeded");
  await waitFor(async () => (await podsOf(web)).every(isReady));
  await eventually(async () => {
    const after = await metrics();
    expect(growth(after, "kubeneeds_release_latency_seconds_count")).toBeGreaterThanOrEqual(3);
    expect(after.max("kubeneeds_held_pods")).toBeLessThanOrEqual(during.max("kubeneeds_held_pods") - 3);
    expect(after.max("kubeneeds_met_but_held_pods")).toBe(0);
  });
});
