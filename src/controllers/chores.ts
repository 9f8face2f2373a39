import PQueue from "p-queue";
import { hasCode } from "../kube/client.ts";
import { type Log, messageOf } from "../util/log.ts";
import { backoff, before, pause } from "../util/timing.ts";

const ATTEMPTS = 6;

/** Writes that only inform: Events, conditions and states. They are rate-limited, and give way to releases. */
export class Chores {
  private readonly queue = new PQueue({ concurrency: 4, interval: 250, intervalCap: 25 });
  private readonly waiting = new Set<string>();
  private readonly stopped = new AbortController();

  constructor(
    private readonly log: Log,
    private readonly releasesDone: () => Promise<void>,
  ) {}

  /** A chore that is waiting under the same key stands for this one, so `run` should read the state when it runs. */
  add(key: string, priority: number, run: () => Promise<void>, attempt = 1): void {
    if (this.waiting.has(key) || this.stopped.signal.aborted) return;
    this.waiting.add(key);
    const chore = async (): Promise<void> => {
      await before(Date.now() + 1000, this.releasesDone());
      this.waiting.delete(key);
      await run();
    };
    this.queue.add(chore, { priority }).catch(async (error: unknown) => {
      // Nothing can be created in a namespace that is being deleted.
      if (hasCode(error, 404) || (hasCode(error, 403) && error.message.includes("being terminated"))) return;
      this.log.warn("cannot write an Event or status", { error: messageOf(error), attempt });
      await pause(backoff(attempt + 2, 30_000), this.stopped.signal);
      if (attempt < ATTEMPTS) this.add(key, priority, run, attempt + 1);
    });
  }

  /** Gives what is queued a moment to finish. */
  async stop(): Promise<void> {
    this.stopped.abort();
    await before(Date.now() + 1000, this.queue.onIdle());
    this.queue.clear();
  }
}
