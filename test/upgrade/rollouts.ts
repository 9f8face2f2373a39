// Rollouts that wait while the gate is upgraded, and one that begins afterwards.
import assert from "node:assert/strict";
import { job, workload, type WorkloadKind } from "../cluster/support/builders.ts";
import { isHeld, isReady } from "../cluster/support/cluster.ts";
import { catchUp } from "../model/cluster/gate.ts";
import type { Json } from "../sandbox/api.ts";
import { eventually, waitFor } from "../sandbox/eventually.ts";
import type { Cluster } from "./scene.ts";

const REPLICAS = 4;

/** Has the installed release start four workloads, and hold the next revision of three. */
export async function beginRollouts(cluster: Cluster) {
  const namespace = await cluster.namespace({ name: "rollouts" });
  const release =
    (kind: WorkloadKind, name: string, spec = {}) =>
    (version: number) => {
      const needs = version === 1 ? "job/migrate" : "job/migrate-2";
      return workload(kind, namespace, name, { needs, image: `app:${version}`, replicas: REPLICAS, spec });
    };
  const web = release("Deployment", "web");
  const waiting = [web, release("StatefulSet", "db"), release("DaemonSet", "agent")];
  const later = release("Deployment", "later", { strategy: { type: "Recreate" } });
  const all = [...waiting, later];

  const untilRolledOut = (each: typeof web, version: number) => {
    const done = (pod: Json) => isReady(pod) && pod.spec.containers[0].image === `app:${version}`;
    return cluster.untilPods(each(version), done, each(version).spec.replicas ?? 2);
  };
  const serving = async (each: typeof web) => (await cluster.podsOf(each(1))).filter(isReady);
  const counts = async () => (await Promise.all(all.map(serving))).map(({ length }) => length);
  const allServing = async () => (await Promise.all(all.map(serving))).flat();
  const untilWaiting = (each: typeof web) =>
    waitFor(async () => {
      const { conditions = [] } = (await cluster.get(each(2))).status;
      return conditions.some(({ type, status }: Json) => type === "kubeneeds.io/NeedsMet" && status === "False");
    });

  const migrate = await cluster.apply(job(namespace, "migrate"));
  await cluster.apply(...all.map((each) => each(1)));
  for (const each of all) await untilRolledOut(each, 1);
  await catchUp(cluster, "default");
  await cluster.apply(...waiting.map((each) => each(2)));
  // Earlier releases let each controller stop one old pod.
  await eventually(async () => assert.deepEqual(await counts(), [3, 3, 1, 4]));
  for (const each of waiting) await waitFor(async () => (await cluster.podsOf(each(2))).some(isHeld));
  const before = (await allServing()).map(({ metadata }) => metadata.uid);

  return async function finish(): Promise<void> {
    await cluster.apply(later(2));
    for (const each of all) await untilWaiting(each);
    // The Deployment gets back the old pod that it lost. The other controllers make pods from the new template only.
    await eventually(async () => assert.deepEqual(await counts(), [4, 3, 1, 4]));
    await catchUp(cluster, "default");
    const now = await allServing();
    assert.deepEqual(
      before.filter((uid) => !now.some(({ metadata }) => metadata.uid === uid)),
      [],
      "an old pod was stopped",
    );
    const images = now.map(({ spec }) => spec.containers[0].image);
    assert.deepEqual(new Set(images), new Set(["app:1"]), "a rollout went on");

    // The first revision started before the upgrade, and needs neither the next release's Job nor its own again.
    await cluster.remove(migrate);
    await waitFor(async () => !(await cluster.find(migrate)));
    const failed = await cluster.apply(job(namespace, "migrate", { state: "failed" }));
    await waitFor(async () => (await cluster.get(failed)).status.failed);
    for (const each of [web, later]) {
      const old = await serving(each);
      await cluster.remove(old[0]);
      await eventually(async () =>
        assert.equal((await serving(each)).length, old.length, "an old pod was not replaced"),
      );
    }

    await cluster.apply(job(namespace, "migrate-2"));
    for (const each of all) await untilRolledOut(each, 2);
  };
}
