import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../api/object.ts";
import type { Client } from "../../kube/client.ts";
import { Informer } from "../../kube/informer.ts";
import type { Scope } from "../../kube/list.ts";
import type { Selector } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { COLD, type Outcome, problemOf, type Query, type Reading } from "../evaluation/reader.ts";
import type { Summary } from "../evaluation/summary.ts";

interface Watcher {
  selector?: Selector;
  wake: () => void;
}

export interface CacheOptions {
  summarize: (object: KubeObject) => Summary;
  /** Which objects get a record. By default all do. */
  keep?: (object: KubeObject) => boolean;
  /** Asked before each new record. An outcome means that there is no room, and the cache gives up. */
  room?: () => Outcome | undefined;
}

function keyOf(namespace = "", name = ""): string {
  return `${namespace}/${name}`;
}

/** Answers queries from an Informer of summaries, and wakes those whose answer may have changed. */
export class Cache {
  readonly informer: Informer<Summary>;
  /** Set once the cache has outgrown its quota. */
  overflow?: Outcome;
  /** By `namespace/name`, or by `namespace/` for those that select by label. */
  private readonly watchers = new Map<string, Set<Watcher>>();

  constructor(
    client: Client,
    scope: Scope,
    private readonly options: CacheOptions,
  ) {
    const project = (object: KubeObject): Summary | undefined =>
      (options.keep?.(object) ?? true) && this.fits(object) ? options.summarize(object) : undefined;
    this.informer = new Informer(client, scope, { project, equal: isDeepStrictEqual });
    this.informer.onHealth(() => this.wakeAll());
    this.informer.onChange((now, was) => this.wake(now, was));
  }

  get size(): number {
    return this.informer.size;
  }

  /** Why the records cannot be believed right now. */
  get problem(): Outcome | undefined {
    if (this.overflow) return this.overflow;
    const { error, synced, scope } = this.informer;
    if (error !== undefined) return problemOf(error, scope.resource);
    return synced ? undefined : COLD;
  }

  get watched(): boolean {
    return this.watchers.size > 0;
  }

  read({ namespace, name, selector = [] }: Query): Reading<readonly Summary[]> {
    const { problem } = this;
    if (problem) return { problem };
    if (name === undefined)
      return { value: [...this.informer.values(namespace)].filter(({ labels }) => matches(selector, labels)) };
    const record = this.informer.get(name, namespace);
    return { value: record ? [record] : [] };
  }

  /** Calls `wake` when the answer to `query` may have changed. Returns how to stop. */
  subscribe({ namespace, name, selector }: Query, wake: () => void): () => void {
    const key = keyOf(namespace, name);
    const watcher = { selector: name === undefined ? selector : undefined, wake };
    const watchers = this.watchers.get(key) ?? new Set();
    this.watchers.set(key, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.watchers.delete(key);
    };
  }

  wakeAll(): void {
    for (const watchers of this.watchers.values()) for (const { wake } of watchers) wake();
  }

  private wake(now: Summary | undefined, was: Summary | undefined): void {
    const { namespace, name } = now ?? was ?? {};
    for (const { wake } of this.watchers.get(keyOf(namespace, name)) ?? []) wake();
    // A query with no namespace is for all of them.
    for (const scope of namespace ? [namespace, ""] : [""])
      for (const { selector = [], wake } of this.watchers.get(keyOf(scope)) ?? [])
        if ((now && matches(selector, now.labels)) || (was && matches(selector, was.labels))) wake();
  }

  private fits({ metadata }: KubeObject): boolean {
    if (this.overflow) return false;
    if (this.informer.get(metadata?.name ?? "", metadata?.namespace)) return true;
    this.overflow = this.options.room?.();
    if (!this.overflow) return true;
    this.informer.discard();
    this.wakeAll();
    return false;
  }
}
