import { LRUCache } from "lru-cache";
import { CONTROLLERS, workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { CONTROLLER_REVISIONS } from "../api/resource.ts";
import type { PresentRevision } from "../core/binding/dependents.ts";
import { ranWith, storedMemory } from "../core/status/memory.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { controllerRevisionOf, isHashed, isScaledDown, templateDigest } from "../core/workloads/rollout.ts";
import {
  type Chain,
  controllerOf,
  type Lineage,
  lineageOf,
  type Owner,
  type Workload,
  type WorkloadRef,
} from "../core/workloads/workload.ts";
import type { Engine } from "../engine/engine.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import { Client } from "../kube/client.ts";
import type { Index, Informer } from "../kube/informer.ts";
import type { StatusStore } from "../revisions/status-store.ts";
import type { Clock } from "../util/clock.ts";
import { ControllerRevisions } from "./controller-revisions.ts";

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
  readonly controllerRevisions: ControllerRevisions;
  readonly informers = new Map<string, Informer<Summary>>();
  private readonly byOwner: Index<Summary>[] = [];
  private readonly declared: Index<Summary>[] = [];
  /** Creation timestamps are whole seconds: too coarse to tell whether a revision came before a policy. */
  private readonly appeared = new LRUCache<string, number>({ max: 5000 });

  constructor(
    client: Client,
    private readonly engine: Engine,
    private readonly statuses: Pick<StatusStore, "informer" | "byRevision" | "of">,
    private readonly clock: Clock,
  ) {
    this.controllerRevisions = new ControllerRevisions(client);
  }

  stop(): void {
    this.controllerRevisions.informer.stop();
  }

  start(): void {
    this.controllerRevisions.informer.start();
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
          this.appeared.set(now.uid, this.clock.now());
      });
    }
  }

  get synced(): boolean {
    return [this.controllerRevisions.informer, ...this.informers.values()].every(({ synced }) => synced);
  }

  onChange(listener: (now: Summary | undefined, was: Summary | undefined) => void): void {
    for (const informer of this.informers.values()) informer.onChange(listener);
  }

  /** Whatever has that name now, as last seen. */
  get(namespace: string, { kind, name }: Pick<Owner, "kind" | "name">): Workload | undefined {
    return this.informers.get(kind)?.get(name, namespace)?.workload;
  }

  /** Whether this very workload is there, with no owner. */
  isTopmost(workload: WorkloadRef): boolean {
    const found = this.get(workload.namespace, workload);
    return found?.uid === workload.uid && !found.owner && !found.deleting;
  }

  /** The revision whose history a topmost workload's next pod goes by. After a rollback it may have yet to be made anew. */
  presentRevision(namespace: string, top: Workload): PresentRevision {
    const made = this.madeRevision(namespace, top);
    if (made.name) return made;
    return { name: ranWith(storedMemory(this.statuses.of({ namespace, ...top })?.status), top.digest) };
  }

  /** The revision that its controller has made of its present template. Each run of a CronJob is a new one. */
  madeRevision(namespace: string, top: Workload): PresentRevision {
    if (top.kind === "CronJob") return {};
    if (isHashed(top.kind)) return this.controllerRevisions.presentOf(namespace, top);
    const maker =
      top.kind === "Deployment" ? this.childrenOf(namespace, top).find(({ digest }) => digest === top.digest) : top;
    return maker?.created ? { name: maker.uid, born: this.madeAt(maker.uid, maker.created) } : {};
  }

  /** The revisions of a topmost workload that could make a pod. */
  revisionsOf(namespace: string, top: Owner): string[] {
    return this.templatesOf(namespace, top).map(({ name }) => name);
  }

  /** The same, each with its template's digest. */
  templatesOf(namespace: string, top: Owner): { name: string; digest?: string }[] {
    return isHashed(top.kind)
      ? this.controllerRevisions.templatesOf(top)
      : this.childrenOf(namespace, top).map(({ uid, digest }) => ({ name: uid, digest }));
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
    // An owner that only a live read has shown may be new, and must not pass for older than a policy of the same second.
    const cached = this.get(namespace, owner)?.uid === owner.uid;
    if (!cached) return created + 999;
    return created === owner.created ? this.madeAt(owner.uid, created) : created;
  }

  private madeAt(uid: string, created: number): number {
    return Math.min(this.appeared.get(uid) ?? created, created + 999);
  }

  /** Whoever adopts a ReplicaSet inherits its history, and finds that through this cache. */
  private isNeeded(set: KubeObject): boolean {
    const { informer, byRevision } = this.statuses;
    if (!isScaledDown(set) || !informer.synced || byRevision.get(set.metadata?.uid ?? "").length > 0) return true;
    // A rollback has made it the present one, which its controller shows by giving it the newest revision number.
    const owner = this.informers.get("ReplicaSet")?.synced ? controllerOf(set) : undefined;
    return owner !== undefined && this.get(set.metadata?.namespace ?? "", owner)?.digest === templateDigest(set);
  }
}
