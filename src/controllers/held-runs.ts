import { CRON_JOBS, JOBS, pathOf } from "../api/resource.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { isWaiting } from "../core/status/revision.ts";
import type { Workload, WorkloadRef } from "../core/workloads/workload.ts";
import { recordEvent } from "../holds/events.ts";
import type { Deps } from "../informers/deps.ts";
import { ignoring } from "../kube/client.ts";
import { Controller } from "./controller.ts";
import { parseWorkloadKey, stateAt, type WorkloadKey } from "./state.ts";
import { watchWorkloads } from "./watches.ts";

/**
 * Keeps a CronJob's held runs from outliving their purpose. One that never started is deleted when the CronJob's
 * template changes, or under Forbid it would block every later run. It runs on the leader, keyed by workload.
 */
export class HeldRunsController extends Controller {
  constructor(deps: Deps) {
    super(deps, { what: "follow a CronJob's held runs", watch: watchWorkloads });
  }

  protected override enqueue(key: WorkloadKey): void {
    if (parseWorkloadKey(key).kind === CRON_JOBS.kind) this.queue.add(key);
  }

  protected async reconcile(key: WorkloadKey): Promise<void> {
    const { lease, workloads, statuses, revisions, clock } = this.deps;
    const state = lease.isLeader ? stateAt(this.deps, key) : undefined;
    if (!state) return;
    const { ref, top, holds, missing, unstarted } = state;
    const waits = (uid: string): boolean => [...holds, ...missing].some(({ dependent }) => dependent.revision === uid);
    const runs = workloads.childrenOf(ref.namespace, top).filter(({ uid }) => waits(uid));
    const held = runs.filter(({ uid }) => isWaiting(revisions.revision(ref, uid)));
    const stored = statuses.of(ref)?.status?.heldRuns;

    // Webhooks may change a Job's template, so that it differs from its CronJob's is not enough.
    const changed = stored !== undefined && stored.template !== top.digest;
    const outdated = changed ? held.filter(({ digest }) => digest !== top.digest) : [];
    for (const run of outdated) await this.remove(ref, run);

    // Under Replace, no run is held between the deletion of one and the first pod of the next.
    const memory = revisions.read(ref);
    const hasStarted = memory
      .keys("started")
      .some((name) => Date.parse(memory.get("started", name) ?? "") > Date.parse(stored?.since ?? "") - 1000);
    const unbroken = stored && !changed && (runs.length > 0 || (!hasStarted && unstarted?.results.some(isBlocked)));
    const first = Math.min(
      ...held.filter((run) => !outdated.includes(run)).map(({ created = clock.now() }) => created + 999),
    );
    const fresh = first < Infinity ? { template: top.digest, since: new Date(first).toISOString() } : undefined;
    if (!unbroken && (stored || fresh)) await revisions.save(ref, { status: { heldRuns: fresh ?? null } });
  }

  private async remove(cronJob: WorkloadRef, { name, uid }: Workload): Promise<void> {
    const { client } = this.deps;
    const options = { preconditions: { uid }, propagationPolicy: "Background" };
    await client.delete(pathOf(JOBS, cronJob.namespace, name), options).catch(ignoring(404, 409));
    const message = `Deleted job/${name}, which never started and has an earlier template`;
    await recordEvent(client, cronJob, { type: "Normal", reason: "HeldRunDeleted", message, repeats: true });
  }
}
