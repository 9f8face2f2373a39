import type { Deps } from "../engine/deps.ts";
import type { SubscribeOptions } from "../engine/engine.ts";
import { Subscriptions } from "../engine/subscriptions.ts";
import { isConflict } from "../kube/client.ts";
import { WorkQueue, type WorkQueueOptions } from "../util/work-queue.ts";
import type { Watch } from "./watches.ts";

type Options = Pick<WorkQueueOptions<string>, "what" | "maxBackoffMs" | "expected"> &
  SubscribeOptions & { watch: Watch };

/** A reconciler and its queue. Keys come from `watch`, and from the needs that each key has subscribed to. */
export abstract class Controller {
  protected readonly queue: WorkQueue;
  protected readonly subscriptions: Subscriptions;
  private stopResync = (): void => {};

  constructor(
    protected readonly deps: Deps,
    private readonly options: Options,
  ) {
    const { engine, log, clock } = deps;
    this.queue = new WorkQueue({ ...options, reconcile: (key) => this.reconcile(key), log, clock });
    this.subscriptions = new Subscriptions(engine, (key) => this.enqueue(key), options);
  }

  start(): void {
    this.stopResync = this.options.watch(this.deps, (key) => this.enqueue(key));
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

const RESYNC_MS = 10_000;

/** The only key of a reconciler that looks after one thing. */
export const ALL = "all";

/** A queue whose one key is reconciled by the leader only: when it is added, on gaining the Lease, and every 10 s. */
export function leaderQueue(
  what: string,
  { lease, log }: Pick<Deps, "lease" | "log">,
  reconcile: () => Promise<void>,
): WorkQueue {
  const queue: WorkQueue = new WorkQueue({
    what,
    log,
    expected: isConflict,
    async reconcile() {
      if (lease.isLeader) await reconcile();
      queue.addAfter(ALL, RESYNC_MS);
    },
  });
  lease.onAcquire(() => queue.add(ALL));
  return queue;
}
