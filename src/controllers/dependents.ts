import { isDeepStrictEqual } from "node:util";
import type { Summary } from "../engine/summary.ts";
import { Backlog } from "../util/backlog.ts";
import { type NeedsStatus, statusName } from "../policy/needs-status.ts";
import { declarationOf, type Workload } from "../policy/workload.ts";
import type { Chores } from "./chores.ts";
import { Dependent } from "./dependent.ts";
import { StatusStore } from "../engine/status-store.ts";
import { Reporter } from "./reporter.ts";
import type { Deps } from "../engine/deps.ts";

const SWEEP_MS = 60_000;

/** Follows every workload that declares needs, has a NeedsStatus or has held pods. */
export class Dependents {
  readonly ledger: StatusStore;
  readonly reporter: Reporter;
  private readonly byNamespace = new Map<string, Map<string, Dependent>>();
  private readonly byJobNamespace = new Map<string, Set<Dependent>>();
  private readonly stale = new Backlog<Dependent>((dependent) => this.refresh(dependent));
  private sweeper?: NodeJS.Timeout;

  constructor(
    private readonly deps: Deps,
    chores: Chores,
    /** Called when what a dependent declares or remembers has changed. */
    private readonly onChange: (dependent: Dependent) => void,
  ) {
    this.ledger = new StatusStore(deps.client, deps.engine.timings);
    this.reporter = new Reporter(deps, this.ledger, chores, (namespace) => this.within(namespace));
  }

  /** Call once the caches and the ledger are in sync. */
  start(): void {
    const { workloads, policies, lease } = this.deps;
    workloads.onChange((now, was) => this.workloadChanged(now, was));
    policies.onChange((namespace) => {
      for (const dependent of namespace === undefined ? this.all() : this.within(namespace)) this.stale.add(dependent);
    });
    this.ledger.informer.onChange((now, was) => this.statusChanged(now, was));
    lease.onAcquire(() => this.sweep());
    for (const summary of workloads.all()) this.follow(summary);
    this.sweep();
    this.sweeper = setInterval(() => this.sweep(), SWEEP_MS);
  }

  stop(): void {
    clearInterval(this.sweeper);
    this.reporter.stop();
    this.ledger.informer.stop();
    this.stale.items.clear();
  }

  *all(): Iterable<Dependent> {
    for (const dependents of this.byNamespace.values()) yield* dependents.values();
  }

  within(namespace: string): Iterable<Dependent> {
    return this.byNamespace.get(namespace)?.values() ?? [];
  }

  get(namespace: string, uid: string): Dependent | undefined {
    return this.byNamespace.get(namespace)?.get(uid);
  }

  /** The dependent for a topmost workload, up to date. */
  of(namespace: string, top: Workload): Dependent {
    const dependent = this.ensure(namespace, top);
    if (this.stale.items.has(dependent)) this.refresh(dependent);
    return dependent;
  }

  /** Lets go of a bare pod that is no longer held, once its status has been told. */
  retire(dependent: Dependent): void {
    if (dependent.top.kind === "Pod" && dependent.groups.size === 0) this.forget(dependent);
  }

  private ensure(namespace: string, top: Workload): Dependent {
    let dependent = this.get(namespace, top.uid);
    if (!dependent) {
      dependent = new Dependent(namespace, top, this.deps, this.ledger, (changed) => this.stale.add(changed));
      this.byNamespace.set(
        namespace,
        (this.byNamespace.get(namespace) ?? new Map<string, Dependent>()).set(top.uid, dependent),
      );
      this.stale.add(dependent);
    } else if (top.kind === "Pod" && !isDeepStrictEqual(top, dependent.top)) {
      dependent.top = top;
      this.stale.add(dependent);
    }
    return dependent;
  }

  private follow({ namespace = "", workload, uid }: Summary): void {
    if (!workload) return;
    const known = this.get(namespace, uid);
    if (known && workload.owner) return this.forget(known, "gone");
    if (known) {
      known.top = workload;
      this.stale.add(known);
    } else if (!workload.owner && (declarationOf([workload]) || this.ledger.of({ namespace, ...workload }))) {
      this.ensure(namespace, workload);
    }
  }

