import { JOBS, sameType } from "../api/resource.ts";
import type { Check } from "../engine/evaluation/checks.ts";
import { isRememberable, type JobNeed, observeJob } from "../engine/evaluation/jobs.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import type { Need } from "../needs/need.ts";
import { nextPod } from "../core/binding/dependents.ts";
import { leavesOf } from "../core/binding/finding.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import type { WorkloadRef } from "../core/workloads/workload.ts";
import { cached } from "../util/maps.ts";
import { type Caches, evaluate, type Evaluation, type WorkloadKey, type WorkloadState } from "./state.ts";

interface JobWatcher {
  owner: WorkloadRef;
  needs: JobNeed[];
}

/** Which workloads need the Jobs of each namespace. It writes what it sees of those Jobs into their histories. */
export class NeededJobs {
  /** By the namespace of the Jobs, then by the workload that needs them. */
  private readonly jobWatchers = new Map<string, Map<WorkloadKey, JobWatcher[]>>();
  private readonly jobNamespaces = new Map<WorkloadKey, string[]>();

  constructor(private readonly deps: Caches) {}

  /** Works out which Jobs a workload needs, and looks at those that exist. Gives the checks that this rests on. */
  update(key: WorkloadKey, state: WorkloadState | undefined): Check[] {
    const { workloads } = this.deps;
    const all = state ? [state.declared, ...this.policyJobs(state), ...state.holds] : [];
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
    return all.flatMap(({ checks }) => checks);
  }

  changed(job: Summary): void {
    for (const watchers of this.jobWatchers.get(job.namespace ?? "")?.values() ?? [])
      for (const each of watchers) this.observe(each, job);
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
    for (const namespace of namespaces) cached(this.jobWatchers, namespace, () => new Map()).set(key, watchers);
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
}
