import { rollsOut } from "../api/kinds.ts";
import { anyCold } from "../core/binding/binding-result.ts";
import { isAhead, type KeptRollout, type NeedsStatus } from "../core/status/needs-status.ts";
import { keepsOldPods } from "../core/status/old-pods.ts";
import type { Workload, WorkloadRef } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { isConflict } from "../kube/client.ts";
import { evaluateDependent, refOf } from "../verdicts/evaluation.ts";
import { hasOldPods, keepingOf } from "../verdicts/kept-rollout.ts";
import { decisionsChange, isSameDecision } from "../verdicts/waiting.ts";
import { Controller } from "./controller.ts";
import { KeptReplicaSets } from "./kept-replica-sets.ts";
import { parseWorkloadKey, topAt, type WorkloadKey } from "./state.ts";
import { watchWorkloads } from "./watches.ts";

/**
 * Keeps each rollout's old pods for as long as their replacements would wait. Admission does that for an update that it
 * reviews. This does it for a need that goes away in mid-rollout, and keeps the record true to the workload. The release
 * controller ends the hold, as it does any other. It runs on the leader, keyed by workload.
 */
export class RolloutController extends Controller {
  private readonly replicaSets: KeptReplicaSets;

  constructor(deps: Deps) {
    super(deps, { what: "keep a rollout's old pods", watch: watchWorkloads, expected: isConflict });
    this.replicaSets = new KeptReplicaSets(deps);
  }

  protected override enqueue(key: WorkloadKey): void {
    if (rollsOut(parseWorkloadKey(key).kind)) this.queue.add(key);
  }

  protected reconcile(key: WorkloadKey): Promise<void> | void {
    const { lease, statuses, clock } = this.deps;
    const top = lease.isLeader ? topAt(this.deps, key) : undefined;
    if (!top) return this.subscriptions.set(key, []);
    const ref = refOf(parseWorkloadKey(key).namespace, top);
    const status = statuses.of(ref);
    const stored = status?.status?.keptRollout;
    if (isAhead(stored, top, clock.now())) return this.queue.addAfter(key, 1000);
    const outdated = hasOldPods(this.deps, ref, top);
    if (outdated === undefined) return;
    // After a timeout the record must outlast the old pods, since the new pods' timeouts count from it.
    const goesOn = outdated || (stored?.timedOut && stored.template === top.digest && !top.rollout?.complete);
    if (goesOn && !top.deleting && !this.deps.disarmed()) return this.keep(key, ref, top, status);
    this.subscriptions.set(key, []);
    if (stored || this.replicaSets.hasLabelled(ref, top)) return this.store(ref, top, status, undefined);
  }

  private async keep(
    key: WorkloadKey,
    ref: WorkloadRef,
    top: Workload,
    status: NeedsStatus | undefined,
  ): Promise<void> {
    const { workloads } = this.deps;
    const { checks, results, kept } = await keepingOf(this.deps, ref, top, (pod) =>
      evaluateDependent(this.deps, pod, ref),
    );
    this.subscriptions.set(key, checks);
    if (anyCold(results)) return;
    const stored = status?.status?.keptRollout;
    // The release controller ends a hold whose needs are met, provided that it judges the same pod as was judged here.
    const samePod =
      stored?.template === top.digest && stored?.revision === workloads.madeRevision(ref.namespace, top).name;
    const isDue = !kept && stored && samePod && !stored.timedOut && !stored.node;
    if (!isDue) await this.store(ref, top, status, kept);
    await this.replicaSets.skipScale(ref, top);
    const wait = keepsOldPods(kept) ? await this.replicaSets.scaleAgain(ref, top) : undefined;
    if (wait) this.queue.addAfter(key, wait);
  }

  private async store(
    ref: WorkloadRef,
    top: Workload,
    status: NeedsStatus | undefined,
    kept: KeptRollout | undefined,
  ): Promise<void> {
    const { revisions } = this.deps;
    if (!isSameDecision(status?.status?.keptRollout, kept)) {
      const { resourceVersion } = status?.metadata ?? {};
      await revisions.save(ref, { ...decisionsChange(status, { keptRollout: kept ?? null }), resourceVersion });
    }
    await this.replicaSets.label(ref, top, keepsOldPods(kept));
  }
}
