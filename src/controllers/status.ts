import { isDeepStrictEqual } from "node:util";
import { pathOf, STATUSES } from "../api/resource.ts";
import type { Deps } from "../informers/deps.ts";
import { isConflict } from "../kube/client.ts";
import { anyCold } from "../core/binding/binding-result.ts";
import { type NeedsStatus, ownerOf, type Report } from "../core/status/needs-status.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { decideRelease } from "../core/held/release-decision.ts";
import { topOf, type WorkloadRef } from "../core/workloads/workload.ts";
import { Controller } from "./controller.ts";
import { recordEvent } from "../holds/events.ts";
import { reportOf, resultsOf } from "./report.ts";
import { RootCauses } from "./root-causes.ts";
import {
  evaluationsOf,
  parseWorkloadKey,
  refOf,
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

const ORPHANED = {
  state: "unknown",
  waitingFor: "its workload, which was orphaned",
  heldPods: 0,
  needs: [],
  newPods: null,
  messages: null,
  rootCause: null,
  rootCauseVia: null,
  cycle: null,
  cycleLeavesNamespace: null,
};

type Plan = ReturnType<typeof eventsFor> & { ref: WorkloadRef; report?: Report; urgent: boolean };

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

  protected override enqueue(key: WorkloadKey): void {
    if (this.deps.lease.isLeader) this.queue.addAfter(key, GATHER_MS);
    else this.read(key);
  }

  protected async reconcile(key: WorkloadKey): Promise<void> {
    const { client, statuses, adoption, clock } = this.deps;
    const state = this.read(key);
    if (!state) return this.retire(key);
    const first = this.plan(key, state);
    if (!first || (!first.report && first.events.length === 0 && !statuses.history(first.ref).unsaved())) return;
    const early = (this.written.get(key)?.at ?? 0) + SPACING_MS - clock.now();
    if (early > 0) return this.queue.addAfter(key, early);

    await this.writes.run(first.urgent ? PRIORITY.urgent : PRIORITY.routine, async () => {
      const current = this.read(key);
      const plan = current && this.plan(key, current);
      if (!plan) return;
      const { ref, report, events, announced } = plan;
      const written = { uid: ref.uid, at: clock.now(), announced: this.announcedOf(key, ref) };
      this.written.set(key, written);
      statuses.history(ref).prune();
      await adoption.save(
        ref,
        report && Object.fromEntries(Object.entries(report).map(([field, value]) => [field, value ?? null])),
      );
      for (const event of events) await recordEvent(client, ref, event);
      written.announced = announced;
    });
  }

  /** Undefined if the workload is gone, or this replica does not lead. */
  private read(key: WorkloadKey): WorkloadState | undefined {
    const state = this.deps.lease.isLeader ? stateAt(this.deps, key) : undefined;
    this.subscriptions.set(key, state ? evaluationsOf(state).flatMap(({ checks }) => checks) : []);
    this.rootCauses.update(key, state);
    if (this.written.get(key)?.uid !== state?.ref.uid) this.written.delete(key);
    return state;
  }

  /** What there is to write. Undefined while a cache is cold, or if the workload has nothing to do with the gate. */
  private plan(key: WorkloadKey, state: WorkloadState): Plan | undefined {
    const { statuses, clock } = this.deps;
    const { ref, top, holds } = state;
    const [history, stored] = [statuses.history(ref), statuses.of(ref)];
    if (anyCold(resultsOf(state))) return undefined;
    const own = reportOf(state, history);
    const report = { ...own, ...this.rootCauses.of(key, own) };
    if (!stored && !statuses.named(ref) && report.needs.length + report.heldPods === 0 && !history.unsaved())
      return undefined;

    const now = clock.now();
    const decisions = holds.flatMap(({ results, pods }) =>
      pods.map(({ created }) => decideRelease(results, created, now)),
    );
    const overdue = decisions.some((decision) => decision.overdue && !decision.release);
    const told = eventsFor(this.announcedOf(key, ref), { report, overdue, barePod: top.kind === "Pod" }, now);
    const nextAt = decisions.reduce((soonest, each) => Math.min(soonest, each.nextAt), told.retryAt ?? Infinity);
    if (nextAt < Infinity) this.queue.addAfter(key, nextAt - now);
    const isStored = Object.entries(report).every(([field, value]) =>
      isDeepStrictEqual(stored?.status?.[field as keyof Report], value),
    );
    const urgent =
      report.heldPods > 0 || report.newPods !== undefined || report.state === "failed" || history.unsaved();
    return { ...told, ref, report: isStored ? undefined : report, urgent };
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
    const { statuses, lease } = this.deps;
    const find = (): NeedsStatus | undefined =>
      lease.isLeader && !topAt(this.deps, key) ? statuses.named(parseWorkloadKey(key)) : undefined;
    if (!find()) return this.queue.forget(key);
    await this.writes.run(PRIORITY.routine, async () => {
      const status = find();
      if (status && !(await this.isStillUsed(status))) await statuses.remove(status);
    });
  }

  /** Hands a status's history on to whatever outlived its workload, and says whether the status must stay. */
  private async isStillUsed(status: NeedsStatus): Promise<boolean> {
    const { client, workloads, statuses, adoption } = this.deps;
    const former = ownerOf(status);
    const { namespace } = former;
    const pod = former.kind === "Pod" ? this.deps.heldPods.pods.get(former.name, namespace) : undefined;
    const operator = pod?.uid === former.uid && pod.gated && pod.group.self.operator;
    if (operator) await adoption.handOver(status, refOf(namespace, operator));
    if (former.kind === "Pod" || isOperator(former)) return false;
    const adopted = workloads.get(namespace, former)?.uid === former.uid;
    if (!adopted && (await statuses.exists(former))) return true;

    const { children, pods } = await adoption.survivors(status);
    for (const child of children) {
      const { chain, lost } = workloads.lineage(namespace, child);
      if (lost || workloads.get(namespace, child)?.owner?.uid !== child.owner?.uid)
        throw new Error("its new owner is not cached yet");
      await adoption.save(refOf(namespace, topOf(chain)));
    }
    if (pods === 0) return false;
    const { name, uid, ownerReferences } = status.metadata ?? {};
    if (ownerReferences || status.status?.waitingFor !== ORPHANED.waitingFor)
      await client.patch(
        pathOf(STATUSES, namespace, name),
        {
          metadata: { uid, resourceVersion: status.metadata?.resourceVersion, ownerReferences: null },
          status: ORPHANED,
        },
        "merge",
      );
    await adoption.save(former);
    return true;
  }
}
