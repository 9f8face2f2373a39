import assert from "node:assert/strict";
import { untilPoliciesReadStatuses } from "../../cluster/support/admission-policies.ts";
import { configMap, pod } from "../../cluster/support/builders.ts";
import { isHeld, unique } from "../../cluster/support/cluster.ts";
import { eventually } from "../../sandbox/eventually.ts";
import { LAG_MS } from "../model.ts";
import { type Scene, WATCH_SECONDS } from "./scene.ts";
import { witness } from "./witness.ts";

/** The stated bound on noticing a silent connection. */
const SILENCE_MS = (WATCH_SECONDS + 3) * 1000;

/** A need is met and cached before `outage`, which deletes it. Afterwards the gate must know. */
async function missNoDeletion(scene: Scene, outage: (remove: () => Promise<void>) => Promise<void>): Promise<void> {
  const { cluster, load } = scene;
  const doomed = await cluster.apply(configMap(load.namespace, unique("doomed")));
  const need = await witness(scene, `configmap/${doomed.metadata.name}`);
  await need.becomes("ready");
  await outage(() => eventually(() => cluster.remove(doomed)));
  await need.becomes("missing");
  await need.dismiss();
}

/** The deletion happens while the gate is cut off, and is in no history by the time it is back. */
export async function restartApiServer(scene: Scene): Promise<void> {
  const { sandbox } = scene.cluster;
  await missNoDeletion(scene, async (remove) => {
    await sandbox.setFault({ type: "status", code: 503, path: "/configmaps" });
    try {
      await remove();
      await sandbox.stop("kube-apiserver");
      await sandbox.compactEtcd();
    } finally {
      await sandbox.setFault();
      await sandbox.start("kube-apiserver");
    }
  });
  // Until then the API server has no last verdict, so the next fault must not take the gate down.
  await untilPoliciesReadStatuses(scene.cluster);
}

export function restartEtcd(scene: Scene): Promise<void> {
  const { sandbox } = scene.cluster;
  return missNoDeletion(scene, async (remove) => {
    await sandbox.restart("etcd");
    await remove();
    await sandbox.compactEtcd();
  });
}

/** Waits until no replica calls any need ready, and checks that a new pod is held with that reason. */
async function untilUnknown({ cluster, load }: Scene, timeoutMs: number): Promise<void> {
  const unknown = async () => {
    const metrics = await cluster.metrics();
    assert.equal(metrics.sum("kubeneeds_needs", { state: "ready" }), 0, `a need is ready after ${timeoutMs} ms`);
  };
  await eventually(unknown, { timeoutMs });
  const probe = pod(load.namespace, "probe", { needs: "configmap/always" });
  const { body, warnings } = await cluster.tryCreate(probe, { dryRun: true });
  assert.ok(isHeld(body), "a pod was let through on a guess");
  assert.match(warnings.join(), /configmap\/always: unknown \((no contact with|the API server did not answer)/);
}

export function silence(scene: Scene): Promise<void> {
  const { cluster, load } = scene;
  return missNoDeletion(scene, async (remove) => {
    try {
      await cluster.sandbox.setFault({ type: "silence" });
      load.expectDeafUntil(Date.now() + SILENCE_MS + LAG_MS);
      await remove();
      await untilUnknown(scene, SILENCE_MS + LAG_MS);
    } finally {
      await cluster.sandbox.setFault();
    }
  });
}

export function refuseWith(scene: Scene, code: 429 | 500): Promise<void> {
  const { cluster, load } = scene;
  return missNoDeletion(scene, async (remove) => {
    const began = Date.now();
    let hits: number;
    try {
      await cluster.sandbox.setFault({ type: "status", code, retryAfterSeconds: code === 429 ? 1 : undefined });
      await remove();
      await untilUnknown(scene, SILENCE_MS);
      await load.traffic(10);
    } finally {
      hits = await cluster.sandbox.setFault();
    }
    // Two replicas have some 40 watches between them. Retrying without a pause would make thousands of requests.
    const perSecond = (hits * 1000) / (Date.now() - began);
    assert.ok(hits > 0 && perSecond < 250, `the gate sent ${Math.round(perSecond)} requests a second`);
  });
}
