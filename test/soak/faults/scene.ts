import assert from "node:assert/strict";
import { ref } from "../../cluster/support/objects.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { RELEASE } from "../../sandbox/names.ts";
import type { Cluster, Load } from "../load.ts";

/** Where a fault happens. Each fault checks what it promises, throws if that does not hold, and undoes itself. */
export interface Scene {
  cluster: Cluster;
  load: Load;
}

export const WATCH_SECONDS = 2;
/** The chart values under which faults run: short, so that many fit in a minute. */
export const VALUES = [`watchSeconds=${WATCH_SECONDS}`, "webhookTimeoutSeconds=4", "shutdownSeconds=1"];

export async function leaseHolder({ cluster }: Scene): Promise<string> {
  const holder = async () => {
    const { spec } = await cluster.get(ref("coordination.k8s.io/v1", "Lease", RELEASE, RELEASE));
    return (await cluster.sandbox.gates()).find(({ pod }) => pod === spec.holderIdentity)?.pod ?? null;
  };
  return waitFor(holder);
}

/** Waits until every replica is ready and in contact, one leads, and the API server gets true verdicts. */
export async function recovery({ cluster, load }: Scene): Promise<void> {
  await cluster.sandbox.gateReady();
  const healthy = async () => {
    const metrics = await cluster.metrics();
    assert.equal(metrics.sum("kubeneeds_leader"), 1, "one replica must hold the Lease");
    assert.equal(metrics.sum("kubeneeds_needs", { state: "unknown" }), 0, "no need may stay unknown");
    assert.ok(metrics.max("kubeneeds_cache_age_seconds") <= WATCH_SECONDS + 0.5, "every cache must be in contact");
  };
  await eventually(healthy, { timeoutMs: 60_000 });
  await load.enforced();
}

export async function helm({ cluster }: Scene, args: string): Promise<void> {
  const { code, stderr } = await cluster.helm(`${args} --namespace ${RELEASE}`);
  assert.equal(code, 0, stderr);
}
