// With the gate down, the API server keeps to its last verdict.
import { statusRef, untilStatus } from "../cluster/support/holds.ts";
import {
  apply,
  configMap,
  daemonSet,
  deployment,
  eventually,
  get,
  isHeld,
  isReady,
  job,
  kubeneeds,
  list,
  namespace,
  NODES,
  patch,
  pod,
  podsOf,
  ref,
  RELEASE,
  remove,
  sandbox,
  statefulSet,
  tryApply,
  untilPods,
  waitFor,
} from "../cluster/support/index.ts";
import { caughtUp } from "../cluster/support/life-cycle.ts";
import { enforce, namespaceUnder, policy } from "../cluster/support/policies.ts";
import {
  evict,
  expectReplaced,
  install,
  release,
  scale,
  servingOf,
  STOPPING_FIRST,
  uidsOf,
  untilSecondsAfter,
} from "../cluster/support/rollouts.ts";

const GATE = ref("apps/v1", "Deployment", RELEASE, RELEASE);
const [met, unmet] = ["serviceaccount/default", "configmap/later"];
const policies = {
  met: { needs: [met], scope: "pod" },
  unmet: { needs: [unmet] },
  ignore: { needs: [unmet], failurePolicy: "Ignore" },
};
const under = (name) => ({ labels: { policy: name } });
let ns: string;
let quiet: string;
let kept: string;
let capped: string;
let served: unknown[][];
let refusedAt: number;

const RUNNING = {
  "a Deployment": () => deployment(quiet, "web", { needs: met }),
  "a StatefulSet": () => release("a StatefulSet", quiet, 1),
  "a DaemonSet": () => release("a DaemonSet", quiet, 1),
  "a Deployment under reject-pods": () => deployment(quiet, "strict", { needs: met, mode: "reject-pods" }),
  "a Deployment under init": () => deployment(quiet, "on-node", { needs: met, mode: "init" }),
  "a Deployment under a policy with scope: pod": () => deployment(ns, "covered", under("met")),
  "a Deployment whose next release waits": () => deployment(ns, "upgraded", { needs: met }),
};
const WAITING = {
  "a Deployment that a policy holds": () => deployment(ns, "by-policy", under("unmet")),
  "a Deployment that its annotation holds": () => deployment(ns, "by-annotation", { needs: unmet }),
  "a StatefulSet that a policy holds": () =>
    statefulSet(ns, "set", { ...under("unmet"), spec: { podManagementPolicy: "Parallel" } }),
  "a Deployment that has had no pod yet": () => deployment(ns, "empty", { needs: unmet, replicas: 0 }),
};
const onNode = () => deployment(ns, "on-node", { needs: unmet, mode: "init" });
const ignored = () => deployment(ns, "ignored", under("ignore"));
const resized = (name, version) =>
  deployment(kept, name, { needs: version === 1 ? met : unmet, image: `app:${version}`, replicas: 9 });
const unplaced = () =>
  daemonSet(ns, "agent", { needs: "pods -l app=later --same-node", podSpec: { nodeSelector: { pool: ns } } });
const lacking = () =>
  statefulSet(capped, "lacking", {
    needs: "configmap/settings",
    mode: "reject-pods",
    annotations: { "kubeneeds.io/scope": "pod" },
  });
const quota = () => ({ ...ref("v1", "ResourceQuota", capped, "none"), spec: { hard: { pods: "0" } } });
const refusalsOf = async (made) => Object.keys((await get(statusRef(made))).status.refused ?? {});
const queued = () => job(ns, "queued", { needs: unmet, spec: { suspend: true } });

/** Waits until the workload's controller reports a refusal that names the need, or a pod has started. */
async function untilRefusal(made, need = unmet): Promise<void> {
  await waitFor(async () => {
    const failures = (await list(ref("v1", "Event", ns))).filter(
      ({ reason, involvedObject }) => reason === "FailedCreate" && involvedObject.name.startsWith(made.metadata.name),
    );
    return failures.some(({ message }) => message.includes(need)) || (await servingOf(made)).length > 0;
  });
}

async function untilRefused(made): Promise<void> {
  await untilRefusal(made);
  expect((await podsOf(made)).filter((each) => !isHeld(each))).toEqual([]);
}

async function scaleGate(replicas: number): Promise<void> {
  await scale(GATE, replicas);
  await sandbox.gateReady();
}

beforeAll(async () => {
  const rules = Object.entries(policies).map(([name, spec]) =>
    policy({ ...spec, objectSelector: { matchLabels: under(name).labels } }),
  );
  await Promise.all(rules.map(enforce));
  [ns, quiet, kept, capped] = await Promise.all([namespaceUnder(...rules), namespace(), namespace(), namespace()]);
  await Promise.all(Object.values(RUNNING).map((build) => install(build())));
  await untilStatus(await apply(deployment(ns, "upgraded", { needs: unmet, image: "app:2" })), { heldPods: 1 });
  for (const made of [...Object.values(WAITING), onNode, ignored, queued, unplaced].map((build) => build())) {
    const stored = await apply(made);
    if (made.spec.replicas) await untilStatus(stored, { heldPods: 1 });
  }
  served = await Promise.all(STOPPING_FIRST.map((strategy) => install(release(strategy, kept, 1))));
  for (const strategy of STOPPING_FIRST)
    await untilStatus(await apply(release(strategy, kept, 2)), { state: "missing" });
  for (const name of ["grown", "shrunk"]) {
    await install(resized(name, 1));
    await untilStatus(await apply(resized(name, 2)), { heldPods: 3 });
  }
  const settings = await apply(configMap(capped, "settings"));
  const only = await install(lacking());
  // The quota keeps the refused pod from being made while a replica that is stopping can still see it.
  await apply(quota());
  await remove(settings);
  await untilStatus(await get(lacking()), { waitingFor: "configmap/settings" });
  await evict(...only);
  await waitFor(async () => (await refusalsOf(lacking())).length > 0);
  await scaleGate(0);
});

