import { rollsOut } from "../../api/kinds.ts";
import type { HeldPod } from "../../core/held/held-pod.ts";
import type { Waiting } from "../../core/status/needs-status.ts";
import { releaseLabels } from "../../core/workloads/released.ts";
import type { Workload, WorkloadRef } from "../../core/workloads/workload.ts";
import { stopWaiting } from "../../holds/free.ts";
import { patchHeld } from "../../holds/patches.ts";
import type { Snapshot } from "../../inspect/cluster/snapshot.ts";
import { Client, ignoring } from "../../kube/client.ts";
import { cached } from "../../util/maps.ts";

/** Frees the pods that the rollout of something held has yet to make. Each workload is written to once. */
export class Rollouts {
  private readonly freed = new Map<string, Promise<void>>();

  constructor(
    private readonly client: Client,
    private readonly snapshot: Snapshot,
    private readonly options: { dryRun?: boolean; whole: boolean },
  ) {}

  async free({ namespace, group }: HeldPod): Promise<void> {
    const objects = await this.snapshot.inNamespace(namespace);
    const top = objects.top(group.self);
    const holds = (objects.held.get(top.uid) ?? []).map(({ pod }) => pod);
    const waiting = objects.statuses.get(top.uid)?.status?.waiting;
    if (this.options.whole) await cached(this.freed, top.uid, () => this.label({ ...top, namespace }, holds, waiting));
  }

  private async label(top: Workload & WorkloadRef, holds: readonly HeldPod[], waiting?: Waiting): Promise<void> {
    const { client } = this;
    const { dryRun } = this.options;
    // An ordered StatefulSet makes its next pod only once the last is ready.
    if (rollsOut(top.kind) && (top.lacksPods || holds.some(({ way }) => way === "rollout"))) {
      const byPolicy = holds.some(({ group }) => group.heldBy.some(({ kind }) => kind === "policy"));
      await patchHeld(client, top, { metadata: { labels: releaseLabels(top, byPolicy, Date.now()) } }, { dryRun });
    }
    // With the gate down, the API server would refuse the next pods. A tenant may not write this, and waits for the gate.
    if (waiting && !dryRun) await stopWaiting(client, top).catch(ignoring(403));
  }
}
