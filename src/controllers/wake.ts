import { RETRIED } from "../api/keys.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { isAhead } from "../core/status/needs-status.ts";
import type { Workload, WorkloadRef } from "../core/workloads/workload.ts";
import type { Condition } from "../holds/holdable.ts";
import { patchStatus, setCondition } from "../holds/patches.ts";
import type { Deps } from "../informers/deps.ts";
import { allDone } from "../util/timing.ts";
import { type Evaluation, refOf } from "../verdicts/evaluation.ts";
import { Controller } from "./controller.ts";
import { missingUnder, parseWorkloadKey, topAt, type WorkloadKey } from "./state.ts";
import { watchWorkloads } from "./watches.ts";
import { PRIORITY, WriteLimiter } from "./write-limiter.ts";

/** After a replica takes the lead, the controllers that lack pods are taken to be backing off from its absence. */
const RETURN_MS = 30_000;
const FIRST_REPEAT_MS = 1000;
const LAST_REPEAT_MS = 8000;
/** The API server may learn of a change a moment after the controller that is woken for it, so each wake is repeated. */
const TIMES = { condition: 2, retry: 5 };
const GOES_ON: Condition = { status: "True", reason: "Released", message: "No need keeps its rollout" };

interface Wake {
  /** Names what it is for. A wake with another id starts its repeats afresh. */
  id: string;
  times: number;
  write(): Promise<void>;
}

/**
 * A controller whose request was refused backs off for up to 16 minutes, but looks again whenever its workload's status
 * changes. So this writes a condition there: that a rollout is kept or goes on, or that a pod is worth another try. It
 * runs on the leader, keyed by workload.
 */
export class WakeController extends Controller {
  private readonly sent = new Map<WorkloadKey, Map<string, { count: number; at: number }>>();
  /** The workloads whose rollout was kept, until they have been told that it goes on. */
  private readonly wasKept = new Set<WorkloadKey>();
  private ledSince = 0;

  constructor(
    deps: Deps,
    private readonly writes: WriteLimiter,
  ) {
    super(deps, { what: "wake a workload's controller", watch: watchWorkloads, maxBackoffMs: 30_000 });
    deps.lease.onAcquire(() => (this.ledSince = deps.clock.now()));
  }

  override start(): void {
    this.ledSince = this.deps.clock.now();
    super.start();
  }

  protected reconcile(key: WorkloadKey): Promise<void> | void {
    const { lease, clock } = this.deps;
    const top = lease.isLeader ? topAt(this.deps, key) : undefined;
    const ref = top && refOf(parseWorkloadKey(key).namespace, top);
    const missing = ref ? this.backingOff(ref, top) : [];
    this.subscriptions.set(
      key,
      missing.flatMap(({ checks }) => checks),
    );
    const wakes = ref ? [...this.conditionOf(key, ref, top), ...missing.flatMap((pod) => this.retryOf(pod))] : [];

    if (!ref) this.wasKept.delete(key);
    if (wakes.length === 0) return void this.sent.delete(key);

    const was = this.sent.get(key);
    const sent = new Map(wakes.map(({ id }) => [id, was?.get(id) ?? { count: 0, at: -Infinity }]));
    this.sent.set(key, sent);
    return allDone(
      wakes.map(async ({ id, times, write }) => {
        const { count = 0, at = -Infinity } = sent.get(id) ?? {};
        if (count >= times) return;
        const wait = at + Math.min(FIRST_REPEAT_MS * 2 ** (count - 1), LAST_REPEAT_MS) - clock.now();
        if (wait > 0) return this.queue.addAfter(key, wait);
        await this.writes.run(PRIORITY.urgent, write);
        sent.set(id, { count: count + 1, at: clock.now() });
        this.queue.add(key);
      }),
    );
  }

  private conditionOf(key: WorkloadKey, ref: WorkloadRef, top: Workload): Wake[] {
    const { client, statuses, clock } = this.deps;
    const kept = statuses.of(ref)?.status?.keptRollout;
    // The StatefulSet controller drops the condition whenever it writes its own status.
    const { needsMet, complete } = top.rollout ?? {};
    const wake = (id: string, condition: Condition, again: boolean): Wake[] => [
      { id, times: again ? Infinity : TIMES.condition, write: () => setCondition(client, ref, condition) },
    ];
    if (isAhead(kept, top, clock.now())) return [];
    if (kept && !kept.timedOut) {
      const { reason = "Held", message, ordinals, leavingNodes } = kept;
      this.wasKept.add(key);
      const id = JSON.stringify([reason, message, ordinals, leavingNodes]);
      return wake(id, { status: "False", reason, message }, needsMet !== "False");
    }
    const told = (this.sent.get(key)?.get(GOES_ON.reason)?.count ?? 0) >= TIMES.condition;
    if (needsMet === "False") this.wasKept.add(key);
    else if (told && complete && needsMet) this.wasKept.delete(key);
    return this.wasKept.has(key)
      ? wake(GOES_ON.reason, GOES_ON, complete ? needsMet !== "True" : needsMet === "False")
      : [];
  }

  /** The pods that a controller lacks because they were refused, by the gate or in its absence. */
  private backingOff(ref: WorkloadRef, top: Workload): Evaluation[] {
    const { revisions, clock } = this.deps;
    const returned = clock.now() < this.ledSince + RETURN_MS;
    if (!returned && revisions.read(ref).keys("refused").length === 0) return [];
    return missingUnder(this.deps, ref, top).filter(({ dependent }) => {
      const { refused } = revisions.revision(ref, dependent.revision);
      return refused || (returned && (dependent.chain[1]?.created ?? Infinity) < this.ledSince);
    });
  }

  private retryOf({ dependent: { namespace, chain, revision }, owner, results }: Evaluation): Wake[] {
    const { client, revisions, clock } = this.deps;
    if (!chain[1] || results.some(isBlocked)) return [];
    const subject = refOf(namespace, chain[1]);
    const write = (): Promise<void> => {
      const at = new Date(clock.now()).toISOString();
      const condition = { type: RETRIED, status: "True", reason: "NoLongerRefused", lastTransitionTime: at };
      const message = `kubeneeds asked the controller to try its pods again at ${at}`;
      return patchStatus(client, subject, { metadata: {}, status: { conditions: [{ ...condition, message }] } });
    };
    return [{ id: `${subject.uid} ${revisions.revision(owner, revision).refused}`, times: TIMES.retry, write }];
  }
}
