import { isDeepStrictEqual } from "node:util";
import type { Client } from "../kube/client.ts";
import type { Scope } from "../kube/list.ts";
import { keyOf, ListWatch, type Timings } from "../kube/list-watch.ts";
import type { Selector } from "../needs/need.ts";
import { matches } from "../needs/selector.ts";
import type { KubeObject } from "../api/object.ts";
import { COLD, type Outcome, problemOf, type Query, type Reading } from "./reader.ts";
import type { Summary } from "./summary.ts";

interface Watcher {
  selector?: Selector;
  wake: () => void;
}

export interface CacheOptions {
  client: Client;
  timings: Timings;
  summarize: (object: KubeObject) => Summary;
  /** Asked before each new record. An outcome means that there is no room, and the cache gives up. */
  room?: () => Outcome | undefined;
}

/** The summaries of one scope's objects, kept current by a watch. */
export class Cache {
  readonly watch: ListWatch;
  size = 0;
  /** Set once the cache has outgrown its quota. */
  overflow?: Outcome;
  private readonly records = new Map<string, Map<string, Summary>>();
  /** By `namespace/name`, or by `namespace/` for those that select by label. */
  private readonly watchers = new Map<string, Set<Watcher>>();
  private readonly listeners: ((now: Summary | undefined, was: Summary | undefined) => void)[] = [];

  constructor(
    readonly scope: Scope,
    private readonly options: CacheOptions,
  ) {
    const sink = {
      put: (key: string, object: KubeObject) => this.change(key, options.summarize(object)),
      remove: (key: string) => this.change(key, undefined),
      keys: () => this.keys(),
      health: () => this.wakeAll(),
    };
    this.watch = new ListWatch(options.client, scope, sink, options.timings);
  }

  /** Why the records cannot be believed right now. */
  get problem(): Outcome | undefined {
    if (this.overflow) return this.overflow;
    if (this.watch.error !== undefined) return problemOf(this.watch.error, this.scope.resource);
    return this.watch.synced ? undefined : COLD;
  }

  get watched(): boolean {
    return this.watchers.size > 0;
  }

  read({ namespace, name, selector = [] }: Query): Reading<readonly Summary[]> {
    const { problem } = this;
    if (problem) return { problem };
    if (name === undefined) {
      const records = namespace === undefined ? this.all() : this.within(namespace);
      return { value: [...records].filter(({ labels }) => matches(selector, labels)) };
    }
    const record = this.get(namespace ?? "", name);
    return { value: record ? [record] : [] };
  }

  /** The last that was seen, however long ago. */
  get(namespace: string, name: string): Summary | undefined {
    return this.records.get(namespace)?.get(name);
  }

  within(namespace: string): Iterable<Summary> {
    return this.records.get(namespace)?.values() ?? [];
  }

  *all(): Iterable<Summary> {
    for (const records of this.records.values()) yield* records.values();
  }

  /** Calls `wake` when the answer to `query` may have changed. Returns how to stop. */
  subscribe({ namespace, name, selector }: Query, wake: () => void): () => void {
    const key = keyOf(namespace, name ?? "");
    const watcher = { selector: name === undefined ? selector : undefined, wake };
    const watchers = this.watchers.get(key) ?? new Set();
    this.watchers.set(key, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.watchers.delete(key);
    };
  }

  /** Hears every change, in order, before any subscriber is woken. */
  onChange(listener: (now: Summary | undefined, was: Summary | undefined) => void): void {
    this.listeners.push(listener);
  }

  wakeAll(): void {
    for (const watchers of this.watchers.values()) for (const { wake } of watchers) wake();
  }

  private *keys(): Iterable<string> {
    for (const { namespace, name } of this.all()) yield keyOf(namespace, name);
  }

  private change(key: string, now: Summary | undefined): void {
    const [namespace = "", name = ""] = key.split("/");
    const records = this.records.get(namespace) ?? new Map<string, Summary>();
    const was = records.get(name);
    if (this.overflow || isDeepStrictEqual(now, was)) return;
    if (!was && this.outgrown()) return;
    if (now) records.set(now.name, now);
    else records.delete(name);
    if (records.size > 0) this.records.set(namespace, records);
    else this.records.delete(namespace);
    this.size += Number(now !== undefined) - Number(was !== undefined);

    for (const listener of this.listeners) listener(now, was);
    for (const { wake } of this.watchers.get(key) ?? []) wake();
    // A need with -A subscribes with no namespace.
    for (const scope of namespace ? [namespace, ""] : [""]) {
      for (const { selector = [], wake } of this.watchers.get(keyOf(scope, "")) ?? []) {
        if ((now && matches(selector, now.labels)) || (was && matches(selector, was.labels))) wake();
      }
    }
  }

  private outgrown(): boolean {
    this.overflow = this.options.room?.();
    if (!this.overflow) return false;
    this.watch.stop();
    this.records.clear();
    this.size = 0;
    this.wakeAll();
    return true;
  }
}
