import assert from "node:assert/strict";
import { deployment, pod } from "../../cluster/support/builders.ts";
import { isHeld, unique } from "../../cluster/support/cluster.ts";
import { ref } from "../../cluster/support/objects.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import type { Scene } from "./scene.ts";

/** A workload without pods, whose NeedsStatus shows what the gate makes of one need. */
export async function witness({ cluster, load: { namespace } }: Scene, needs: string) {
  const name = unique("witness");
  const workload = await cluster.apply(deployment(namespace, name, { needs, replicas: 0 }));
  const status = ref("kubeneeds.io/v1alpha1", "NeedsStatus", namespace, `deployment-${name}`);

  async function becomes(state: string, reason = /./): Promise<void> {
    const check = async () => {
      const [need] = (await cluster.get(status)).status.needs;
      assert.equal(need.state, state, `${needs} is ${need.state} (${need.reason}), not ${state}`);
      assert.match(need.reason, reason);
    };
    await eventually(check, { timeoutMs: 60_000 });
  }

  /** A new pod must be held now, and go once `mend` has run. */
  async function holdsUntil(mend: () => unknown): Promise<void> {
    const object = pod(namespace, name, { needs, podSpec: { schedulerName: "none" } });
    // The status is the Lease holder's word. The other replica polls and reconnects on a clock of its own.
    const holds = async () => {
      if (isHeld(await cluster.create(object))) return true;
      await cluster.remove(object);
      return false;
    };
    await waitFor(holds, { timeoutMs: 6000 });
    await mend();
    await becomes("ready");
    await waitFor(async () => !isHeld(await cluster.get(object)));
    await cluster.remove(object);
  }

  return { becomes, holdsUntil, dismiss: () => cluster.remove(workload) };
}
