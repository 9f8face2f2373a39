import { statusRef, untilCondition, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  deployment,
  eventually,
  get,
  isHeld,
  kubeneeds,
  namespace,
  podsOf,
  remove,
  service,
  setState,
  statefulSet,
  tenant,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { enforce, namespaceUnder, policy } from "./support/policies.ts";
import {
  evict,
  install,
  release,
  scale,
  STOPPING_FIRST,
  target,
  titleOf,
  untilSecondsAfter,
} from "./support/rollouts.ts";

const ageless = ({ stdout }) => stdout.replace(/ for \d+[sm]/g, "").split("\n");
const KEPT = "a kept rollout stops none of its old pods until the new ones may start";

async function keep(strategy, ns) {
  const old = await install(release(strategy, ns, 1));
  const next = await apply(release(strategy, ns, 2));
  await untilCondition(next, { status: "False" });
  return { old, next };
}

test.concurrent("kept rollouts are counted apart from held pods, for a tenant too", async () => {
  const ns = await namespace();
  const [user] = await Promise.all([tenant(ns), ...STOPPING_FIRST.map((strategy) => keep(strategy, ns))]);
  for (const run of [kubeneeds, user.kubeneeds]) {
    const answer = await run(`why -n ${ns}`);
    expect([answer.code, ...ageless(answer).slice(-7)]).toEqual([
      1,
      "  stops 3 workloads, with 3 rollouts kept:",
      "    daemonset/daemonset              rollout kept",
      "    deployment/recreate-deployment   rollout kept",
      "    statefulset/statefulset          rollout kept",
      "",
      "3 workloads, 0 held pods, 3 kept rollouts, 1 root cause",
      "",
    ]);
  }
  const { nodes, roots } = JSON.parse((await kubeneeds(`why -n ${ns} -o json`)).stdout);
  expect(roots.map((id) => nodes[id])).toMatchObject(
    Array(3).fill({ state: "held", heldAs: ["rollout"], heldPods: 0 }),
  );
});

test.concurrent.each(["StatefulSet", "DaemonSet"])(
  "why says that a %s's evicted old pod's replacement waits",
  async (kind) => {
    const { old, next } = await keep(`a ${kind}`, await namespace());
    await evict(old.at(-1));
    await waitFor(async () => (await podsOf(next)).some(isHeld));
    expect(ageless(await kubeneeds(`why ${target(next)}`)).slice(0, 4)).toEqual([
      `${titleOf(next)}: rollout kept and 1 pod held`,
      `│  ${KEPT}`,
      `│  a ${kind} replaces an evicted old pod from its new template, so the replacement waits too`,
      "└─ configmap/v2: missing (not found)",
    ]);
  },
);

test.concurrent.each(["annotation", "policy"])(
  "a kept rollout names the needs of a stop-first %s too, which will hold its new pods",
  async (source) => {
    const updateMode = (of: string) => (of === source ? "stop-first" : undefined);
    const rule = policy({ needs: ["configmap/site"], updateMode: updateMode("policy") });
    const ns = await namespaceUnder(rule);
    const [user] = await Promise.all([tenant(ns), install(release("a Recreate Deployment", ns, 1))]);
    await enforce(rule);
    const annotations = { "kubeneeds.io/update-mode": updateMode("annotation") };
    const next = await apply(release("a Recreate Deployment", ns, 2, { annotations }));
    await untilStatus(next, { waitingFor: "configmap/v2, configmap/site", heldPods: 0 });
    for (const run of [kubeneeds, user.kubeneeds]) {
      const { stdout } = await run(`why ${target(next)}`);
      expect(stdout).toContain("rollout kept");
      expect(stdout.match(/(?<=─ )configmap\/\w+/g).sort()).toEqual(["configmap/site", "configmap/v2"]);
    }
  },
);

test.concurrent("old pods that stop serving during a kept rollout are a root cause too", async () => {
  const ns = await namespace();
  const { next } = await keep("a Recreate Deployment", ns);
  await apply(service(ns, next.metadata.name));
  await setState(next, "unready");
  const needs = `service/${next.metadata.name}`;
  await eventually(async () => expect((await kubeneeds(`check ${needs} -n ${ns}`)).code).toBe(1));
  await untilPods(await apply(deployment(ns, "web", { needs })), isHeld);
  const causes = (await kubeneeds(`why deploy/web -n ${ns}`)).stdout.match(/(?<=^Root cause: )[^:]+/gm);
  expect(causes).toEqual(["configmap/v2", expect.stringMatching(/^pod\/recreate-deployment-/)]);
});

test.concurrent.each(["OrderedReady", "Parallel"])(
  "a refused %s StatefulSet still lacks its first pod when it is scaled down to as many pods as it has",
  async (podManagementPolicy) => {
    const ns = await namespace();
    const settings = await apply(configMap(ns, "settings"));
    const options = { needs: "configmap/settings", mode: "reject-pods", annotations: { "kubeneeds.io/scope": "pod" } };
    const db = await apply(statefulSet(ns, "db", { ...options, replicas: 2, spec: { podManagementPolicy } }));
    const names = async () => (await podsOf(db)).map(({ metadata }) => metadata.name);
    await waitFor(async () => (await get(db)).status.readyReplicas === 2);
    await remove(settings);
    await untilStatus(db, { waitingFor: "configmap/settings" });
    await evict((await podsOf(db)).find(({ metadata }) => metadata.name === "db-0"));
    await eventually(async () => expect((await kubeneeds(`why -n ${ns}`)).stdout).toMatch(/db +refused/));
    await scale(db, 1);
    // By then a refusal that nothing bears out has been dropped, and the controller leaves seconds between its tries.
    await untilSecondsAfter(Date.now(), 5);
    expect(await names()).toEqual(["db-1"]);
    expect((await kubeneeds(`why -n ${ns}`)).stdout).toMatch(/configmap\/settings[^]*db +refused/);
    await apply(configMap(ns, "settings"));
    await eventually(async () => expect(await names()).toEqual(["db-0"]));
    await eventually(async () => expect((await get(statusRef(db))).status.refused ?? {}).toEqual({}));
    expect((await kubeneeds(`why -n ${ns}`)).code).toBe(0);
  },
);
