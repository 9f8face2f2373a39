import assert from "node:assert/strict";
import { deployment } from "../../cluster/support/builders.ts";
import { isReady, unique } from "../../cluster/support/cluster.ts";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { CHART, RELEASE } from "../../sandbox/names.ts";
import { helm, leaseHolder, type Scene } from "./scene.ts";

const GATE = ref("apps/v1", "Deployment", RELEASE, RELEASE);

/** `change` must replace every replica, and leave a running workload that has needs as it is. */
async function rollOut({ cluster }: Scene, namespace: string, ...changes: (() => Promise<unknown>)[]): Promise<void> {
  const workload = await cluster.apply(deployment(namespace, unique("bystander"), { needs: "configmap/always" }));
  const state = async () => [
    (await cluster.untilPods(workload, isReady)).map(({ metadata }) => metadata.uid),
    (await cluster.get(workload)).metadata.generation,
  ];
  const before = await state();
  for (const change of changes) {
    const old = (await cluster.sandbox.gates()).map(({ pod }) => pod);
    await change();
    await cluster.sandbox.gateReady();
    assert.ok(!(await cluster.sandbox.gates()).some(({ pod }) => old.includes(pod)), "the gate did not roll");
  }
  assert.deepEqual(await state(), before, "a workload rolled");
  await cluster.remove(workload);
}

export function rollingRestart(scene: Scene): Promise<void> {
  const restart = () => scene.cluster.kubectl(`rollout restart deployment/${RELEASE} -n ${RELEASE}`);
  return rollOut(scene, scene.load.namespace, restart);
}

export function upgradeAndRollBack(scene: Scene): Promise<void> {
  return rollOut(
    scene,
    scene.load.namespace,
    () => helm(scene, `upgrade ${RELEASE} ${CHART} --reuse-values --set podAnnotations.upgrade=${unique("at")}`),
    () => helm(scene, `rollback ${RELEASE}`),
  );
}

/** Kills these replicas' processes, which the sandbox then restarts in place. */
export async function crash({ cluster: { sandbox } }: Scene, chosen: (pod: string) => boolean): Promise<void> {
  const victims = (await sandbox.gates()).filter(({ pod }) => chosen(pod));
  assert.ok(victims.length > 0);
  for (const { pid } of victims) process.kill(pid, "SIGKILL");
  await waitFor(async () => !(await sandbox.gates()).some((gate) => victims.some(({ pid }) => pid === gate.pid)));
}

export async function crashFollower(scene: Scene): Promise<void> {
  const leader = await leaseHolder(scene);
  await crash(scene, (pod) => pod !== leader);
}

/** As when its node is lost: the pod does not come back, so the Lease has to expire. */
export async function loseLeader(scene: Scene): Promise<void> {
  const { cluster, load } = scene;
  const leader = await leaseHolder(scene);
  const { pid } = (await cluster.sandbox.gates()).find(({ pod }) => pod === leader)!;
  // Stopped first, so that it can neither hand the Lease back nor be restarted under its old name.
  process.kill(pid, "SIGSTOP");
  try {
    await cluster.remove(ref("v1", "Pod", RELEASE, leader));
  } finally {
    process.kill(pid, "SIGKILL");
  }
  const { releases } = load.counts;
  await waitFor(async () => (await leaseHolder(scene)) !== leader);
  assert.ok(load.counts.releases > releases, "releases did not go on while nobody held the Lease");
}

/** A revision that has started gets its pods meanwhile, with no check. */
export async function scaleToZero({ cluster, load }: Scene): Promise<void> {
  const running = await cluster.apply(deployment(load.namespace, unique("running"), { needs: "configmap/always" }));
  const [old] = await cluster.untilPods(running, isReady);
  const scale = async (replicas: number) =>
    cluster.api.patch(`${await cluster.pathOf(GATE)}/scale`, { spec: { replicas } });
  const { spec } = await cluster.get(GATE);
  await scale(0);
  try {
    await cluster.sandbox.gateReady();
    await cluster.remove(old);
    const isReplacement = (pod: Json) => isReady(pod) && pod.metadata.uid !== old.metadata.uid;
    await Promise.all([load.traffic(10), cluster.untilPods(running, isReplacement)]);
    await cluster.remove(running);
  } finally {
    await scale(spec.replicas);
  }
}
