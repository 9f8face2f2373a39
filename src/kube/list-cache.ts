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
    const items: KubeObject[] = [];
    let objects: Objects | undefined;
    const store = {
      scope,
      error: undefined as unknown,
      read: () => objects,
      tried: this.requests
        .add(() => listOrGet(this.client, scope, (object) => items.push(slim(object))))
        .then(
          () => void (objects = new Objects(items)),
          (error: unknown): void => void (store.error = error),
        ),
    };
    return store;
  }
}
