// A rollout that waits keeps the old pods.
import { DEPLOY_TOOLS } from "./support/deploy-tools.ts";
import { statusRef, untilCondition, untilEvent, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  eventually,
  find,
  get,
  isHeld,
  kubectl,
  kubeneeds,
  namespace,
  patch,
  podsOf,
  remove,
  setState,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { caughtUp } from "./support/life-cycle.ts";
import { enforce, namespaceUnder, policy } from "./support/policies.ts";
import {
  evict,
  expectReplaced,
  expectServing,
  install,
  migration,
  release,
  runs,
  scale,
  servingOf,
  STOPPING_FIRST,
  STRATEGIES,
  target,
  uidsOf,
  untilRolledOut,
  untilSecondsAfter,
} from "./support/rollouts.ts";

const untilWaiting = (made) => untilCondition(made, { status: "False" });
const forEachController = (check) => Promise.all(STOPPING_FIRST.map(check));

/** Checks that the old pods serve until `configmap/v2` exists. */
async function expectKeptUntilMet(next, old): Promise<void> {
  await expectServing(next, old);
  await untilWaiting(next);
  await expectServing(next, old);
  await apply(configMap(next.metadata.namespace, "v2"));
  await untilRolledOut(next, 2);
}

test.concurrent("a rollout goes on when its need is met, not when its controller next tries", async () => {
  const ns = await namespace();
  const old = await forEachController((strategy) => install(release(strategy, ns, 1)));
  const next = await forEachController((strategy) => apply(release(strategy, ns, 2)));
  // A controller that was refused for this long tries again after 20 s more.
  await untilSecondsAfter(Date.now(), 23);
  expect((await Promise.all(next.map(servingOf))).map(uidsOf)).toEqual(old.map(uidsOf));
  await apply(configMap(ns, "v2"));
  const moved = async (each, index) => `${uidsOf(await servingOf(each))}` !== `${uidsOf(old[index])}`;
  await Promise.all(next.map((each, index) => waitFor(() => moved(each, index), { timeoutMs: 10_000 })));
});

test.concurrent.each(["Helm 3", "Helm 4"])(
  "%s upgrade --wait outlasts a migration, and all pods serve",
  async (tool) => {
    const ns = await namespace();
    const strategies = ["a Deployment", ...STOPPING_FIRST];
    const options = { needs: "jobs -l role=migrate --same-image", annotations: { "kubeneeds.io/timeout": "30m" } };
    const workloads = (version) => strategies.map((strategy) => release(strategy, ns, version, options));
    const migrate = (version, state) =>
      migration(ns, version, { state, labels: { role: "migrate" } }, `migrate-${version}`);
    const deploy = (...objects) => DEPLOY_TOOLS[tool](objects, "--wait", "--timeout=90s");
    await deploy(...workloads(1), migrate(1, "succeeded"));
    const old = await Promise.all(workloads(1).map((each) => untilRolledOut(each, 1)));

    const upgrade = deploy(...workloads(2), migrate(2, "unready")).catch(String);
    try {
      await waitFor(() => find(migrate(2, "unready")));
      await Promise.all(workloads(2).map((each, index) => expectServing(each, old[index])));
      await Promise.all(workloads(2).map(untilWaiting));
      expect(await Promise.race([upgrade, "still waiting"])).toBe("still waiting");
    } finally {
      await setState(migrate(2, "unready"), "succeeded");
      await upgrade;
    }
    expect(await upgrade).toContain("STATUS: deployed");
    await Promise.all(workloads(2).map((each) => untilRolledOut(each, 2)));
  },
);

test.concurrent.each(Object.keys(STRATEGIES))("%s keeps its pods and its spec, and says why", async (strategy) => {
  const ns = await namespace();
  const old = await install(release(strategy, ns, 1));
  const next = await apply(release(strategy, ns, 2));
  await expectServing(next, old);
  await untilCondition(next, { status: "False", message: expect.stringContaining("configmap/v2") });
  await Promise.all([untilStatus(next, { waitingFor: "configmap/v2" }), untilEvent(next, "NeedsUnmet")]);
  expect(await kubectl(`rollout status --watch=false ${target(next)}`)).toMatchObject({
    stdout: expect.stringContaining("Waiting for"),
  });
  await expectServing(next, old);

  await apply(configMap(ns, "v2"));
  await untilRolledOut(next, 2);
  await untilCondition(next, { status: "True" });
  expect((await get(next)).spec).toEqual(next.spec);
});

test.concurrent("why shows a rollout that has no held pod", async () => {
  const ns = await namespace();
  const next = await forEachController(async (strategy) => {
    const old = await install(release(strategy, ns, 1));
    await expectServing(await apply(release(strategy, ns, 2)), old);
    await untilWaiting(release(strategy, ns, 2));
    return release(strategy, ns, 2);
  });
  const [one, all] = await Promise.all([kubeneeds(`why ${target(next[0])}`), kubeneeds(`why -n ${ns}`)]);
  expect(one).toMatchObject({ code: 1, stdout: expect.stringContaining("configmap/v2") });
  expect(all.code).toBe(1);
  for (const { metadata } of next) expect(all.stdout).toContain(metadata.name);
});

describe("the old pods are kept", () => {
  test.concurrent.each(["a Deployment", "a Recreate Deployment"])("when %s is resumed", async (strategy) => {
    const ns = await namespace();
    const old = await install(release(strategy, ns, 1));
    const next = await apply(release(strategy, ns, 2, { spec: { paused: true } }));
    await expectServing(next, old);
    expect(await kubectl(`rollout resume ${target(next)}`)).toMatchObject({ code: 0 });
    await expectKeptUntilMet(next, old);
  });

  test.concurrent.each(["a StatefulSet", "a DaemonSet"])("when %s leaves OnDelete", async (strategy) => {
    const ns = await namespace();
    const by = (type) => ({ spec: { updateStrategy: { type } } });
    const old = await install(release(strategy, ns, 1, by("OnDelete")));
    await expectServing(await apply(release(strategy, ns, 2, by("OnDelete"))), old);
    await expectKeptUntilMet(await apply(release(strategy, ns, 2, by("RollingUpdate"))), old);
  });

  test.concurrent("when a need fails after its timeout had let a paused rollout go", async () => {
    const ns = await namespace();
    const strategy = "a Recreate Deployment";
    const annotations = { "kubeneeds.io/timeout": "1s", "kubeneeds.io/on-timeout": "release" };
    const old = await install(release(strategy, ns, 1));
    const migrate = await apply(migration(ns, 2, { state: "unready", spec: { backoffLimit: 0 } }));
    const next = await apply(release(strategy, ns, 2, { needs: "job/migrate", annotations, spec: { paused: true } }));
    await untilStatus(next, { keptRollout: { timedOut: true } });
    await setState(migrate, "failed");
    await untilStatus(next, { state: "failed" });
    expect(await kubectl(`rollout resume ${target(next)}`)).toMatchObject({ code: 0 });
    await expectServing(next, old);
    await untilWaiting(next);
    await expectServing(next, old);
  });

  test.concurrent("when a StatefulSet's partition is lowered", async () => {
    const ns = await namespace();
    const from = (partition) => ({ spec: { updateStrategy: { rollingUpdate: { partition } } } });
    const old = await install(release("a StatefulSet", ns, 1));
    await expectServing(await apply(release("a StatefulSet", ns, 2, from(2))), old);
    await expectKeptUntilMet(await apply(release("a StatefulSet", ns, 2, from(0))), old);
  });

  test.concurrent.each(["a Deployment", ...STOPPING_FIRST])("when %s ran before it had needs", async (strategy) => {
    const ns = await namespace();
    const old = await install(release(strategy, ns, 1, { needs: undefined }));
    await expectKeptUntilMet(await apply(release(strategy, ns, 2)), old);
  });

  test.concurrent("when the new pods would be refused", () =>
    forEachController(async (strategy) => {
      const ns = await namespace();
      const old = await install(release(strategy, ns, 1, { mode: "reject-pods" }));
      await expectKeptUntilMet(await apply(release(strategy, ns, 2, { mode: "reject-pods" })), old);
    }),
  );

  test.concurrent("when a policy that came after them holds the new pods", async () => {
    const rule = policy({ needs: ["configmap/v2"] });
    const namespaces = await forEachController(() => namespaceUnder(rule));
    const plain = (strategy, index, version) => release(strategy, namespaces[index], version, { needs: undefined });
    const old = await forEachController((strategy, index) => install(plain(strategy, index, 1)));
    await enforce(rule);
    await forEachController(async (strategy, index) =>
      expectKeptUntilMet(await apply(plain(strategy, index, 2)), old[index]),
    );
  });

  test.concurrent("when a third release replaces the one that waits", () =>
    Promise.all(
      ["a Deployment", ...STOPPING_FIRST].map(async (strategy) => {
        const ns = await namespace();
        const old = await install(release(strategy, ns, 1));
        await expectServing(await apply(release(strategy, ns, 3)), old);
        await expectKeptUntilMet(await apply(release(strategy, ns, 2)), old);
      }),
    ),
  );
});

test.concurrent("a policy with updateMode: stop-first lets the old pods go, and holds the new", async () => {
  const rule = policy({ needs: ["configmap/v2"], updateMode: "stop-first" });
  const ns = await namespaceUnder(rule);
  const plain = (version) => release("a Recreate Deployment", ns, version, { needs: undefined });
  await install(plain(1));
  await enforce(rule);
  await untilPods(await apply(plain(2)), (pod) => isHeld(pod) && runs(2)(pod), 2);
});

describe("while a rollout waits", () => {
  async function waiting(strategy) {
    const ns = await namespace();
    const old = await install(release(strategy, ns, 1));
    const next = await apply(release(strategy, ns, 2));
    await expectServing(next, old);
    await untilWaiting(next);
    return { ns, old, next };
  }
  const untilServing = (made, count) => eventually(async () => expect(await servingOf(made)).toHaveLength(count));

  test.concurrent.each(["a Deployment", "a Recreate Deployment", "a StatefulSet"])(
    "%s can be scaled down, even to zero",
    async (strategy) => {
      const { next } = await waiting(strategy);
      await scale(next, 1);
      await untilServing(next, 1);
      await expectServing(next, await servingOf(next));
      await scale(next, 0);
      await eventually(async () => expect(await podsOf(next)).toEqual([]));
    },
  );

  test.concurrent.each([
    ["a Deployment of one pod with maxUnavailable", [2, 3, 4, 1], 1],
    ["a Deployment", [9, 8, 1, 10, 3], 1],
    ["a Deployment with no surge", [5, 1], 0],
    ["a Recreate Deployment", [5, 1], 0],
  ])("%s that is scaled to %j serves that many each time", async (strategy, sizes, surge) => {
    const { ns, next } = await waiting(strategy);
    for (const size of sizes) {
      const before = uidsOf(await servingOf(next));
      await scale(next, size);
      await untilServing(next, size);
      const now = await servingOf(next);
      await expectServing(next, now);
      expect(uidsOf(now).filter((uid) => before.includes(uid))).toHaveLength(Math.min(size, before.length));
    }
    await eventually(async () => expect((await podsOf(next)).filter(isHeld)).toHaveLength(surge));
    await apply(configMap(ns, "v2"));
    await untilRolledOut(next, 2);
  });

  test.concurrent("a Deployment that turns to Recreate and is then scaled still goes on", async () => {
    const { old, next } = await waiting("a Deployment");
    await waitFor(async () => (await podsOf(next)).some(isHeld));
    await patch(next, { spec: { strategy: { type: "Recreate", rollingUpdate: null } } });
    await expectServing(next, old);
    await scale(next, 6);
    await expectKeptUntilMet(next, old);
  });

  test.concurrent.each(["a Deployment", "a Recreate Deployment"])("%s replaces evicted pods", async (strategy) => {
    await expectReplaced((await waiting(strategy)).next, 1);
  });

  test.concurrent("a DaemonSet's pod leaves a node that it no longer selects", async () => {
    const { ns, old } = await waiting("a DaemonSet");
    const [stays] = old;
    const nodeSelector = { "kubernetes.io/hostname": stays.spec.nodeName };
    const next = await apply(release("a DaemonSet", ns, 2, { podSpec: { nodeSelector } }));
    await untilServing(next, 1);
    await expectServing(next, [stays]);
  });

  test.concurrent.each([
    ["a Parallel StatefulSet", "deleted", remove],
    ["a DaemonSet", "evicted", evict],
  ])("a pod of %s can be %s, and its held replacement gives way to a mended release", async (strategy, _how, stop) => {
    const { ns, old, next } = await waiting(strategy);
    await stop(old[1]);
    await waitFor(async () => (await podsOf(next)).some((pod) => isHeld(pod) && runs(2)(pod)));
    await expectServing(next, [old[0]]);
    await apply(configMap(ns, "v3"));
    await untilRolledOut(await apply(release(strategy, ns, 3)), 3);
  });

  test.concurrent.each([0, 1])(
    "an ordered StatefulSet that loses pod %i keeps the other, and goes on",
    async (index) => {
      const { ns, old, next } = await waiting("a StatefulSet");
      await evict(old[index]);
      await waitFor(async () => (await podsOf(next)).some((pod) => isHeld(pod) && runs(2)(pod)));
      await expectServing(next, [old[1 - index]]);
      await apply(configMap(ns, "v2"));
      await untilRolledOut(next, 2);
    },
  );

  test.concurrent("a rollback ends the wait, and stops no pod", () =>
    forEachController(async (strategy) => {
      const { ns, old } = await waiting(strategy);
      const first = await apply(release(strategy, ns, 1));
      await untilCondition(first, { status: "True" });
      await expectServing(first, old);
    }),
  );

  test.concurrent("a StatefulSet that is rolled back in mid-rollout keeps the pod that was updated", async () => {
    const ns = await namespace();
    const settings = await apply(configMap(ns, "settings"));
    const version = (number, partition) =>
      release("a StatefulSet", ns, number, {
        needs: "configmap/settings",
        spec: { updateStrategy: { rollingUpdate: { partition } } },
      });
    await install(version(1, 0));
    const halfway = await apply(version(2, 1));
    await waitFor(async () => (await servingOf(halfway)).some(runs(2)));
    const both = await servingOf(halfway);
    await remove(settings);
    await untilStatus(halfway, { waitingFor: "configmap/settings" });
    const back = await apply(version(1, 0));
    await waitFor(async () => (await get(back)).status.observedGeneration === back.metadata.generation);
    await untilStatus(back, { keptRollout: { generation: back.metadata.generation, revision: expect.any(String) } });
    await expectServing(back, both);
    await apply(configMap(ns, "settings"));
    await untilRolledOut(back, 1);
  });

  test.concurrent.each([
    ["an eviction", (_, pod) => evict(pod)],
    ["a scale-down", (made) => scale(made, 1)],
  ])("a StatefulSet's pod that is slow to stop after %s is no rollout", async (_name, stop) => {
    const ns = await namespace();
    const settings = await apply(configMap(ns, "settings"));
    const made = await apply(release("a StatefulSet", ns, 1, { needs: "configmap/settings" }));
    const last = (await untilRolledOut(made, 1)).find(({ metadata }) => metadata.name.endsWith("-1"));
    await patch(last, { metadata: { finalizers: ["example.com/slow"] } });
    await remove(settings);
    await untilStatus(made, { waitingFor: "configmap/settings" });
    await stop(made, last);
    await waitFor(async () => (await get(made)).status.updatedReplicas === 1);
    await caughtUp(ns);
    expect((await kubeneeds(`why -n ${ns}`)).code).toBe(0);
    expect((await get(statusRef(made))).status.keptRollout).toBeUndefined();
    await patch(last, { metadata: { finalizers: null } });
  });

  test.concurrent("removing the annotation ends the wait", () =>
    forEachController(async (strategy) => {
      const { next } = await waiting(strategy);
      await patch(next, { metadata: { annotations: { "kubeneeds.io/needs": null } } });
      await untilRolledOut(next, 2);
    }),
  );
});
