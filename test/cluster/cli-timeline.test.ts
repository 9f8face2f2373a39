import { untilStatus } from "./support/holds.ts";
import * as cluster from "./support/index.ts";

const { apply, configMap, daemonSet, deployment, eventually, isHeld, isReady, kubeneeds, namespace, NODES } = cluster;
const { patch, podsOf, remove, service, setState, statefulSet, untilPods, waitFor } = cluster;

async function timeline(ns) {
  const { workloads, criticalPath } = JSON.parse((await kubeneeds(`timeline -n ${ns} -o json`)).stdout);
  return { criticalPath, ...Object.fromEntries(workloads.map((each) => [each.name, each])) };
}

const untilReady = (ns, ...names) =>
  waitFor(async () => {
    const all = await timeline(ns);
    return names.every((name) => all[name]?.ready) && all;
  });

/** Until the gate has recorded it, the time comes from the pods, and may be a second earlier. */
const untilRecorded = async (workload) => untilStatus(await cluster.get(workload), { ready: expect.anything() });

/** Kubernetes keeps whole seconds, so two times must lie apart for a wrong one to show. */
const secondsAfter = (time, seconds) => waitFor(async () => Date.now() > Date.parse(time) + seconds * 1000);

test.concurrent.each([
  ["StatefulSet", statefulSet, 2],
  ["DaemonSet", daemonSet, NODES.length],
])(
  "a later pod changes neither a %s's times nor the path, unless to unknown",
  async (_kind, make, pods) => {
    const ns = await namespace();
    const recorded = await apply(make(ns, "recorded", { needs: "configmap/a", replicas: pods }));
    const plain = await apply(make(ns, "plain", { replicas: pods }));
    await untilPods(await apply(deployment(ns, "web", { needs: "service/recorded" })), isHeld);
    await apply(service(ns, "recorded"), configMap(ns, "a"));
    await Promise.all([untilRecorded(recorded), untilRecorded(deployment(ns, "web"))]);
    await untilPods(plain, isReady, pods);
    await secondsAfter(new Date().toISOString(), 7);
    const before = await timeline(ns);
    expect(before.recorded).toMatchObject({ lastNeed: "configmap/a", ready: expect.any(String) });

    for (const workload of [recorded, plain]) {
      const [gone] = await podsOf(workload);
      await remove(gone);
      await untilPods(workload, (pod) => isReady(pod) && pod.metadata.uid !== gone.metadata.uid, pods);
      if (workload.kind !== "StatefulSet") continue;
      await patch(workload, { spec: { replicas: pods + 1 } });
      await untilPods(workload, isReady, pods + 1);
    }
    const after = await timeline(ns);
    expect(after).toMatchObject({ criticalPath: before.criticalPath, recorded: before.recorded, web: before.web });
    expect(after.plain).toMatchObject({ ready: null, notes: [expect.stringContaining("is unknown")] });
  },
  120_000,
);

test.concurrent(
  "a restart during a provider's lapse waited for the need, and not for the provider's start",
  async () => {
    const ns = await namespace();
    const [api, web] = [deployment(ns, "api"), deployment(ns, "web", { needs: "svc/api, configmap/a" })];
    await apply(service(ns, "api"), configMap(ns, "a"), api, web);
    await untilRecorded(web);
    await cluster.kubectl(`rollout status deployment/api -n ${ns}`);
    const first = await timeline(ns);
    await secondsAfter(first.web.ready, 2);
    await setState(api, "unready");
    await waitFor(async () => (await kubeneeds(`check svc/api -n ${ns}`)).code === 1);
    await cluster.kubectl(`rollout restart deployment/web -n ${ns}`);
    await waitFor(async () => (await podsOf(web)).some(isHeld));

    // The critical path is the longest, so the lapse must outlast the provider's start.
    const startSeconds = (Date.parse(first.api.ready) - Date.parse(first.api.created)) / 1000;
    await secondsAfter(new Date().toISOString(), startSeconds + 2);
    expect(await timeline(ns)).toMatchObject({ criticalPath: ["deployment/web"], web: { waiting: "held" } });
    await setState(api, "running");
    const after = await untilReady(ns, "web");
    expect(after).toMatchObject({ criticalPath: ["deployment/web"], api: first.api, web: { lastNeed: "svc/api" } });
    expect(after.web.notes).toBeUndefined();
    expect((await kubeneeds(`timeline -n ${ns}`)).stdout).toMatch(
      /Critical path.*\n +svc\/api +\+\d+s\n +deployment\/web/,
    );
  },
  120_000,
);

test.concurrent("a workload whose need is met has no hold, and one whose pods are refused says so", async () => {
  const ns = await namespace();
  const names = ["a", "b", "c", "d", "e", "f"];
  await apply(configMap(ns, "there"));
  for (const name of names) await apply(deployment(ns, name, { needs: "configmap/there" }));
  await apply(deployment(ns, "refused", { needs: "configmap/absent", mode: "reject-pods" }));
  const all = await untilReady(ns, ...names);
  for (const name of names) {
    expect(all[name]).toMatchObject({ released: all[name].created, lastNeed: null });
  }
  await eventually(async () =>
    expect((await kubeneeds(`timeline -n ${ns}`)).stdout).toMatch(
      /refused .* refused for \d+s, for configmap\/absent$/m,
    ),
  );
});
