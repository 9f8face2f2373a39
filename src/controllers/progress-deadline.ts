import { DEPLOYMENTS, pathOf } from "../api/resource.ts";
import { progressDeadlineUnder } from "../core/held/release-decision.ts";
import { isSuperseded } from "../core/workloads/rollout.ts";
import type { WorkloadRef } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { isConflict } from "../kube/client.ts";
import { getOne } from "../kube/list.ts";
import { at, listAt, textAt } from "../readiness/fields.ts";
import { refOf } from "../verdicts/evaluation.ts";
import { Controller } from "./controller.ts";
import { heldSince, holdsUnder, parseWorkloadKey, topAt, type WorkloadKey } from "./state.ts";
import { watchWorkloads } from "./watches.ts";

/** The controller does not time a rollout that is complete, paused or past its deadline already. */
const UNTIMED = ["NewReplicaSetAvailable", "DeploymentPaused", "ProgressDeadlineExceeded"];

/**
 * Stops a Deployment's progress deadline during a hold that has a timeout of its own. The Deployment controller times a
 * rollout from the `lastUpdateTime` of its Progressing condition, so this moves that on: twice in each deadline period,
 * and once more at the release. It runs on the leader, keyed by workload.
 */
export class ProgressDeadlineController extends Controller {
  /** For each Deployment whose clock is stopped, the time that its deadline was last seen to count from. */
  private readonly stoppedAt = new Map<WorkloadKey, number>();

  constructor(deps: Deps) {
    super(deps, { what: "extend a progress deadline", watch: watchWorkloads, passive: true, expected: isConflict });
  }

  protected override enqueue(key: WorkloadKey): void {
    if (parseWorkloadKey(key).kind === DEPLOYMENTS.kind) this.queue.add(key);
  }

  protected reconcile(key: WorkloadKey): Promise<void> | void {
    const { lease, clock } = this.deps;
    const top = lease.isLeader ? topAt(this.deps, key) : undefined;
    const ref = top && refOf(parseWorkloadKey(key).namespace, top);
    const holds = (ref ? holdsUnder(this.deps, ref) : []).filter(
      ({ dependent, results }) =>
        !isSuperseded(dependent.chain) && results.some(({ requirement }) => requirement.timeoutMs),
    );
    this.subscriptions.set(
      key,
      holds.flatMap(({ checks }) => checks),
    );

    const now = clock.now();
    const states = holds.flatMap((hold) =>
      hold.pods.map((pod) => progressDeadlineUnder(hold.results, heldSince(this.deps, hold, pod), now)),
    );
    const since = this.stoppedAt.get(key);
    if (!ref || !top?.progressDeadlineMs || states.includes("over")) return void this.stoppedAt.delete(key);
    // The pods that were just released get the whole deadline.
    if (!states.includes("paused"))
      return since === undefined ? undefined : this.restart(ref, 0).then(() => void this.stoppedAt.delete(key));

    const every = top.progressDeadlineMs / 2;
    if (since !== undefined && now < since + every) return this.queue.addAfter(key, since + every - now);
    return this.restart(ref, every).then((from) => {
      this.stoppedAt.set(key, from);
      this.queue.addAfter(key, from + every - clock.now());
    });
  }

  /** Restarts the deadline if it has run for `afterMs`. Gives the time that it now counts from. */
  private async restart({ namespace, name, uid }: WorkloadRef, afterMs: number): Promise<number> {
    const { client, clock } = this.deps;
    const live = await getOne(client, { resource: DEPLOYMENTS, namespace, name });
    const condition = listAt(live?.status, "conditions").find((each) => at(each, "type") === "Progressing");
    const now = clock.now();
    const timed = condition !== undefined && !UNTIMED.includes(textAt(condition, "reason"));
    if (live?.metadata?.uid !== uid || !timed) return now;
    const from = Date.parse(textAt(condition, "lastUpdateTime"));
    if (now - from < afterMs) return from;
    const status = { conditions: [{ type: "Progressing", lastUpdateTime: new Date(now).toISOString() }] };
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, status };
    await client.patch(pathOf(DEPLOYMENTS, namespace, name, "status"), patch, "strategic");
    return now;
  }
}
