import { isDeepStrictEqual } from "node:util";
import { pathOf, STATUSES } from "../api/resource.ts";
import { anyCold } from "../core/binding/binding-result.ts";
import {
  ARRIVAL_MS,
  emptyReport,
  isAhead,
  type NeedsStatus,
  ownerOf,
  type Report,
  type Waiting,
} from "../core/status/needs-status.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { topOf, type WorkloadRef } from "../core/workloads/workload.ts";
import { recordEvent } from "../holds/events.ts";
import type { Deps } from "../informers/deps.ts";
import { isConflict } from "../kube/client.ts";
import { refOf } from "../verdicts/evaluation.ts";
import { decisionsChange, isSameDecision, waitingOf } from "../verdicts/waiting.ts";
import { Controller } from "./controller.ts";
import { reportOf, resultsOf } from "./report.ts";
import { RootCauses } from "./root-causes.ts";
import {
  decideHold,
  evaluationsOf,
  parseWorkloadKey,
  stateAt,
  topAt,
  type WorkloadKey,
  type WorkloadState,
} from "./state.ts";
import { watchWorkloads } from "./watches.ts";
import { type Announced, eventsFor } from "./workload-events.ts";
import { PRIORITY, type WriteLimiter } from "./write-limiter.ts";

/** Changes within this long are reported as one; a workload's status is written at most once in `SPACING_MS`. */
const GATHER_MS = 50;
const SPACING_MS = 1000;

const ORPHANED = "its workload, which was orphaned";

type Plan = ReturnType<typeof eventsFor> & {
  ref: WorkloadRef;
  report?: Report;
  waiting?: Waiting | null;
  urgent: boolean;
};

/** Keeps each workload's NeedsStatus and Events in step with its needs. It runs on the leader, keyed by workload. */
export class StatusController extends Controller {
  private readonly rootCauses: RootCauses;
  private readonly written = new Map<WorkloadKey, { uid: string; at: number; announced: Announced }>();

  constructor(
    deps: Deps,
    private readonly writes: WriteLimiter,
  ) {
    super(deps, {
      what: "write a status or Event",
      watch: watchWorkloads,
      passive: true,
      expected: isConflict,
      maxBackoffMs: 30_000,
    });
    this.rootCauses = new RootCauses(deps, (key) => this.enqueue(key));
    // Another leader has written since.
    deps.lease.onAcquire(() => this.written.clear());
  }

  override stop(): void {
    super.stop();
    this.rootCauses.stop();
  }

  override enqueue(key: WorkloadKey): void {
    if (this.deps.lease.isLeader) this.queue.addAfter(key, GATHER_MS);
    else this.read(key);
  }

  protected async reconcile(key: WorkloadKey): Promise<void> {
    const { client, statuses, revisions, clock } = this.deps;
    const state = this.read(key);
    if (!state) return this.retire(key);
    const first = this.plan(key, state);
    if (!first) return;
    if (!first.report && first.waiting === undefined && first.events.length === 0 && !revisions.unsaved(first.ref))
      return;
    const early = (this.written.get(key)?.at ?? 0) + SPACING_MS - clock.now();
    if (early > 0) return this.queue.addAfter(key, early);

    await this.writes.run(first.urgent ? PRIORITY.urgent : PRIORITY.routine, async () => {
      const current = this.read(key);
      const plan = current && this.plan(key, current);
      if (!plan) return;
      const { ref, report, waiting, events, announced } = plan;
      const written = { uid: ref.uid, at: clock.now(), announced: this.announcedOf(key, ref) };
      this.written.set(key, written);
      const { status, labels } = decisionsChange(statuses.of(ref), { waiting });
      const fields = Object.fromEntries(Object.entries(report ?? {}).map(([field, value]) => [field, value ?? null]));
      await revisions.save(
        ref,
        report || waiting !== undefined ? { status: { ...fields, ...status }, labels } : undefined,
      );
      for (const event of events) await recordEvent(client, ref, event);
      written.announced = announced;
    });
  }

  /** Undefined if the workload is gone, or this replica does not lead. */
  private read(key: WorkloadKey): WorkloadState | undefined {
    const state = this.deps.lease.isLeader ? stateAt(this.deps, key) : undefined;
    this.subscriptions.set(
      key,
      state ? [...evaluationsOf(state), state.unstarted].flatMap((each) => each?.checks ?? []) : [],
    );
    this.rootCauses.update(key, state);
    if (this.written.get(key)?.uid !== state?.ref.uid) this.written.delete(key);
    return state;
  }

