import type { KubeObject } from "../api/object.ts";
import type { Client } from "./client.ts";
import type { Scope } from "./list.ts";
import { keyOf, ListWatch, type Timings } from "./list-watch.ts";

export interface InformerOptions<T> {
  /** What to keep of each object. By default, all of it. */
  project?: (object: KubeObject) => T;
  timings?: Timings;
}

/** A live map of the objects in a scope. */
export class Informer<T = KubeObject> {
  readonly watch: ListWatch;
  private readonly items = new Map<string, T>();
  private readonly listeners: ((now: T | undefined, was: T | undefined) => void)[] = [];
  private readonly healthListeners: (() => void)[] = [];

  constructor(client: Client, scope: Scope, { project = (object) => object as T, timings }: InformerOptions<T> = {}) {
    this.watch = new ListWatch(
      client,
      scope,
      {
        put: (key, object) => this.change(key, project(object)),
        remove: (key) => this.change(key, undefined),
        keys: () => this.items.keys(),
        health: () => this.healthListeners.forEach((listener) => listener()),
      },
      timings,
    );
  }

  get synced(): boolean {
    return this.watch.synced;
  }

  get size(): number {
    return this.items.size;
  }

  start(): void {
    this.watch.start();
  }

  stop(): void {
    this.watch.stop();
  }

  get(name: string, namespace?: string): T | undefined {
    return this.items.get(keyOf(namespace, name));
  }

  values(): IterableIterator<T> {
    return this.items.values();
  }

  onChange(listener: (now: T | undefined, was: T | undefined) => void): void {
    this.listeners.push(listener);
  }

  /** After the first list, and whenever contact is lost or regained. */
  onHealth(listener: () => void): void {
    this.healthListeners.push(listener);
  }

  private change(key: string, now: T | undefined): void {
    const was = this.items.get(key);
    if (now === undefined) this.items.delete(key);
    else this.items.set(key, now);
    for (const listener of this.listeners) listener(now, was);
  }
}
