import { setImmediate } from "node:timers/promises";
import PQueue from "p-queue";
import type { KubeObject } from "../api/object.ts";
import { cached } from "../util/maps.ts";
import type { Client } from "./client.ts";
import { listOrGet, type Scope } from "./list.ts";
import { Objects, ReadCache, slim, type Store } from "./read-cache.ts";

/** Lists each thing once, for a command that answers one question and ends. */
export class ListCache extends ReadCache {
  /** Where RBAC forbids a wide list, every name takes its own request. */
  private readonly requests = new PQueue({ concurrency: 64 });
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(private readonly client: Client) {
    super();
  }

  poll<T>(key: string, ask: (deadline: number) => Promise<T>, deadline: number): Promise<T> {
    return cached(this.answers, key, () => ask(deadline)) as Promise<T>;
  }

  protected open(scope: Scope): Store {
    let objects: Objects | undefined;
    const store = {
      scope,
      error: undefined as unknown,
      read: () => objects,
      tried: this.fetch(scope).then(
        (fetched) => void (objects = fetched),
        (error: unknown): void => void (store.error = error),
      ),
    };
    return store;
  }

  private async fetch(scope: Scope): Promise<Objects> {
    // Reads often come in a burst whose later ones widen the list. The first ones then use that list too, which saves
    // each of them a connection and its TLS handshake.
    await setImmediate();
    const wider = this.widerStore(scope);
    await wider?.tried;
    const shared = wider?.read();
    if (shared) return shared;
    const items: KubeObject[] = [];
    await this.requests.add(() => listOrGet(this.client, scope, (object) => items.push(slim(object))));
    return new Objects(items);
  }
}
