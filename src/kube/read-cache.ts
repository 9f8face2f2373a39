import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { KubeObject } from "../api/object.ts";
import { nameOf } from "../api/resource.ts";
import type { Selector } from "../needs/need.ts";
import { matches, parseSelector } from "../needs/selector.ts";
import { pause } from "../util/timing.ts";
import { ApiError, type Client, hasCode } from "./client.ts";
import type { Scope } from "./list.ts";
import { ListWatch } from "./list-watch.ts";

/** Past this many watches on single objects of a type, one watch on the type takes further names. */
const NAMED_WATCHES = 8;
const IDLE_MS = 60_000;
const POLL_MS = 1000;

const selectors = new LRUCache<string, Selector>({ max: 10_000, memoMethod: parseSelector });

/** The objects of one watch, by namespace and name. */
class Store {
  readonly watch: ListWatch;
  /** Resolves after the first try at a list, however it went. */
  readonly tried: Promise<void>;
  usedAt = Date.now();
  private readonly byNamespace = new Map<string, Map<string, KubeObject>>();

  constructor(client: Client, scope: Scope, changed: () => void) {
    let resolve = (): void => {};
    let health: unknown;
    this.tried = new Promise((done) => (resolve = done));
    this.watch = new ListWatch(client, scope, {
      put: (key, object) => this.set(key, object) && this.watch.synced && changed(),
      remove: (key) => this.set(key, undefined) && changed(),
      names: () => this.read({}).map(({ metadata = {} }) => metadata),
      health: () => {
        const { error } = this.watch;
        const was = health;
        health = error instanceof ApiError ? error.code : error === undefined;
        if (was !== undefined && was !== health) changed();
        resolve();
      },
    });
    this.watch.start();
  }

  /** A watch that has merely expired lists again at once. */
  get current(): boolean {
    const { synced, error } = this.watch;
    return synced && (error === undefined || hasCode(error, 410));
  }

  read({ namespace, name, labelSelector }: Partial<Scope>): KubeObject[] {
    const places = namespace === undefined ? this.byNamespace.values() : [this.byNamespace.get(namespace)];
    const selector = labelSelector ? selectors.memo(labelSelector) : [];
    const found: KubeObject[] = [];
    for (const place of places)
      for (const object of name === undefined ? (place?.values() ?? []) : [place?.get(name)])
        if (object && matches(selector, object.metadata?.labels)) found.push(object);
    return found;
  }

  /** False if this is the version that is stored already, as after a relist. */
  private set(key: string, object: KubeObject | undefined): boolean {
    const [namespace, name] = [key.slice(0, key.indexOf("/")), key.slice(key.indexOf("/") + 1)];
    const place = this.byNamespace.get(namespace) ?? new Map<string, KubeObject>();
    this.byNamespace.set(namespace, place);
    if (!object) return place.delete(name);
    const version = object.metadata?.resourceVersion;
    if (version !== undefined && place.get(name)?.metadata?.resourceVersion === version) return false;
    // Often half of an object's size, and nothing reads it.
    Reflect.deleteProperty(object.metadata ?? {}, "managedFields");
    place.set(name, object);
    return true;
  }
}

/**
 * Answers reads from watches that it starts on first use, as controller-runtime's cache does. Code that reads the
 * cluster once can then be run again after every change, at no cost to the API server.
 */
export class ReadCache {
  /** An object in this scope has changed, its watch has failed or recovered, or a poll has a new answer. */
  onChange: (scope?: Scope) => void = () => {};
  private readonly stores = new Map<string, Store>();
  private readonly polls = new Map<string, { answer: Promise<unknown>; usedAt: number }>();

  /** `everywhere` watches across namespaces, so that the number of watches does not grow with theirs. */
  constructor(
    private readonly client: Client,
    private readonly everywhere: boolean,
  ) {}

  /** Throws what the API server last answered, if that was not a list. */
  async list(asked: Scope): Promise<KubeObject[]> {
    const scope = placed(asked);
    const ready = this.peek(scope);
    if (ready) return ready;
    let error: unknown;
    for (const watched of this.choices(scope)) {
      const store = this.store(watched);
      await store.tried;
      if (store.current) return store.read(scope);
      ({ error } = store.watch);
      // RBAC may allow a single namespace, or a single name.
      if (!hasCode(error, 403, 405)) break;
    }
    throw error;
  }

  /** The same at once, if the watch on the whole type is running and in good health. */
  peek(asked: Scope): KubeObject[] | undefined {
    const scope = placed(asked);
    const { resource, fieldSelector, metadataOnly } = scope;
    const namespace = this.everywhere ? undefined : scope.namespace;
    const store = this.stores.get(keyOf({ resource, namespace, fieldSelector, metadataOnly }));
    if (!store?.current) return undefined;
    store.usedAt = Date.now();
    return store.read(scope);
  }

  /** For what cannot be watched, such as an address. Only the first call waits, so a slow answer delays no later read. */
  poll<T>(key: string, ask: () => Promise<T>): Promise<T> {
    const known = this.polls.get(key);
    const poll = known ?? { answer: ask(), usedAt: 0 };
    poll.usedAt = Date.now();
    this.polls.set(key, poll);
    const repeat = async (): Promise<void> => {
      for (;;) {
        const was = await poll.answer;
        await pause(POLL_MS);
        if (this.polls.get(key) !== poll) return;
        const now = await ask();
        poll.answer = Promise.resolve(now);
        if (!isDeepStrictEqual(now, was)) this.onChange();
      }
    };
    if (!known) repeat().catch(() => this.polls.delete(key));
    return poll.answer as Promise<T>;
  }

  /** Cuts short every backoff, and every watch on a connection that may have died silently. */
  relist(): void {
    for (const { watch } of this.stores.values()) watch.relist();
  }

  /** Ends the watches that nothing has read for a while, or all of them. */
  sweep(idleMs = IDLE_MS): void {
    for (const [key, { usedAt }] of this.polls) if (Date.now() - usedAt >= idleMs) this.polls.delete(key);
    for (const [key, { watch, usedAt }] of this.stores) {
      if (Date.now() - usedAt < idleMs) continue;
      watch.stop();
      this.stores.delete(key);
    }
  }

  /** The watches that could answer, in the order to try them. */
  private choices(scope: Scope): Scope[] {
    const named = { ...scope, labelSelector: undefined };
    const local = { ...named, name: undefined };
    const wide = [...(this.everywhere ? [{ ...local, namespace: undefined }] : []), local];
    if (scope.name === undefined) return wide;
    if (this.stores.has(keyOf(named))) return [named];
    if (wide.some((each) => this.stores.has(keyOf(each)))) return [...wide, named];
    const siblings = [...this.stores.values()].filter(
      ({ watch }) => watch.scope.name !== undefined && nameOf(watch.scope.resource) === nameOf(scope.resource),
    );
    return siblings.length < NAMED_WATCHES ? [named] : [...wide, named];
  }

  private store(scope: Scope): Store {
    const store = this.stores.get(keyOf(scope)) ?? new Store(this.client, scope, () => this.onChange(scope));
    this.stores.set(keyOf(scope), store);
    store.usedAt = Date.now();
    return store;
  }
}

function placed(scope: Scope): Scope {
  return scope.resource.namespaced ? scope : { ...scope, namespace: undefined };
}

function keyOf({ resource, namespace, name, fieldSelector, metadataOnly }: Scope): string {
  return `${nameOf(resource)} ${resource.version} ${namespace ?? ""} ${name ?? ""} ${fieldSelector ?? ""} ${!metadataOnly}`;
}
