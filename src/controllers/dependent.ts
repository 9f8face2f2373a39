import type { Context } from "../engine/context.ts";
import { Subscriptions } from "../engine/subscriptions.ts";
import type { Summary } from "../engine/summary.ts";
import { JOBS, sameType } from "../api/resource.ts";
import type { Need } from "../needs/need.ts";
import { leavesOf } from "../policy/finding.ts";
import { isSameNode, type Requirement } from "../policy/requirement.ts";
import { declarationOf, nextPodOf, type Workload } from "../policy/workload.ts";
import { type Answer, type Ask, askOf, cachedAnswer } from "../engine/binding-results.ts";
import type { Subject } from "./events.ts";
import type { Group } from "./group.ts";
import { isRememberable, type JobNeed, observeJob, recallJobs } from "../engine/jobs.ts";
import type { StatusStore } from "../engine/status-store.ts";
import { WorkloadHistory } from "../engine/history.ts";
import type { Deps } from "../engine/deps.ts";

/** A topmost workload that has needs: what the gate remembers for it, and its held pods. */
export class Dependent {
  readonly subject: Subject;
  readonly memory: WorkloadHistory;
  readonly groups = new Set<Group>();
  /** The namespaces whose Jobs it must hear of. */
  jobNamespaces = new Set<string>();
  /** It is no longer followed. */
  gone = false;
  private jobNeeds: JobNeed[] = [];
  private declared?: Ask;
  private readonly subscriptions: Subscriptions;

  constructor(
    namespace: string,
    public top: Workload,
    private readonly deps: Deps,
    ledger: StatusStore,
    onChange: (dependent: Dependent) => void,
  ) {
    const { kind, name, uid } = top;
    this.subject = { namespace, kind, name, uid };
    this.memory = new WorkloadHistory(
      () => ledger.of(this.subject)?.status,
      (changes) => ledger.write(this.subject, changes),
    );
    this.subscriptions = new Subscriptions(deps.engine, () => onChange(this));
  }

  /** For `Context.recall`. Undefined while there is nothing to recall, which keeps findings shared. */
  get recall(): Context["recall"] {
    if (this.jobNamespaces.size === 0) return undefined;
    return (need, namespace, found) => recallJobs(this.memory, need, namespace, found);
  }

  get heldPods(): number {
    return [...this.groups].reduce((count, { pods }) => count + pods.size, 0);
  }

  /** Its pods are refused, not held, so they cannot be counted. */
  get refusesPods(): boolean {
    return this.declared?.requirement.mode === "reject-pods";
  }

  /** The state of what it declares itself, whether or not a pod is held. */
  get answer(): Answer | undefined {
    const ask = this.declared;
    return ask && cachedAnswer(this.deps.engine, { ...ask, context: { ...ask.context, recall: this.recall } });
  }

  /** Reads its declaration and policies again. Says whether what it remembers has changed. */
  refresh(): boolean {
    const { engine, policies, workloads, tenancy } = this.deps;
    const { namespace } = this.subject;
    const ask = (requirement: Requirement, keep: (need: Need) => boolean): Ask =>
      askOf(requirement, requirement.needs.filter(keep), [this.top], { namespace, ...tenancy });
    const declaration = declarationOf([this.top]);
    this.declared = declaration && ask(declaration, (need) => !isSameNode(need));

    // A policy's needs are followed only for held pods, or one dependency's outage would rewrite every tenant's status.
    const covering = new Set([
      ...policies.covering(namespace, [this.top]),
      ...policies.covering(namespace, nextPodOf(this.top)),
    ]);
    const asks = [...covering].map(({ requirement }) =>
      ask(requirement, (need) => need.kind === "needset" || this.isJob(need)),
    );
    if (this.declared) asks.push(this.declared);
    this.subscriptions.set(asks);

    const findings = leavesOf(asks.flatMap((each) => cachedAnswer(engine, each).findings));
    this.jobNeeds = findings.flatMap(({ need, state }) => {
      if (need.kind !== "object" || !this.isJob(need)) return [];
      const where = need.namespace ?? namespace;
      // An `unknown` need in another namespace may be one that the tenant is not allowed to learn about.
      return where === namespace || state !== "unknown" ? { need, namespace: where } : [];
    });
    const remembered = this.memory.keys("jobs").map((key) => this.memory.get("jobs", key)?.namespace ?? namespace);
    this.jobNamespaces = new Set([...this.jobNeeds.map((each) => each.namespace), ...remembered]);
    const jobs = [...this.jobNamespaces].flatMap((each) => [...workloads.jobsIn(each)]);
    return jobs.filter((job) => this.observe(job)).length > 0;
  }

  observe(job: Summary): boolean {
    return observeJob(this.memory, this.subject.namespace, this.jobNeeds, job);
  }

  hasStarted(revision: string | undefined): boolean {
    return revision !== undefined && this.memory.get("started", revision) !== undefined;
  }

  note(what: "started" | "held", revision: string): void {
    if (this.hasStarted(revision) || this.memory.get(what, revision)) return;
    this.memory.set(what, revision, new Date().toISOString());
    // Here too, since a replica without the Lease never reports, and would keep every run of a CronJob.
    this.memory.prune();
  }

  close(): void {
    this.subscriptions.clear();
  }

  private isJob(need: Need): boolean {
    if (need.kind !== "object" || !isRememberable(need)) return false;
    const resource = this.deps.engine.types.discovery.served?.resolve(need.type).resource;
    return resource !== undefined && sameType(resource, JOBS);
  }
}
