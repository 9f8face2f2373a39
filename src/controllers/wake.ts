import { RETRIED } from "../api/keys.ts";
import { anyCold } from "../core/binding/binding-result.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { isAhead } from "../core/status/needs-status.ts";
import { keptRolloutIn } from "../core/status/old-pods.ts";
import type { Workload, WorkloadRef } from "../core/workloads/workload.ts";
import type { Condition } from "../holds/holdable.ts";
import { patchStatus, setCondition } from "../holds/patches.ts";
import type { Deps } from "../informers/deps.ts";
import { allDone } from "../util/timing.ts";
import { evaluateDependent, type Evaluation, refOf } from "../verdicts/evaluation.ts";
import { Controller } from "./controller.ts";
import { missingPodsOf, parseWorkloadKey, topAt, type WorkloadKey } from "./state.ts";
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
  /** The workloads whose controllers have lacked pods ever since those pods had an unmet need. */
  private readonly wasUnmet = new Set<WorkloadKey>();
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
    const missing = ref ? missingPodsOf(this.deps, ref, top).map((pod) => evaluateDependent(this.deps, pod, ref)) : [];
    if (missing.length === 0) this.wasUnmet.delete(key);
    this.subscriptions.set(
      key,
      missing.flatMap(({ checks }) => checks),
    );
    const wakes = ref ? [...this.conditionOf(key, ref, top), ...missing.flatMap((pod) => this.retryOf(key, pod))] : [];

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
    const status = statuses.of(ref);
    // The StatefulSet controller drops the condition whenever it writes its own status.
    const { needsMet, complete } = top.rollout ?? {};
    const wake = (id: string, condition: Condition, again: boolean): Wake[] => [
      { id, times: again ? Infinity : TIMES.condition, write: () => setCondition(client, ref, condition) },
    ];
    if (isAhead(status?.status?.keptRollout, top, clock.now())) return [];
    const kept = keptRolloutIn(status);
    if (kept) {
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

  /**
   * Wakes a controller whose pod was refused: by the gate, in its absence, or perhaps by the very webhook that the pod
   * needs, which the API server may have called before the gate.
   */
  private retryOf(key: WorkloadKey, { dependent: { namespace, chain, revision }, owner, results }: Evaluation): Wake[] {
    const { client, revisions, clock } = this.deps;
    const blocked = results.filter(isBlocked);
    if (blocked.length > 0 && !anyCold(results)) this.wasUnmet.add(key);
    if (!chain[1] || blocked.some(({ action }) => action === "refuse")) return [];
    const { refused } = revisions.revision(owner, revision);
    const nowMet = blocked.length === 0 && this.wasUnmet.has(key);
    const returned = clock.now() < this.ledSince + RETURN_MS && (chain[1].created ?? Infinity) < this.ledSince;
    if (!refused && !nowMet && !returned) return [];
    const subject = refOf(namespace, chain[1]);
    const write = (): Promise<void> => {
      const at = new Date(clock.now()).toISOString();
      const condition = { type: RETRIED, status: "True", reason: "NoLongerRefused", lastTransitionTime: at };
      const message = `kubeneeds asked the controller to try its pods again at ${at}`;
      return patchStatus(client, subject, { metadata: {}, status: { conditions: [{ ...condition, message }] } });
    };
    return [{ id: `${subject.uid} ${refused} ${nowMet}`, times: TIMES.retry, write }];
  }
}
