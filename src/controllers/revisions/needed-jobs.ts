import { nextPod } from "../../core/binding/dependents.ts";
import { leavesOf } from "../../core/binding/finding.ts";
import { isJobNeed } from "../../core/binding/started.ts";
import { isPolicy } from "../../core/declarations/requirement.ts";
import type { WorkloadRef } from "../../core/workloads/workload.ts";
import type { Check } from "../../engine/evaluation/checks.ts";
import { isRememberable } from "../../engine/evaluation/jobs.ts";
import type { Summary } from "../../engine/evaluation/summary.ts";
import type { Need } from "../../needs/need.ts";
import type { JobNeed } from "../../revisions/jobs.ts";
import { cached } from "../../util/maps.ts";
import { evaluateDependent, type Evaluation, type Informers } from "../../verdicts/evaluation.ts";
import type { WorkloadKey, WorkloadState } from "../state.ts";

interface JobWatcher {
  owner: WorkloadRef;
  needs: JobNeed[];
}

/** Which workloads need the Jobs of each namespace. It writes what it sees of those Jobs into their histories. */
export class NeededJobs {
  /** By the namespace of the Jobs, then by the workload that needs them. */
  private readonly jobWatchers = new Map<string, Map<WorkloadKey, JobWatcher[]>>();
  private readonly jobNamespaces = new Map<WorkloadKey, string[]>();

  constructor(private readonly deps: Informers) {}

  /** What a workload's annotations ask of its present template and, of its policies' needs, those that may be Jobs. */
  declaredFor({ ref, top, declared }: WorkloadState): Evaluation[] {
    const mayBeJob = (need: Need): boolean => need.kind === "needset" || isJobNeed(need);
    const keep = (check: Check): boolean => {
      check.needs = check.needs.filter(mayBeJob);
      return isPolicy(check.binding.requirement) && check.needs.length > 0;
    };
    const ofPolicies = [declared.dependent, nextPod(ref.namespace, [top])].map((each) =>
      evaluateDependent(this.deps, each, ref, keep),
    );
    return [declared, ...ofPolicies];
  }

  /** Works out which Jobs a workload needs, and looks at those that exist. Gives the checks that this rests on. */
  update(key: WorkloadKey, all: readonly Evaluation[]): Check[] {
    const { workloads, revisions } = this.deps;
    const byOwner = new Map<string, JobWatcher>();
    for (const each of all) {
      const needs = [...(byOwner.get(each.owner.uid)?.needs ?? []), ...this.jobNeedsOf(each)];
      byOwner.set(each.owner.uid, { owner: each.owner, needs });
    }
    const watchers = [...byOwner.values()];
    const namespaces = [...new Set(watchers.flatMap((watcher) => this.namespacesOf(watcher)))];
    this.register(key, namespaces, watchers);
    const jobs = namespaces.flatMap((namespace) => [...workloads.jobsIn(namespace)]);
    for (const { owner, needs } of jobs.length > 0 ? watchers : []) revisions.rememberJobs(owner, needs, jobs);
    return all.flatMap(({ checks }) => checks);
  }

  changed(job: Summary): void {
    for (const watchers of this.jobWatchers.get(job.namespace ?? "")?.values() ?? [])
      for (const { owner, needs } of watchers) this.deps.revisions.rememberJobs(owner, needs, [job]);
  }

  private jobNeedsOf({ results, owner }: Evaluation): JobNeed[] {
    return leavesOf(results.flatMap(({ findings }) => findings)).flatMap(({ need, state }) => {
      if (need.kind !== "object" || !isJobNeed(need) || !isRememberable(need)) return [];
      const namespace = need.namespace ?? owner.namespace;
      // An `unknown` need in another namespace may be one that the tenant is not allowed to learn about.
      return namespace === owner.namespace || state !== "unknown" ? { need, namespace } : [];
    });
  }

  /** A remembered Job is forgotten when another takes its name, so its namespace counts too. */
  private namespacesOf({ owner, needs }: JobWatcher): string[] {
    const history = this.deps.revisions.read(owner);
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
}