  /** What there is to write. Undefined while a cache is cold, or if the workload has nothing to do with the gate. */
  private plan(key: WorkloadKey, state: WorkloadState): Plan | undefined {
    const { statuses, revisions, heldPods, clock } = this.deps;
    const { ref, top, holds } = state;
    const stored = statuses.of(ref);
    if (anyCold(resultsOf(state))) return undefined;
    const waiting = this.waitingChange(key, state, stored?.status?.waiting);
    // `disarm` has cleared the report, and nothing would keep a new one true after an uninstall.
    if (this.deps.disarmed()) return { ref, waiting, events: [], announced: this.announcedOf(key, ref), urgent: true };
    const own = reportOf(state, revisions.read(ref), heldPods.releaseRefusals);
    const report = { ...own, ...this.rootCauses.of(key, own) };
    const unsaved = revisions.unsaved(ref);
    if (!statuses.named(ref) && report.needs.length + holds.length === 0 && !waiting && !unsaved) return undefined;

    const now = clock.now();
    const decisions = holds.flatMap((hold) => hold.pods.map((pod) => decideHold(this.deps, hold, pod)));
    const overdue = decisions.some((decision) => decision.overdue && !decision.release);
    const told = eventsFor(this.announcedOf(key, ref), { report, overdue, barePod: top.kind === "Pod" }, now);
    const nextAt = decisions.reduce((soonest, each) => Math.min(soonest, each.nextAt), told.retryAt ?? Infinity);
    if (nextAt < Infinity) this.queue.addAfter(key, nextAt - now);
    const isStored = Object.entries(report).every(([field, value]) =>
      isDeepStrictEqual(stored?.status?.[field as keyof Report], value),
    );
    const urgent =
      holds.length > 0 || report.newPods !== undefined || report.state === "failed" || unsaved || waiting !== undefined;
    return { ...told, ref, report: isStored ? undefined : report, waiting, urgent };
  }

  /** Undefined if what is stored stands, and null if it must go. */
  private waitingChange(
    key: WorkloadKey,
    state: WorkloadState,
    stored: Waiting | undefined,
  ): Waiting | null | undefined {
    const { ref, top, holds, missing, unstarted } = state;
    if (isAhead(stored, top, this.deps.clock.now())) return void this.queue.addAfter(key, ARRIVAL_MS);
    const pods = this.deps.disarmed() ? [] : [...(unstarted ? [unstarted] : []), ...holds, ...missing];
    if (pods.some(({ results }) => anyCold(results))) return undefined;
    const waiting = waitingOf(this.deps, ref, top, pods);
    return isSameDecision(stored, waiting) ? undefined : (waiting ?? null);
  }

  private announcedOf(key: WorkloadKey, ref: WorkloadRef): Announced {
    return (
      this.written.get(key)?.announced ?? {
        report: this.deps.statuses.of(ref)?.status ?? {},
        overdue: false,
        budgetAt: 0,
      }
    );
  }

  /** The garbage collector deletes a status too, but not an orphaned one, nor until it has discovered the type. */
  private async retire(key: WorkloadKey): Promise<void> {
    const { workloads, statuses, lease, clock } = this.deps;
    const find = (): NeedsStatus | undefined =>
      lease.isLeader && !topAt(this.deps, key) ? statuses.named(parseWorkloadKey(key)) : undefined;
    const found = find();
    if (!found) return this.queue.forget(key);
    // Admission has made it for a workload that is being created.
    const unseen = workloads.get(ownerOf(found).namespace, ownerOf(found))?.uid !== found.spec.workloadUID;
    if (unseen && found.status?.state === undefined && isAhead(found.status?.waiting, undefined, clock.now()))
      return this.queue.addAfter(key, ARRIVAL_MS);
    await this.writes.run(PRIORITY.routine, async () => {
      const status = find();
      if (status && !(await this.isStillUsed(status))) await statuses.remove(status);
    });
  }

  /** Hands a status's history on to whatever outlived its workload, and says whether the status must stay. */
  private async isStillUsed(status: NeedsStatus): Promise<boolean> {
    const { client, workloads, statuses, revisions } = this.deps;
    const former = ownerOf(status);
    const { namespace } = former;
    const pod = former.kind === "Pod" ? this.deps.heldPods.pod(former.name, namespace) : undefined;
    const operator = pod?.uid === former.uid && pod.gated && pod.group.self.operator;
    if (operator) await revisions.handOver(status, refOf(namespace, operator));
    if (former.kind === "Pod" || isOperator(former)) return false;
    const hasOwner = workloads.get(namespace, former)?.uid === former.uid;
    if (!hasOwner && (await statuses.exists(former))) return true;

    const { children, others } = await revisions.survivors(status);
    for (const child of children) {
      const { chain, lost } = workloads.lineage(namespace, child);
      if (lost || workloads.get(namespace, child)?.owner?.uid !== child.owner?.uid)
        throw new Error("its new owner is not cached yet");
      await revisions.save(refOf(namespace, topOf(chain)));
    }
    if (others === 0) return false;
    const { labels, status: decisions } = decisionsChange(status, { waiting: null, keptRollout: null });
    const { name, uid, ownerReferences } = status.metadata ?? {};
    if (ownerReferences || status.status?.waitingFor !== ORPHANED)
      await client.patch(
        pathOf(STATUSES, namespace, name),
        {
          metadata: { uid, resourceVersion: status.metadata?.resourceVersion, ownerReferences: null, labels },
          status: { ...emptyReport(ORPHANED), ...decisions },
        },
        "merge",
      );
    await revisions.save(former);
    return true;
  }
}
