import { CHECKED } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { isBlocked } from "../../core/binding/decide.ts";
import type { Reviewed } from "../../core/binding/dependent.ts";
import { newPod } from "../../core/binding/dependents.ts";
import { needsAsked, needsReleasedUnder } from "../../core/binding/started-under.ts";
import { isWaiting, type Pod } from "../../core/workloads/pod.ts";
import { asItWasMade, isSuperseded, revisionOf } from "../../core/workloads/rollout.ts";
import { topOf, type Workload, workloadOf, type WorkloadRef } from "../../core/workloads/workload.ts";
import type { Deps } from "../../informers/deps.ts";
import { WorkQueue } from "../../util/work-queue.ts";
import { evaluateDependent, refOf } from "../../verdicts/evaluation.ts";

/** A pod can arrive before its owner does, on another watch. */
const OWNER_MS = 10_000;
const RETRY_MS = 50;
const READ_MS = 2000;
/** A non-leader stores a start only if the leader has not by then. */
const DEFERENCE_MS = 1000;

/**
 * Records that a revision has started when the watch shows a pod of it being created with no gate. Only the creation is
 * evidence: a tenant can later give a running pod any owner. It runs on every replica, keyed by revision.
 */
export class StartController {
  private readonly queue: WorkQueue;
  /** The pod that was last seen for each queued revision. */
  private readonly seen = new Map<
    string,
    { namespace: string; pod: Workload; gated: boolean; checked: boolean; at: number }
  >();
  private running = false;

  constructor(private readonly deps: Deps) {
    const { log, clock } = deps;
    this.queue = new WorkQueue({
      what: "record a started revision",
      reconcile: (key) => this.reconcile(key),
      log,
      clock,
    });
  }

  /** Call before the pods' watch starts, so that no creation is missed. They wait here until `start`. */
  watch(): void {
    this.deps.newPods.onCreate((object: KubeObject) => {
      const pod = workloadOf(object);
      const revision = revisionOf(pod);
      if (!revision) return;
      const gated = isWaiting(object as Pod);
      const checked = !gated && object.metadata?.annotations?.[CHECKED] === revision;
      const earlier = this.seen.get(revision);
      if (earlier && (earlier.checked || (!earlier.gated && !checked))) return;
      const namespace = object.metadata?.namespace ?? "";
      this.seen.set(revision, { namespace, pod, gated, checked, at: this.deps.clock.now() });
      if (this.running) this.queue.add(revision);
    });
  }

  start(): void {
    this.running = true;
    for (const revision of this.seen.keys()) this.queue.add(revision);
  }

  stop(): void {
    this.queue.stop();
  }

  private async reconcile(revision: string): Promise<void> {
    const { workloads, revisions, lease, clock } = this.deps;
    const seen = this.seen.get(revision);
    if (!seen) return;
    const { namespace, pod, gated, checked, at } = seen;
    const { chain, lost } = workloads.lineage(namespace, pod);
    if (lost && clock.now() - at < OWNER_MS) return this.queue.addAfter(revision, RETRY_MS);

    if (!lost) {
      const owner = refOf(namespace, topOf(chain));
      const { refused = "", started } = revisions.revision(owner, revision);
      if (Date.parse(refused) <= at) revisions.record(owner, revision, { type: "refusalOver" });
      if (!gated && !started) await this.noteCreated(owner, newPod(namespace, chain, revision), checked);
      const deference = lease.isLeader ? 0 : at + DEFERENCE_MS - clock.now();
      if (revisions.unsaved(owner, "started") && deference > 0) return this.queue.addAfter(revision, deference);
      if (revisions.unsaved(owner, "started")) await revisions.save(owner);
    }
    if (this.seen.get(revision) === seen) this.seen.delete(revision);
  }

  private async noteCreated(owner: WorkloadRef, pod: Reviewed, checked: boolean): Promise<void> {
    const { workloads, statuses, revisions, clock } = this.deps;
    const { namespace, chain, revision = "" } = pod;
    // An old revision may have been let through on its age, which is not its StatefulSet's or DaemonSet's.
    const born = isSuperseded(chain) ? await workloads.birthOf(namespace, chain, 0, clock.now() + READ_MS) : pod.born;
    const { results } = evaluateDependent(this.deps, { ...pod, chain: asItWasMade(chain), born }, owner);
    // A marked pod may have nothing to pass yet, as under `warn`. Its owner's next edit must still find it started.
    if (results.length === 0 && !revisions.revision(owner, revision).held && !chain[0].marked) return;
    const unchecked = !checked && results.some(isBlocked);
    const { waiting } = statuses.of(owner)?.status ?? {};
    if (unchecked && waiting && !waiting.spared.includes(revision)) revisions.record(owner, revision, { type: "held" });
    // A superseded revision that was still waiting has passed its workload's new needs, which says nothing of its own Jobs.
    const overtaken = isSuperseded(chain) && revisions.revision(owner, revision).held;
    const needs = overtaken ? needsReleasedUnder(results) : needsAsked(results);
    revisions.record(owner, revision, { type: "created", needs, unchecked });
  }
}
