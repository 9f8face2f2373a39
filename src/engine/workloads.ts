import { LRUCache } from "lru-cache";
import { CONTROLLER_REVISIONS, CONTROLLERS, workloadResource } from "../api/resource.ts";
import { controllerRevisionOf } from "../policy/pod.ts";
import type { Chain, Owner, Workload } from "../policy/workload.ts";
import type { Cache } from "./cache.ts";
import type { Engine } from "./engine.ts";
import type { Summary } from "./summary.ts";

/** A chain of owners. With `lost`, it stops short at an owner that could not be found. */
export interface Lineage {
  chain: Chain;
  lost?: Owner;
}

export function lineageOf(self: Workload, find: (owner: Owner) => Summary | undefined): Lineage {
  const chain: [Workload, ...Workload[]] = [self];
  for (let { owner } = self; owner;) {
    const found = find(owner)?.workload;
    if (found?.uid !== owner.uid) return { chain, lost: owner };
    chain.push(found);
    ({ owner } = found);
  }
  return { chain };
}

/**
 * Every workload in the cluster. The gate always watches these: a pod's owner has to be at hand, and so has a Job that
 * completes and is deleted in the same instant.
 */
export class Workloads {
  private readonly caches = new Map<string, Cache>();
  /** Creation timestamps are whole seconds: too coarse to tell whether a revision came before a policy. */
  private readonly appeared = new LRUCache<string, number>({ max: 5000 });

  constructor(private readonly engine: Engine) {}

  start(): void {
    for (const resource of CONTROLLERS) {
      const cache = this.engine.caches.pin(resource);
      this.caches.set(resource.kind, cache);
      cache.onChange((now, was) => {
        if (now && now.uid !== was?.uid && cache.watch.synced) this.appeared.set(now.uid, Date.now());
      });
    }
  }

  get synced(): boolean {
    return this.caches.size > 0 && [...this.caches.values()].every(({ watch }) => watch.synced);
  }

  onChange(listener: (now: Summary | undefined, was: Summary | undefined) => void): void {
    for (const cache of this.caches.values()) cache.onChange(listener);
  }

  /** Whatever has that name now, as last seen. */
  get(namespace: string, { kind, name }: Pick<Owner, "kind" | "name">): Summary | undefined {
    return this.caches.get(kind)?.get(namespace, name);
  }

  *all(): Iterable<Summary> {
    for (const cache of this.caches.values()) yield* cache.all();
  }

  jobsIn(namespace: string): Iterable<Summary> {
    return this.caches.get("Job")?.within(namespace) ?? [];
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
          return found ? found[0] : this.get(namespace, owner);
        }),
      deadline,
      true,
    );
  }

  /**
   * When the revision of a controller's pod came to be, in epoch ms, if that can be told. Throws if it may have been
   * before `since` and cannot be read: a hold on that guess would stop a running workload's replacements.
   */
  async birthOf(namespace: string, pod: Workload, since: number, deadline: number): Promise<number | undefined> {
    const owner = pod.owner && this.get(namespace, pod.owner);
    if (!owner || owner.uid !== pod.owner?.uid) return undefined;
    const name = controllerRevisionOf(pod);
    const query = { resource: CONTROLLER_REVISIONS, namespace, name };
    const { value, problem } = name
      ? await this.engine.live.settle((reader) => reader.list(query), deadline)
      : { value: [owner] };
    if (problem && owner.created < since) throw new Error(`cannot read ControllerRevision ${name}: ${problem.reason}`);
    const created = value?.[0]?.created;
    if (created === undefined) return undefined;
    const appeared = created === owner.created ? this.appeared.get(owner.uid) : undefined;
    return Math.min(appeared ?? created, created + 999);
  }
}
