import { Subscriptions } from "../engine/caches/subscriptions.ts";
import type { SubscribeOptions } from "../engine/engine.ts";
import type { Deps } from "../informers/deps.ts";
import { WorkQueue, type WorkQueueOptions } from "../util/work-queue.ts";

/** Calls `enqueue` for each key that an event may bear on. Gives a function that enqueues every key. */
export type Watch = (deps: Deps, enqueue: (key: string) => void) => () => void;

type Options = Pick<WorkQueueOptions<string>, "what" | "maxBackoffMs" | "expected"> &
  SubscribeOptions & { watch: Watch; resyncMs?: number };

/** The only key of a reconciler that looks after one thing, and that reconciler's options. */
export const ALL = "all";
export const SINGLE_KEY = { watch: (_, enqueue) => () => enqueue(ALL), resyncMs: 10_000 } satisfies Partial<Options>;

/** A reconciler and its queue. Keys come from `watch`, and from the needs that each key has subscribed to. */
export abstract class Controller {
  protected readonly queue: WorkQueue;
  protected readonly subscriptions: Subscriptions;
  /** Enqueues every key. */
  resync = (): void => {};
  private stopResync = (): void => {};

  constructor(
    protected readonly deps: Deps,
    private readonly options: Options,
  ) {
    const { engine, log, clock } = deps;
    this.queue = new WorkQueue({ ...options, reconcile: (key) => this.reconcile(key), log, clock });
    this.subscriptions = new Subscriptions(engine, (key) => this.enqueue(key), options);
  }

  /** Enqueues every key now, on gaining the Lease, and each minute unless `resyncMs` says otherwise. */
  start(): void {
    const { watch, resyncMs = 60_000 } = this.options;
    const all = watch(this.deps, (key) => this.enqueue(key));
    this.resync = () => all();
    const repeat = (): void => {
      this.stopResync = this.deps.clock.after(resyncMs, repeat);
      all();
    };
    this.deps.lease.onAcquire(this.resync);
    repeat();
  }

  stop(): void {
    this.stopResync();
    this.queue.stop();
    this.subscriptions.clear();
  }

  protected enqueue(key: string): void {
    this.queue.add(key);
  }

  protected abstract reconcile(key: string): Promise<void> | void;
}
