import { LRUCache } from "lru-cache";
import { CONTROLLERS, workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { CONTROLLER_REVISIONS } from "../api/resource.ts";
import type { Index, Informer } from "../kube/informer.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { controllerRevisionOf, isScaledDown } from "../core/workloads/rollout.ts";
import { type Chain, type Lineage, lineageOf, type Owner, type Workload } from "../core/workloads/workload.ts";
import type { Engine } from "../engine/engine.ts";
import type { StatusStore } from "../revisions/status-store.ts";
import type { Summary } from "../engine/evaluation/summary.ts";

/** No namespace has this name. */
const ALL = "*";

/** Whether a topmost workload has annotations of ours. */
export function declares({ owner, outer, inner }: Workload): boolean {
  return !owner && (outer ?? inner) !== undefined;
}

/**
 * Every workload in the cluster. The gate always watches these: a pod's owner has to be at hand, and so has a Job that
 * completes and is deleted in the same instant. Old ReplicaSets outnumber all the rest, so they are left out unless a
 * workload's history names them.
 */
export class Workloads {
  readonly informers = new Map<string, Informer<Summary>>();
  private readonly byOwner: Index<Summary>[] = [];
  private readonly declared: Index<Summary>[] = [];
  /** Creation timestamps are whole seconds: too coarse to tell whether a revision came before a policy. */
  private readonly appeared = new LRUCache<string, number>({ max: 5000 });

  constructor(
    private readonly engine: Engine,
    private readonly statuses: Pick<StatusStore, "informer" | "byRevision">,
  ) {}

  start(): void {
    for (const resource of CONTROLLERS) {
      const keep = resource.kind === "ReplicaSet" ? (set: KubeObject) => this.isNeeded(set) : undefined;
      const { informer } = this.engine.caches.pin(resource, keep);
      this.informers.set(resource.kind, informer);
      this.byOwner.push(informer.index(({ workload }) => (workload?.owner ? [workload.owner.uid] : [])));
      this.declared.push(
        informer.index(({ namespace = "", workload }) => (workload && declares(workload) ? [namespace, ALL] : [])),
      );
      informer.onChange((now, was) => {
        if (now && now.uid !== was?.uid && informer.synced && !this.appeared.has(now.uid))
          this.appeared.set(now.uid, Date.now());
      });
    }
  }

  get synced(): boolean {
    return this.informers.size > 0 && [...this.informers.values()].every(({ synced }) => synced);
  }

  onChange(listener: (now: Summary | undefined, was: Summary | undefined) => void): void {
    for (const informer of this.informers.values()) informer.onChange(listener);
  }

  /** Whatever has that name now, as last seen. */
  get(namespace: string, { kind, name }: Pick<Owner, "kind" | "name">): Workload | undefined {
    return this.informers.get(kind)?.get(name, namespace)?.workload;
  }

  /** In one namespace, or in all. */
  *all(namespace?: string): Iterable<Summary> {
    for (const informer of this.informers.values()) yield* informer.values(namespace);
  }

  /** The same, for those that `declares`. Looking through 60,000 records for them would stall admission. */
  declaring(namespace = ALL): Summary[] {
    return this.declared.flatMap((index) => index.get(namespace));
  }

  jobsIn(namespace: string): Iterable<Summary> {
    return this.informers.get("Job")?.values(namespace) ?? [];
  }

  /** A Deployment's ReplicaSets, or a CronJob's Jobs. */
  childrenOf(namespace: string, { kind, uid }: Owner): Workload[] {
    if (isOperator({ kind })) return [];
    const children = this.byOwner.flatMap((index) => index.get(uid));
    return children.flatMap((child) => (child.namespace === namespace && child.workload) || []);
  }

  lineage(namespace: string, self: Workload): Lineage {
    return lineageOf(self, (owner) => this.get(namespace, owner));
  }

  /** From live reads, or from the cache where those fail. */
  liveLineage(namespace: string, self: Workload, deadline: number): Promise<Lineage> {
    return this.engine.live.settle(
      (reader) =>
        lineageOf(self, (owner) => {
          const resource = workloadResource(owner.kind);
          const found = resource && reader.list({ resource, namespace, name: owner.name }).value;
          return found ? found[0]?.workload : this.get(namespace, owner);
        }),
      deadline,
      true,
    );
  }

  /**
   * When the revision of a controller's pod came to be, in epoch ms, if that can be told. Throws if it may have been
   * before `since` and cannot be read: a hold on that guess would stop a running workload's replacements.
   */
  async birthOf(namespace: string, [pod, owner]: Chain, since: number, deadline: number): Promise<number | undefined> {
    if (owner?.created === undefined) return undefined;
    const name = controllerRevisionOf(pod);
    const query = { resource: CONTROLLER_REVISIONS, namespace, name };
    const { value, problem } = name
      ? await this.engine.live.settle((reader) => reader.list(query), deadline)
      : { value: [owner] };
    if (problem && owner.created < since) throw new Error(`cannot read ControllerRevision ${name}: ${problem.reason}`);
    const created = value?.[0]?.created;
    if (created === undefined) return undefined;
    const appeared = created === owner.created ? this.appeared.get(owner.uid) : undefined;
    // An owner that only a live read has shown may be new, and must not pass for older than a policy of the same second.
    const cached = this.get(namespace, owner)?.uid === owner.uid;
    return Math.min(appeared ?? (cached ? created : Infinity), created + 999);
  }

  /** Whoever adopts a ReplicaSet inherits its history, and finds that through this cache. */
  private isNeeded(set: KubeObject): boolean {
    const { informer, byRevision } = this.statuses;
    return !isScaledDown(set) || !informer.synced || byRevision.get(set.metadata?.uid ?? "").length > 0;
  }
}
