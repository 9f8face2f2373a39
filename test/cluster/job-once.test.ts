// A revision needs a Job once. What becomes of that Job afterwards does not hold its pods.
import { DEPLOY_TOOLS, helmRollback } from "./support/deploy-tools.ts";
import { needSet, statusRef, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  deployment,
  eventually,
  find,
  get,
  isHeld,
  kubeneeds,
  list,
  metrics,
  namespace,
  patch,
  podsOf,
  ref,
  remove,
  setState,
  sandbox,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { caughtUp, expectStillHeld } from "./support/life-cycle.ts";
import { enforce, namespaceUnder, policy } from "./support/policies.ts";
import {
  evict,
  expectReplaced,
  install,
  migration,
  release,
  runs,
  STOPPING_FIRST,
  target,
  untilRolledOut,
  untilSecondsAfter,
} from "./support/rollouts.ts";

const api = (ns, version, needs) => deployment(ns, "api", { needs, image: `app:${version}` });
const untilHeld = (made, version) =>
  waitFor(async () => (await podsOf(made)).find((pod) => isHeld(pod) && runs(version)(pod)));

async function removeJob(made): Promise<void> {
  await remove(made);
  await waitFor(async () => !(await find(made)));
}

/** The next release's Job takes the name, and the gate has seen it run or fail. */
async function replaceJob(ns, state, labels = {}): Promise<void> {
  const next = migration(ns, 2, { state, labels });
  await removeJob(next);
  await apply(next);
  await waitFor(async () => (await get(next)).status[state === "failed" ? "failed" : "active"]);
  await caughtUp(ns);
}

describe.each(["Helm 3", "Helm 4"])("with %s", (tool) => {
  const deploy = (...objects) => DEPLOY_TOOLS[tool](objects, "--wait", "--timeout=60s");
  const hook = (ns, version, when, state = "succeeded") =>
    migration(ns, version, { state, labels: { release: `${version}` }, annotations: { "helm.sh/hook": when } });

  test.concurrent("an evicted pod is replaced after a failed pre-upgrade hook, and after the rollback", async () => {
    const ns = await namespace();
    const chart = (version, state) => [
      api(ns, version, `job/migrate -l release=${version}`),
      hook(ns, version, "pre-install,pre-upgrade", state),
    ];
    await deploy(...chart(1, "succeeded"));
    const [first] = chart(1, "succeeded");
    await untilRolledOut(first, 1);
    await expect(deploy(...chart(2, "failed"))).rejects.toThrow("pre-upgrade");
    await expectReplaced(first, 1);
    await helmRollback(tool, ns);
    await expectReplaced(first, 1);
  });

  test.concurrent("a release that found no --optional Job can be rolled back to", async () => {
    const ns = await namespace();
    const chart = (version) => [
      api(ns, version, "job/migrate --same-image --optional"),
      hook(ns, version, "pre-upgrade"),
    ];
    for (const version of [1, 2]) {
      await deploy(...chart(version));
      await untilRolledOut(chart(version)[0], version);
    }
    await helmRollback(tool, ns);
    await untilRolledOut(chart(1)[0], 1);
    await expectReplaced(chart(1)[0], 1);
  });
});

test.concurrent.each([
  ["a Deployment", "job/migrate", "failed"],
  ["a Deployment", "job/migrate", "unready"],
  ["a Deployment", "jobs -l role=migrate", "failed"],
  ["a StatefulSet", "job/migrate", "failed"],
  ["a DaemonSet", "job/migrate --for condition=Complete", "unready"],
])("%s that started after %s gets pods while the next Job is %s", async (strategy, needs, state) => {
  const ns = await namespace();
  const labels = { role: "migrate" };
  const first = release(strategy, ns, 1, { needs });
  await apply(migration(ns, 1, { labels }));
  await install(first);
  await replaceJob(ns, state, labels);
  await expectReplaced(first, 1);
});

test.concurrent(
  "why agrees that the running revision waits for nothing, and a new revision needs the Job",
  async () => {
    const ns = await namespace();
    await apply(migration(ns, 1));
    await install(api(ns, 1, "job/migrate"));
    await replaceJob(ns, "failed");
    expect(await kubeneeds(`why ${target(api(ns, 1))}`)).toMatchObject({ code: 0 });
    const next = await apply(api(ns, 2, "job/migrate"));
    await expectStillHeld(await untilHeld(next, 2));
    await untilStatus(next, { state: "failed" });
  },
);

test.concurrent("a rollback does not free the pods of the release whose Job failed", async () => {
  const ns = await namespace();
  await apply(migration(ns, 1, {}, "migrate-1"), migration(ns, 2, { state: "failed" }, "migrate-2"));
  const [old] = await install(api(ns, 1, "job/migrate-1"));
  const held = await untilHeld(await apply(api(ns, 2, "job/migrate-2")), 2);
  // While it is paused and its old pod is unready, its controller leaves the held pod in place.
  await setState(old, "unready");
  await waitFor(async () => !(await get(api(ns, 1))).status.readyReplicas);
  const back = api(ns, 1, "job/migrate-1");
  await apply({ ...back, spec: { ...back.spec, paused: true } });
  await expectStillHeld(held);
});

test.concurrent("a policy with scope: pod asks for a Job once too", async () => {
  const ns = await namespaceUnder(
    await enforce(policy({ needs: ["job/migrate"], scope: "pod", kinds: ["Deployment"] })),
  );
  await apply(migration(ns, 1));
  await install(api(ns, 1));
  await replaceJob(ns, "failed");
  await expectReplaced(api(ns, 1), 1);
});

test.concurrent("a need on what must be there now is still checked for each pod", async () => {
  const ns = await namespace();
  const first = api(ns, 1, "job/migrate\nconfigmap/settings");
  await apply(migration(ns, 1), configMap(ns, "settings"));
  const old = await install(first);
  await remove(configMap(ns, "settings"));
  await replaceJob(ns, "failed");
  await evict(...old);
  await untilPods(first, isHeld);
  await untilStatus(await get(first), { waitingFor: "configmap/settings" });
  await apply(configMap(ns, "settings"));
  await untilRolledOut(first, 1);
});

test.concurrent.each(["job/migrate-2", "configmap/v2"])(
  "%s, added to a NeedSet for the next release, does not hold this one's replacements",
  async (added) => {
    const ns = await namespace();
    const set = await needSet(["serviceaccount/default"]);
    const needs = `needset/${set.metadata.name}`;
    await install(api(ns, 1, needs));
    await patch(set, { spec: { needs: [...set.spec.needs, added] } });
    await caughtUp(ns);
    const held = await untilHeld(await apply(api(ns, 2, needs)), 2);
    await expectReplaced(api(ns, 1), 1);
    await expectStillHeld(held);
  },
);

test.concurrent("a NeedSet's next Job holds this release neither before the upgrade nor after a rollback", async () => {
  const ns = await namespace();
  await apply(migration(ns, 1, {}, "migrate-1"), migration(ns, 2, { state: "failed" }, "migrate-2"));
  const set = await needSet(["job/migrate-1"]);
  const needs = `needset/${set.metadata.name}`;
  await install(api(ns, 1, needs));
  await patch(set, { spec: { needs: ["job/migrate-2"] } });
  await untilStatus(await get(api(ns, 1)), { waitingFor: "job/migrate-2" });
  await expectReplaced(api(ns, 1), 1);
  await expectStillHeld(await untilHeld(await apply(api(ns, 2, needs)), 2));
  await apply(api(ns, 1, needs));
  await expectReplaced(api(ns, 1), 1);
});

test.concurrent.each([
  ["a Deployment", {}],
  ["a Deployment", { "kubeneeds.io/update-mode": "reject" }],
  ["a Recreate Deployment", {}],
])("%s whose old ReplicaSet is deleted rolls back, with %j", async (strategy, annotations) => {
  const ns = await namespace();
  const options = {
    needs: "job/migrate --same-image --optional",
    annotations,
    spec: { revisionHistoryLimit: 0 },
  };
  const first = release(strategy, ns, 1, options);
  await install(first);
  await apply(migration(ns, 2));
  await waitFor(async () => (await get(migration(ns, 2))).status.completionTime);
  await untilRolledOut(await apply(release(strategy, ns, 2, options)), 2);
  await waitFor(async () => (await list(ref("apps/v1", "ReplicaSet", ns))).length === 1);
  await untilRolledOut(await apply(first), 1);
  await expectReplaced(first, 1);
});

test.concurrent.each(["a Deployment", ...STOPPING_FIRST])(
  "%s that got its needs while it ran rolls back to that release",
  async (strategy) => {
    const ns = await namespace();
    const options = { needs: "job/migrate --same-image --optional" };
    await install(release(strategy, ns, 1, { needs: undefined }));
    const first = release(strategy, ns, 1, options);
    await untilStatus(await apply(first), { template: expect.anything() });
    await apply(migration(ns, 2));
    await untilRolledOut(await apply(release(strategy, ns, 2, options)), 2);
    await untilRolledOut(await apply(first), 1);
    await expectReplaced(first, 1);
  },
);

test.concurrent.each([
  ["alone", false],
  ["while the next one waits", true],
])("a release that runs %s gets pods after its Job and then its NeedsStatus are deleted", async (_name, next) => {
  const ns = await namespace();
  const needs = "job/migrate --same-image";
  const migrate = await apply(migration(ns, 1));
  await install(api(ns, 1, needs));
  await removeJob(migrate);
  const held = next && (await untilHeld(await apply(api(ns, 2, needs)), 2));
  await remove(await waitFor(() => find(statusRef(api(ns, 1)))));
  await caughtUp(ns);
  await expectReplaced(api(ns, 1), 1);
  if (held) await expectStillHeld(held);
});

// The gate remembers 16 releases and 64 Jobs for a workload. This test runs alone, since it measures an idle gate.
test("with more completed Jobs than it remembers, the gate comes to rest", async () => {
  const ns = await namespace();
  const labels = { role: "migrate" };
  // A Job that needs no pod completes at once.
  const spec = { completions: 0 };
  const add = (version) => apply(migration(ns, version, { labels, spec }, `migrate-${version}`));
  const busy = async () => ({
    writes: (await sandbox.gateRequests()).filter((each) => each.namespace === ns && each.verb === "patch").length,
    cpuSeconds: (await metrics()).sum("process_cpu_seconds_total"),
  });
  await add(1);
  await install(api(ns, 1, "jobs -l role=migrate --same-image"));
  await install(deployment(ns, "all", { needs: "jobs -l role=migrate" }));
  let made = 1;
  for (const count of [17, 66]) {
    while (made < count) await add(++made);
    await caughtUp(ns);
    await eventually(async () => {
      const before = await busy();
      await untilSecondsAfter(Date.now(), 3);
      const after = await busy();
      expect(after.writes).toBe(before.writes);
      expect(after.cpuSeconds - before.cpuSeconds).toBeLessThan(0.5);
    });
  }
  await expectReplaced(api(ns, 1), 1);
});
