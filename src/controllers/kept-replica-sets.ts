import { LRUCache } from "lru-cache";
import { KEPT } from "../api/keys.ts";
import { DESIRED_REPLICAS } from "../core/workloads/rollout.ts";
import type { Workload, WorkloadRef } from "../core/workloads/workload.ts";
import { patchStatus } from "../holds/patches.ts";
import type { Deps } from "../informers/deps.ts";
import { refOf } from "../verdicts/evaluation.ts";
import { oldReplicaSets } from "../verdicts/kept-rollout.ts";

/** If the API server cannot reach the gate, a second scale changes nothing, and must not be asked for in a loop. */
const SCALE_AGAIN_MS = 10_000;

/** Brings the updates of a kept Deployment's ReplicaSets to the gate, where admission/old-pods.ts corrects them. */
export class KeptReplicaSets {
  /** When each Deployment's controller was last asked to scale again, by uid. */
  private readonly askedAt = new LRUCache<string, number>({ max: 5000 });

  constructor(private readonly deps: Deps) {}

  hasLabelled({ namespace }: WorkloadRef, top: Workload): boolean {
    return this.deps.workloads.childrenOf(namespace, top).some(({ labels }) => labels?.[KEPT]);
  }

  async label({ namespace }: WorkloadRef, top: Workload, kept: boolean): Promise<void> {
    for (const set of this.deps.workloads.childrenOf(namespace, top)) {
      const wanted = kept && isActive(set);
      if (wanted !== (set.labels?.[KEPT] !== undefined))
        await this.patch(namespace, set, { labels: { [KEPT]: wanted ? "true" : null } });
    }
  }

  /**
   * The old release may be short of pods that went to the waiting one, as after a scale while the gate was down. The gate
   * may not scale a ReplicaSet, but the controller does so again if it finds that one was last scaled for another number.
   * Gives how long to wait before asking again, if that is needed.
   */
  async scaleAgain(ref: WorkloadRef, top: Workload): Promise<number | undefined> {
    const { workloads, revisions, clock } = this.deps;
    const [old, another] = oldReplicaSets(this.deps, ref, top);
    if (!old?.running || !old.rollout?.short || another || top.rollout?.recreates) return undefined;
    const others = workloads.childrenOf(ref.namespace, top).filter((set) => set !== old && isActive(set));
    if (others.some(({ uid, running }) => running || revisions.revision(ref, uid).started)) return undefined;

    const wait = (this.askedAt.get(ref.uid) ?? -Infinity) + SCALE_AGAIN_MS - clock.now();
    if (wait > 0) return wait;
    this.askedAt.set(ref.uid, clock.now());
    for (const set of [old, ...others])
      await this.patch(ref.namespace, set, { annotations: { [DESIRED_REPLICAS]: "0" } });
    return undefined;
  }

  /**
   * Under Recreate the controller cannot scale two ReplicaSets, as it has if the strategy was changed during the hold.
   * It would try for ever, and never go on with the rollout. So this marks them as scaled.
   */
  async skipScale({ namespace }: WorkloadRef, top: Workload): Promise<void> {
    const { recreates, desired } = top.rollout ?? {};
    const sets = this.deps.workloads.childrenOf(namespace, top).filter(isActive);
    if (!recreates || sets.length < 2) return;
    for (const set of sets.filter(({ rollout }) => rollout?.desired !== desired))
      await this.patch(namespace, set, { annotations: { [DESIRED_REPLICAS]: `${desired}` } });
  }

  private patch(namespace: string, set: Workload, metadata: object): Promise<void> {
    return patchStatus(this.deps.client, refOf(namespace, set), { metadata });
  }
}

function isActive({ rollout }: Workload): boolean {
  return rollout?.active === true;
}
