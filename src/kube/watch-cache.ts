import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../api/object.ts";
import { pause } from "../util/timing.ts";
import { ApiError, type Client, hasCode } from "./client.ts";
import { Informer } from "./informer.ts";
import type { Scope } from "./list.ts";
import { Objects, ReadCache, slim, type Store } from "./read-cache.ts";

const IDLE_MS = 60_000;
const POLL_MS = 1000;
const POLL_TIMEOUT_MS = 5000;

function sameVersion({ metadata }: KubeObject, was: KubeObject): boolean {
  return metadata?.resourceVersion !== undefined && metadata.resourceVersion === was.metadata?.resourceVersion;
}

class Watch extends Informer implements Store {
  readonly tried = new Promise<void>((resolve) => this.onHealth(resolve));
  usedAt = Date.now();
  private objects?: Objects;

  constructor(client: Client, scope: Scope, changed: () => void) {
    super(client, scope, { project: slim, equal: sameVersion });
    let health: unknown;
    this.onChange(() => {
      this.objects = undefined;
      if (this.synced) changed();
    });
    this.onHealth(() => {
      const was = health;
      health = this.error instanceof ApiError ? this.error.code : this.error === undefined;
      if (was !== undefined && was !== health) changed();
    });
    this.start();
  }

  read(): Objects | undefined {
    this.usedAt = Date.now();
    // A watch that has merely expired (410) lists again at once, so its objects still count.
    const current = this.synced && (this.error === undefined || hasCode(this.error, 410));
    return current ? (this.objects ??= new Objects([...this.values()])) : undefined;
  }
}

/**
 * Answers reads from watches that it starts on first use. Code that reads the cluster once can then be run again after
 * every change, at no cost to the API server.
 */
export class WatchCache extends ReadCache<Watch> {
  /** An object in this scope has changed, its watch has failed or recovered, or a poll has a new answer. */
  onChange: (scope?: Scope) => void = () => {};
  private readonly polls = new Map<string, { answer: Promise<unknown>; usedAt: number }>();

  constructor(readonly client: Client) {
    super();
  }

  /** Asks again every second. Only the first call waits, so a slow answer delays no later read. */
  poll<T>(key: string, ask: (deadline: number) => Promise<T>): Promise<T> {
    const once = (): Promise<T> => ask(Date.now() + POLL_TIMEOUT_MS);
    const known = this.polls.get(key);
    const poll = known ?? { answer: once(), usedAt: 0 };
    poll.usedAt = Date.now();
    this.polls.set(key, poll);
    const repeat = async (): Promise<void> => {
      for (;;) {
        const was = await poll.answer;
        await pause(POLL_MS);
        if (this.polls.get(key) !== poll) return;
        const now = await once();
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

  /** Ends the watches that nothing has read for a while or, with 0, all of them. */
  sweep(idleMs = IDLE_MS): void {
    for (const [key, { usedAt }] of this.polls) if (Date.now() - usedAt >= idleMs) this.polls.delete(key);
    for (const [key, store] of this.stores) {
      if (Date.now() - store.usedAt < idleMs) continue;
      store.stop();
      this.stores.delete(key);
    }
  }

  protected open(scope: Scope): Watch {
    return new Watch(this.client, scope, () => this.onChange(scope));
  }
}