  private workloadChanged(now: Summary | undefined, was: Summary | undefined): void {
    if (was?.workload && was.uid !== now?.uid) {
      const [dependent, status] = [
        this.get(was.namespace ?? "", was.uid),
        this.ledger.informer.get(statusName(was.workload), was.namespace),
      ];
      if (dependent) this.forget(dependent, "gone");
      if (status) this.checkOwner(status);
    }
    if (now && !isDeepStrictEqual(now.workload, was?.workload)) this.follow(now);
    if (now?.workload?.kind !== "Job") return;
    // At once, and for every event: the next one may be the Job's deletion.
    for (const dependent of [...this.stale.items])
      if (dependent.subject.namespace === now.namespace && now.complete) this.refresh(dependent);
    for (const dependent of this.byJobNamespace.get(now.namespace ?? "") ?? [])
      if (dependent.observe(now)) this.changed(dependent);
  }

  private statusChanged(now: NeedsStatus | undefined, was: NeedsStatus | undefined): void {
    const status = now ?? was;
    const dependent = status && this.get(status.metadata?.namespace ?? "", status.spec.workloadUID);
    // A replica that never saves must let go too, or what it once saw would mask what the other stores later.
    dependent?.memory.settle();
    const memory = (each?: NeedsStatus): unknown[] => [each?.status?.started, each?.status?.jobs];
    if (dependent && !isDeepStrictEqual(memory(now), memory(was))) {
      this.stale.add(dependent);
      this.onChange(dependent);
    } else if (dependent) this.reporter.touch(dependent);
    else if (now && !was) this.checkOwner(now);
  }

  /** Follows the workload of a status, or discards a status that has none. */
  private checkOwner(status: NeedsStatus): void {
    const { namespace = "", ownerReferences: [owner] = [] } = status.metadata ?? {};
    const find = (): Summary | undefined => {
      const summary = owner && this.deps.workloads.get(namespace, owner);
      return summary?.uid === status.spec.workloadUID ? summary : undefined;
    };
    const summary = find();
    if (summary && !this.get(namespace, summary.uid)) this.follow(summary);
    if (!summary && owner?.kind !== "Pod") this.reporter.discard(status, () => !find());
    // A bare pod that was released while no replica held the Lease.
    const left = owner?.kind === "Pod" && !this.get(namespace, owner.uid);
    if (left) this.reporter.settleBarePod({ namespace, ...owner }, () => !this.get(namespace, owner.uid));
  }

  private sweep(): void {
    for (const status of this.ledger.informer.values()) this.checkOwner(status);
    for (const dependent of [...this.all()]) {
      const { subject, groups } = dependent;
      const exists = subject.kind === "Pod" || this.deps.workloads.get(subject.namespace, subject)?.uid === subject.uid;
      if (!exists && groups.size === 0) this.forget(dependent, "gone");
      else this.reporter.touch(dependent);
    }
  }

  private refresh(dependent: Dependent): void {
    this.stale.items.delete(dependent);
    this.index(dependent, "delete");
    const remembered = dependent.refresh();
    this.index(dependent, "add");
    if (remembered) this.changed(dependent);
    else this.reporter.touch(dependent);
  }

  private changed(dependent: Dependent): void {
    this.reporter.touch(dependent);
    this.onChange(dependent);
  }

  private index(dependent: Dependent, how: "add" | "delete"): void {
    for (const namespace of dependent.jobNamespaces) {
      const dependents = this.byJobNamespace.get(namespace) ?? new Set();
      dependents[how](dependent);
      if (dependents.size > 0) this.byJobNamespace.set(namespace, dependents);
      else this.byJobNamespace.delete(namespace);
    }
  }

  private forget(dependent: Dependent, gone?: "gone"): void {
    const { namespace, uid } = dependent.subject;
    dependent.close();
    dependent.gone = true;
    this.index(dependent, "delete");
    this.stale.items.delete(dependent);
    const dependents = this.byNamespace.get(namespace);
    if (dependents?.get(uid) === dependent) dependents.delete(uid);
    if (dependents?.size === 0) this.byNamespace.delete(namespace);
    this.reporter.leftCycle(dependent);
    if (!gone) this.reporter.settleBarePod(dependent.subject, () => !this.get(namespace, uid));
  }
}
