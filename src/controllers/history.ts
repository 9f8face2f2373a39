import type { Deps } from "../informers/deps.ts";
import { KEPT_REVISIONS } from "../revisions/history.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import { bindings, termsOf } from "../core/binding/bindings.ts";
import { nextPod, revisionHistory } from "../core/binding/dependents.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import { isHashed } from "../core/workloads/rollout.ts";
import { Controller } from "./controller.ts";
import { NeededJobs } from "./needed-jobs.ts";
import { parseWorkloadKey, startIfFree, stateAt, type WorkloadKey, type WorkloadState } from "./state.ts";
import { watchWorkloads } from "./watches.ts";

/** The caches may show a refusal before they show that the controller lacks a pod. */
const REFUSAL_MS = 2000;

/** Keeps what the gate remembers of each workload current: Jobs, refusals, and what it inherits. It runs on every replica. */
export class HistoryController extends Controller {
  private readonly jobs: NeededJobs;
  /** Queued, and so not yet known to `jobs` as they are now. */
  private readonly stale = new Set<WorkloadKey>();

  constructor(deps: Deps) {
    super(deps, { what: "update a workload's history", watch: watchWorkloads, passive: true });
    this.jobs = new NeededJobs(deps);
  }

  override start(): void {
    // In the handler, and before any other: a Job with a TTL of 0 is gone before a reconcile could see it complete.
    this.deps.workloads.onChange((now) => now?.workload?.kind === "Job" && this.jobChanged(now));
    super.start();
  }

  protected override enqueue(key: WorkloadKey): void {
    this.stale.add(key);
    this.queue.add(key);
  }

  private jobChanged(job: Summary): void {
    const ended = job.complete || job.verdict.state !== "waiting";
    for (const key of ended ? [...this.stale] : [])
      if (parseWorkloadKey(key).namespace === job.namespace) this.refresh(key);
    this.jobs.changed(job);
  }

  protected reconcile(key: WorkloadKey): Promise<void> | void {
    const state = this.refresh(key);
    if (!state) return this.forgetGone(key);
    this.noteRunning(state);
    this.dropTerms(state);
    this.dropRefusals(key, state);
    return this.deps.adoption.inherit(state.ref);
  }

  private refresh(key: WorkloadKey): WorkloadState | undefined {
    this.stale.delete(key);
    const state = stateAt(this.deps, key);
    this.subscriptions.set(key, this.jobs.update(key, state));
    return state;
  }

  /** A revision that runs, though no replica saw it start, keeps the needs that it has now once it is superseded. */
  private noteRunning({ ref, top }: WorkloadState): void {
    const { workloads, policies, statuses } = this.deps;
    const { namespace } = ref;
    const history = statuses.history(ref);
    for (const maker of isHashed(top.kind) ? [top] : workloads.childrenOf(namespace, top)) {
      const revision = maker === top ? `${top.uid}.${top.template}` : maker.uid;
      const known = revisionHistory(history, revision);
      if (!maker.running || (known.started && known.startedUnder)) continue;
      const current = maker.template === top.template;
      // A ReplicaSet keeps a copy of the annotations that its Deployment had when it was the newest.
      const pod = nextPod(namespace, current && maker !== top ? [maker, top] : [maker], revision);
      const all = bindings(pod, policies.inForce(namespace), { stopped: known.stopped });
      const doubted = !known.started && all.some(({ requirement, started }) => isPolicy(requirement) && !started);
      if ((current && doubted && startIfFree(this.deps, pod)) || !maker.marked || known.startedUnder) continue;
      const bound = all.filter(({ requirement }) => known.started || !isPolicy(requirement));
      if (bound.length > 0) history.set("startedUnder", revision, termsOf(bound));
    }
  }

  /** Needs that were noted with no start are not pruned along with the starts. */
  private dropTerms({ ref, top }: WorkloadState): void {
    const { workloads, statuses } = this.deps;
    const history = statuses.history(ref);
    const alive = new Set(workloads.childrenOf(ref.namespace, top).map(({ uid }) => uid));
    for (const revision of history.keys("startedUnder")) {
      const gone = isHashed(top.kind) ? history.keys("startedUnder").length > KEPT_REVISIONS : !alive.has(revision);
      if (gone && !history.get("started", revision) && revision !== `${top.uid}.${top.template}`)
        history.set("startedUnder", revision, undefined);
    }
  }

  /** A refusal stands only while the controller still lacks that revision's pod. */
  private dropRefusals(key: WorkloadKey, { ref, missing }: WorkloadState): void {
    const history = this.deps.statuses.history(ref);
    for (const revision of history.keys("refused")) {
      if (missing.some(({ dependent }) => dependent.revision === revision)) continue;
      const at = Date.parse(history.get("refused", revision) ?? "");
      const left = at + REFUSAL_MS - this.deps.clock.now();
      if (left > 0) this.queue.addAfter(key, left);
      else history.forget("refused", revision);
    }
  }

  private forgetGone(key: WorkloadKey): void {
    const { statuses, heldPods } = this.deps;
    const { namespace, name } = parseWorkloadKey(key);
    for (const gone of statuses.pendingAt(parseWorkloadKey(key)))
      if (heldPods.byRecordedOwner.get(gone.uid).length === 0 && heldPods.pods.get(name, namespace)?.uid !== gone.uid)
        statuses.forget(gone);
  }
}
