import type { KubeObject } from "../api/object.ts";
import type { Client } from "./client.ts";
import type { Scope } from "./list.ts";
import { ListWatch } from "./list-watch.ts";

export interface InformerOptions<T> {
  /** What to keep of each object: by default all of it. Undefined keeps nothing. */
  project?: (object: KubeObject) => T | undefined;
  /** A change between equal items is not passed on. */
  equal?: (now: T, was: T) => boolean;
}

type Listener<T> = (now: T | undefined, was: T | undefined) => void;

/** The items under each key. */
export interface Index<T> {
  get(key: string): T[];
}

/** The objects of a scope, kept current by a watch. */
export class Informer<T = KubeObject> extends ListWatch {
  size = 0;
  private readonly items = new Map<string, Map<string, T>>();
  private readonly listeners: Listener<T>[] = [];
  private readonly createListeners: ((object: KubeObject) => void)[] = [];

  constructor(
    client: Client,
    scope: Scope,
    private readonly options: InformerOptions<T> = {},
  ) {
    super(client, scope);
  }

  /** Stops for good, and drops every item without telling the listeners. */
  discard(): void {
    this.stop();
    this.items.clear();
    this.size = 0;
  }

  get(name: string, namespace = ""): T | undefined {
    return this.items.get(namespace)?.get(name);
  }

  /** In one namespace, or in all. */
  *values(namespace?: string): IterableIterator<T> {
    if (namespace !== undefined) yield* this.items.get(namespace)?.values() ?? [];
    else for (const items of this.items.values()) yield* items.values();
  }

  /** The same, or just those of one name. */
  select(namespace?: string, name?: string): T[] {
    if (name === undefined) return [...this.values(namespace)];
    return (namespace === undefined ? [...this.items.keys()] : [namespace]).flatMap(
      (each) => this.get(name, each) ?? [],
    );
  }

  /** Add indexes before listeners, which then see them up to date. */
  index(keysOf: (item: T) => Iterable<string>): Index<T> {
    const index = new Map<string, Set<T>>();
    const update: Listener<T> = (now, was) => {
      for (const key of was === undefined ? [] : keysOf(was)) {
        const items = index.get(key);
        if (items?.delete(was as T) && items.size === 0) index.delete(key);
      }
      for (const key of now === undefined ? [] : keysOf(now))
        index.set(key, (index.get(key) ?? new Set<T>()).add(now as T));
    };
    for (const item of this.values()) update(item, undefined);
    this.listeners.unshift(update);
    return { get: (key) => [...(index.get(key) ?? [])] };
  }

  onChange(listener: Listener<T>): void {
    this.listeners.push(listener);
  }

  /** Hears of each object as it enters the scope, which a list cannot show: by then it may have been edited. */
  onCreate(listener: (object: KubeObject) => void): void {
    this.createListeners.push(listener);
  }

  protected put(object: KubeObject, added?: boolean): void {
    const { project = (whole) => whole as T } = this.options;
    this.change(object.metadata?.namespace, object.metadata?.name, project(object));
    if (added) for (const listener of this.createListeners) listener(object);
  }

  protected remove(namespace?: string, name?: string): void {
    this.change(namespace, name, undefined);
  }

  protected *names(): Iterable<{ namespace: string; name: string }> {
    for (const [namespace, items] of this.items) for (const name of items.keys()) yield { namespace, name };
  }

  private change(namespace = "", name = "", now: T | undefined): void {
    const items = this.items.get(namespace) ?? new Map<string, T>();
    const was = items.get(name);
    if (now === undefined ? was === undefined : was !== undefined && this.options.equal?.(now, was)) return;
    if (now === undefined) items.delete(name);
    else items.set(name, now);
    if (items.size > 0) this.items.set(namespace, items);
    else this.items.delete(namespace);
    this.size += Number(now !== undefined) - Number(was !== undefined);
    for (const listener of this.listeners) listener(now, was);
  }
}
