import { JOBS, sameType } from "../api/resource.ts";
import type { Check } from "../engine/checks.ts";
import type { Deps } from "../engine/deps.ts";
import { isRememberable, type JobNeed, observeJob } from "../engine/jobs.ts";
import { Subscriptions } from "../engine/subscriptions.ts";
import type { Summary } from "../engine/summary.ts";
import type { Need } from "../needs/need.ts";
import { bindings, termsOf } from "../policy/bindings.ts";
import { nextPod, revisionHistory } from "../policy/dependents.ts";
import { leavesOf } from "../policy/finding.ts";
import { isPolicy } from "../policy/requirement.ts";
import { isHashed } from "../policy/rollout.ts";
import type { WorkloadRef } from "../policy/workload.ts";
import { WorkQueue } from "../util/work-queue.ts";
import {
  type Caches,
  evaluate,
  type Evaluation,
  parseWorkloadKey,
  startIfFree,
  stateAt,
  type WorkloadKey,
  type WorkloadState,
} from "./state.ts";
import { watchWorkloads } from "./watches.ts";

/** The caches may show a refusal before they show that the controller lacks a pod. */
const REFUSAL_MS = 2000;

interface JobWatcher {
  owner: WorkloadRef;
  needs: JobNeed[];
}

/** Keeps what the gate remembers of each workload current: Jobs, refusals, and what it inherits. It runs on every replica. */
export class HistoryController {
  private readonly queue: WorkQueue<WorkloadKey>;
  private readonly subscriptions: Subscriptions;
  /** By the namespace of the Jobs, then by the workload that needs them. */
  private readonly jobWatchers = new Map<string, Map<WorkloadKey, JobWatcher[]>>();
  private readonly jobNamespaces = new Map<WorkloadKey, string[]>();
  private readonly stale = new Set<WorkloadKey>();
  private stopResync = (): void => {};

  constructor(private readonly deps: Caches & Pick<Deps, "adoption" | "lease" | "clock" | "log">) {
    const { engine, log, clock } = deps;
    this.queue = new WorkQueue({
      what: "update a workload's history",
      reconcile: (key) => this.reconcile(key),
      log,
      clock,
    });
    this.subscriptions = new Subscriptions(engine, (key) => this.enqueue(key), { passive: true });
  }

  start(): void {
    // In the handler, and before any other: a Job with a TTL of 0 is gone before a reconcile could see it complete.
    this.deps.workloads.onChange((now) => now?.workload?.kind === "Job" && this.jobChanged(now));
    this.stopResync = watchWorkloads(this.deps, (key) => this.enqueue(key));
  }

  stop(): void {
    this.stopResync();
    this.queue.stop();
    this.subscriptions.clear();
  }

  private enqueue(key: WorkloadKey): void {
    this.stale.add(key);
    this.queue.add(key);
  }

  private jobChanged(job: Summary): void {
    const { namespace = "" } = job;
    for (const key of job.verdict.state === "waiting" && !job.complete ? [] : [...this.stale])
      if (key.startsWith(`${namespace}/`)) this.refresh(key);
    for (const watchers of this.jobWatchers.get(namespace)?.values() ?? [])
      for (const each of watchers) this.observe(each, job);
  }

  private reconcile(key: WorkloadKey): Promise<void> | void {
    const state = this.refresh(key);
    if (!state) return this.forgetGone(key);
    this.noteRunning(state);
    this.dropRefusals(key, state);
    return this.deps.adoption.inherit(state.ref);
  }

  /** Works out which Jobs a workload needs, and looks at those that exist. */
  private refresh(key: WorkloadKey): WorkloadState | undefined {
    const { workloads } = this.deps;
    this.stale.delete(key);
    const state = stateAt(this.deps, key);
    const all = state ? [state.declared, ...this.policyJobs(state), ...state.holds] : [];
    this.subscriptions.set(
      key,
      all.flatMap(({ checks }) => checks),
    );

    const byOwner = new Map<string, JobWatcher>();
    for (const each of all) {
      const needs = [...(byOwner.get(each.owner.uid)?.needs ?? []), ...this.jobNeedsOf(each)];
      byOwner.set(each.owner.uid, { owner: each.owner, needs });
    }
    const watchers = [...byOwner.values()];
    const namespaces = [...new Set(watchers.flatMap((watcher) => this.namespacesOf(watcher)))];
    this.register(key, namespaces, watchers);
    for (const namespace of namespaces)
      for (const job of workloads.jobsIn(namespace)) for (const watcher of watchers) this.observe(watcher, job);
    return state;
  }

  /** Of the policies that will bind its next revision, only the needs that may be Jobs. */
  private policyJobs({ ref, top, declared }: WorkloadState): Evaluation[] {
    const mayBeJob = (need: Need): boolean => need.kind === "needset" || this.isJob(need);
    const keep = (check: Check): boolean => {
      check.needs = check.needs.filter(mayBeJob);
      return isPolicy(check.binding.requirement) && check.needs.length > 0;
    };
    return [declared.dependent, nextPod(ref.namespace, [top])].map((each) => evaluate(this.deps, each, ref, keep));
  }

  private jobNeedsOf({ results, owner }: Evaluation): JobNeed[] {
    return leavesOf(results.flatMap(({ findings }) => findings)).flatMap(({ need, state }) => {
      if (need.kind !== "object" || !this.isJob(need)) return [];
      const namespace = need.namespace ?? owner.namespace;
      // An `unknown` need in another namespace may be one that the tenant is not allowed to learn about.
      return namespace === owner.namespace || state !== "unknown" ? { need, namespace } : [];
    });
  }

  /** A remembered Job is forgotten when another takes its name, so its namespace counts too. */
  private namespacesOf({ owner, needs }: JobWatcher): string[] {
    const history = this.deps.statuses.history(owner);
    const remembered = history.keys("jobs").flatMap((key) => history.get("jobs", key) ?? []);
    return [...needs, ...remembered].map(({ namespace }) => namespace);
  }

  private register(key: WorkloadKey, namespaces: string[], watchers: JobWatcher[]): void {
    for (const namespace of this.jobNamespaces.get(key) ?? []) {
      const here = this.jobWatchers.get(namespace);
      if (here?.delete(key) && here.size === 0) this.jobWatchers.delete(namespace);
    }
    for (const namespace of namespaces)
      this.jobWatchers.set(
        namespace,
        (this.jobWatchers.get(namespace) ?? new Map<WorkloadKey, JobWatcher[]>()).set(key, watchers),
      );
    if (namespaces.length > 0) this.jobNamespaces.set(key, namespaces);
    else this.jobNamespaces.delete(key);
  }

  private observe({ owner, needs }: JobWatcher, job: Summary): void {
    observeJob(this.deps.statuses.history(owner), owner.namespace, needs, job);
  }

  private isJob(need: Need): boolean {
    if (need.kind !== "object" || !isRememberable(need)) return false;
    const resource = this.deps.engine.types.discovery.served?.resolve(need.type).resource;
    return resource !== undefined && sameType(resource, JOBS);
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
    const alive = new Set(workloads.childrenOf(namespace, top).map(({ uid }) => uid));
    for (const revision of history.keys("startedUnder")) {
      const gone = isHashed(top.kind) ? history.keys("startedUnder").length > 32 : !alive.has(revision);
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
      else history.set("refused", revision, undefined);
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
