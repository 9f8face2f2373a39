import PQueue from "p-queue";
import { hasCause, hasCode } from "../kube/client.ts";
import type { Clock } from "../util/clock.ts";
import { before } from "../util/timing.ts";

/** Which write goes first when many wait. */
export const PRIORITY = { routine: 0, newHold: 1, released: 2, urgent: 3 } as const;

/** Paces the writes that only inform: Events, conditions and states. They give way to releases. */
export class WriteLimiter {
  private readonly queue = new PQueue({ concurrency: 4, interval: 250, intervalCap: 25 });

  constructor(
    private readonly clock: Clock,
    private readonly releasesDone: () => Promise<void>,
  ) {}

  /** `write` may have waited long, so it should read the state when it runs. */
  async run(priority: number, write: () => Promise<void>): Promise<void> {
    const turn = async (): Promise<void> => {
      await before(this.clock.now() + 1000, this.releasesDone());
      await write();
    };
    await this.queue.add(turn, { priority }).catch((error: unknown) => {
      // Nothing can be created in a namespace that is gone or going.
      if (!hasCode(error, 404) && !hasCause(error, "NamespaceTerminating")) throw error;
    });
  }

  /** Gives what is queued a moment to finish. */
  async stop(): Promise<void> {
    await before(this.clock.now() + 1000, this.queue.onIdle());
    this.queue.clear();
  }
}