afterAll(() => scaleGate(2));

describe("with the gate down", () => {
  test.concurrent.each(Object.keys(WAITING))("%s is refused more pods, in the need's name", async (name) => {
    await scale(WAITING[name](), 3);
    await untilRefused(WAITING[name]());
    refusedAt = Date.now();
  });

  test.concurrent("a Deployment whose pod waits on its node is refused more pods too", async () => {
    await scale(onNode(), 3);
    await untilRefusal(onNode());
    expect(await podsOf(onNode())).toHaveLength(1);
  });

  test.concurrent("a Job that was admitted with its need unmet is refused its first pod", async () => {
    await untilRefused(await patch(queued(), { spec: { suspend: false } }));
  });

  test.concurrent("a DaemonSet that has had no node yet is refused its first pod, for its need on a node", async () => {
    const label = (pool) => patch(ref("v1", "Node", undefined, NODES[0]), { metadata: { labels: { pool } } });
    await label(ns);
    try {
      await untilRefusal(unplaced(), "--same-node");
      expect(await podsOf(unplaced())).toEqual([]);
    } finally {
      await label(null);
    }
  });

  test.concurrent.each(Object.keys(RUNNING))("%s gets its evicted pods replaced", async (name) => {
    await expectReplaced(RUNNING[name](), 1);
  });

  test.concurrent("a started StatefulSet gets the pod that it was refused, and why sees that it has", async () => {
    await remove(quota());
    // Any change ends its controller's backoff.
    const touch = () => patch(lacking(), { metadata: { labels: { at: `${Date.now()}` } } });
    await waitFor(async () => (await touch()).status.readyReplicas === 1);
    expect(await refusalsOf(lacking())).toHaveLength(1);
    expect((await kubeneeds(`why -n ${capped}`)).stdout).not.toContain("statefulset/lacking");
  });

  test.concurrent("a kept Deployment grows when it is scaled up, and does not shrink too far", async () => {
    await Promise.all([scale(resized("grown", 2), 16), scale(resized("shrunk", 2), 8)]);
    // The controller gives the old release 15 of 16, and would give it 7 of 8.
    await eventually(async () => expect(await servingOf(resized("grown", 2))).toHaveLength(15));
    expect(await servingOf(resized("shrunk", 2))).toHaveLength(9);
  });

  test.concurrent("failurePolicy: Ignore lets a waiting revision's pod through", async () => {
    await scale(ignored(), 2);
    await eventually(async () => expect(await servingOf(ignored())).toHaveLength(1));
  });

  test.concurrent("a new workload, a new template and a bare pod are refused", async () => {
    const requests = [
      deployment(quiet, "new", { needs: met }),
      deployment(quiet, "web", { needs: met, image: "app:2" }),
      pod(quiet, "bare", { needs: met }),
      pod(ns, "bare", under("met")),
    ];
    for (const each of requests) expect((await tryApply(each)).message).toContain("failed calling webhook");
  });

  test.concurrent.each([
    ["nothing is held", () => `why -n ${quiet}`],
    ["a workload waits", () => `why deployment/by-policy -n ${ns}`],
  ])("why says that the gate is down where %s", async (_name, command) => {
    const { stdout, stderr } = await kubeneeds(command());
    expect(stdout + stderr).toMatch(/gate is down/i);
  });
});

describe("when the gate is back", () => {
  beforeAll(async () => {
    // A controller that was refused for this long tries again after 20 s more.
    await untilSecondsAfter(refusedAt ?? 0, 21);
    await scaleGate(2);
  });

  test("it wakes the controllers that are backing off", async () => {
    const counts = () => Promise.all(Object.values(WAITING).map(async (build) => (await podsOf(build())).length));
    await eventually(async () => expect(await counts()).toEqual([3, 3, 3, 3]), { timeoutMs: 12_000 });
    for (const build of Object.values(WAITING)) await untilPods(build(), isHeld, 3);
  });

  test("it forgets the refusal of a pod that was made meanwhile", async () => {
    await eventually(async () => expect(await refusalsOf(lacking())).toEqual([]));
  });

  test("the rollouts that waited have kept their old pods", async () => {
    const serving = await Promise.all(STOPPING_FIRST.map((strategy) => servingOf(release(strategy, kept, 2))));
    expect(serving.map(uidsOf)).toEqual(served.map(uidsOf));
  });

  test.each([
    ["grown", 16],
    ["shrunk", 8],
  ])("a kept Deployment that was %s meanwhile serves its %i pods", async (name, count) => {
    await eventually(async () => expect(await servingOf(resized(name, 2))).toHaveLength(count));
  });

  test("a pod that passed unchecked has not started its revision", async () => {
    await scale(ignored(), 3);
    await waitFor(async () => (await podsOf(ignored())).length === 3);
    await caughtUp(ns);
    expect((await podsOf(ignored())).map(isHeld).sort()).toEqual([false, true, true]);
  });

  test("all that waited starts once its need is met", async () => {
    await apply(configMap(ns, "later"));
    await Promise.all([...Object.values(WAITING), onNode, ignored].map((build) => untilPods(build(), isReady, 3)));
    await waitFor(async () => (await get(queued())).status.succeeded);
  });
});
