import { DEPLOYMENTS, pathOf } from "../api/resource.ts";
import type { Deps } from "../engine/deps.ts";
import { Subscriptions } from "../engine/subscriptions.ts";
import { hasCode } from "../kube/client.ts";
import { getOne } from "../kube/list.ts";
import { stopsProgressDeadline } from "../policy/release-decision.ts";
import { isSuperseded } from "../policy/rollout.ts";
import type { WorkloadRef } from "../policy/workload.ts";
import { at, listAt, textAt } from "../readiness/fields.ts";
import { WorkQueue } from "../util/work-queue.ts";
import { type Caches, groupsUnder, holdAt, parseWorkloadKey, refOf, topAt, type WorkloadKey } from "./state.ts";
import { watchWorkloads } from "./watches.ts";

/**
 * Stops a Deployment's progress deadline during a hold that has a timeout of its own. The Deployment controller times a
 * rollout from the `lastUpdateTime` of its Progressing condition, so this moves that on: twice in each deadline period,
 * and once more at the release. It runs on the leader, keyed by workload.
 */
export class ProgressDeadlineController {
  private readonly queue: WorkQueue<WorkloadKey>;
  private readonly subscriptions: Subscriptions;
  /** For each Deployment whose clock is stopped, the time that its deadline was last seen to count from. */
  private readonly stoppedAt = new Map<WorkloadKey, number>();
  private stopResync = (): void => {};

  constructor(private readonly deps: Caches & Pick<Deps, "client" | "lease" | "clock" | "log">) {
    const { engine, log, clock } = deps;
    const expected = (error: unknown): boolean => hasCode(error, 409);
    this.queue = new WorkQueue({
      what: "extend a progress deadline",
      reconcile: (key) => this.reconcile(key),
      expected,
      log,
      clock,
    });
    this.subscriptions = new Subscriptions(engine, (key) => this.queue.add(key), { passive: true });
  }

  start(): void {
    this.stopResync = watchWorkloads(
      this.deps,
      (key) => parseWorkloadKey(key).kind === DEPLOYMENTS.kind && this.queue.add(key),
    );
  }

  stop(): void {
    this.stopResync();
    this.queue.stop();
    this.subscriptions.clear();
  }

  private reconcile(key: WorkloadKey): Promise<void> | void {
    const { lease, clock } = this.deps;
    const top = lease.isLeader ? topAt(this.deps, key) : undefined;
    const ref = top && refOf(parseWorkloadKey(key).namespace, top);
    const holds = [...(ref ? groupsUnder(this.deps, ref) : [])]
      .flatMap((group) => holdAt(this.deps, group) ?? [])
      .filter(
        ({ dependent, results }) =>
          !isSuperseded(dependent.chain) && results.some(({ requirement }) => requirement.timeoutMs),
      );
    this.subscriptions.set(
      key,
      holds.flatMap(({ checks }) => checks),
    );

    const now = clock.now();
    const states = holds.flatMap(({ results, pods }) =>
      pods.map(({ created }) => stopsProgressDeadline(results, created, now)),
    );
    const since = this.stoppedAt.get(key);
    if (!ref || !top?.progressDeadlineMs || states.includes("over")) return void this.stoppedAt.delete(key);
    // The pods that were just released get the whole deadline.
    if (!states.includes("stopped"))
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
    // The controller does not time a rollout that is complete, paused or past its deadline already.
    const timed = at(condition, "status") === "True" && at(condition, "reason") !== "NewReplicaSetAvailable";
    if (live?.metadata?.uid !== uid || !timed) return now;
    const from = Date.parse(textAt(condition, "lastUpdateTime"));
    if (now - from < afterMs) return from;
    const status = { conditions: [{ type: "Progressing", lastUpdateTime: new Date(now).toISOString() }] };
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, status };
    await client.patch(pathOf(DEPLOYMENTS, namespace, name, "status"), patch, "strategic");
    return now;
  }
}
