import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { KubeObject } from "../api/object.ts";
import { nameOf } from "../api/resource.ts";
import type { Selector } from "../needs/need.ts";
import { matches, parseSelector } from "../needs/selector.ts";
import { pause } from "../util/timing.ts";
import { ApiError, type Client, hasCode } from "./client.ts";
import { Informer } from "./informer.ts";
import type { Scope } from "./list.ts";

/** Past this many watches on single objects of a type, one watch on the type takes further names. */
const NAMED_WATCHES = 8;
const IDLE_MS = 60_000;
const POLL_MS = 1000;

const selectors = new LRUCache<string, Selector>({ max: 10_000, memoMethod: parseSelector });

/** `managedFields` is often half of an object's size, and nothing reads it. */
function slim(object: KubeObject): KubeObject {
  delete object.metadata?.managedFields;
  return object;
}

function sameVersion({ metadata }: KubeObject, was: KubeObject): boolean {
  return metadata?.resourceVersion !== undefined && metadata.resourceVersion === was.metadata?.resourceVersion;
}

/** The objects of one watch. */
class Store extends Informer {
  /** Resolves after the first try at a list, however it went. */
  readonly tried = new Promise<void>((resolve) => this.onHealth(resolve));
  usedAt = Date.now();

  constructor(client: Client, scope: Scope, changed: () => void) {
    super(client, scope, { project: slim, equal: sameVersion });
    let health: unknown;
    this.onChange(() => this.synced && changed());
    this.onHealth(() => {
      const was = health;
      health = this.error instanceof ApiError ? this.error.code : this.error === undefined;
      if (was !== undefined && was !== health) changed();
    });
    this.start();
  }

  /** A watch that has merely expired lists again at once. */
  get current(): boolean {
    return this.synced && (this.error === undefined || hasCode(this.error, 410));
  }

  read({ namespace, name, labelSelector }: Scope): KubeObject[] {
    const selector = labelSelector ? selectors.memo(labelSelector) : [];
    return this.select(namespace, name).filter(({ metadata }) => matches(selector, metadata?.labels));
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
      ({ error } = store);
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
    for (const store of this.stores.values()) store.relist();
  }

  /** Ends the watches that nothing has read for a while, or all of them. */
  sweep(idleMs = IDLE_MS): void {
    for (const [key, { usedAt }] of this.polls) if (Date.now() - usedAt >= idleMs) this.polls.delete(key);
    for (const [key, store] of this.stores) {
      if (Date.now() - store.usedAt < idleMs) continue;
      store.stop();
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
      (store) => store.scope.name !== undefined && nameOf(store.scope.resource) === nameOf(scope.resource),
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
