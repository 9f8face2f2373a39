import { LRUCache } from "lru-cache";
import { Subscriptions } from "../engine/caches/subscriptions.ts";
import type { Engine } from "../engine/engine.ts";
import type { Check } from "../engine/evaluation/checks.ts";
import type { Clock } from "../util/clock.ts";
import type { Call } from "./review.ts";

const AWAY_SECONDS = { least: 10, most: 40 };

/**
 * Keeps requests open. Each one takes a seat in the API server's priority and fairness queue, of which ordinary users
 * share about fifty, so there are few seats, and one namespace cannot take them all.
 */
export class WaitingRoom {
  private readonly seats = new Map<() => void, string>();
  /** When each object that keeps coming back was first turned away. */
  private readonly turnedAway = new LRUCache<string, number>({ max: 5000, ttl: 3 * AWAY_SECONDS.most * 1000 });
  private closed = false;

  constructor(
    private readonly engine: Engine,
    private readonly clock: Clock,
    private readonly maxSeats: number,
  ) {}

  get size(): number {
    return this.seats.size;
  }

  hasRoom(namespace: string): boolean {
    const own = [...this.seats.values()].filter((each) => each === namespace).length;
    return !this.closed && this.seats.size < this.maxSeats && own < Math.ceil(this.maxSeats * 0.8);
  }

  /**
   * How many seconds a request that found no room is to stay away. kubectl and Helm try eleven times, so the time grows:
   * those tries then last about as long as those of a request that is kept open.
   */
  turnAway(key: string): number {
    const now = this.clock.now();
    const since = this.turnedAway.get(key) ?? now;
    this.turnedAway.set(key, since);
    return Math.min(Math.max(Math.round((now - since) / 2000), AWAY_SECONDS.least), AWAY_SECONDS.most);
  }

  /** Calls `settled` after each change to the needs, until it says true, time runs out or the caller hangs up. */
  async wait(namespace: string, checks: readonly Check[], call: Call, settled: () => Promise<boolean>): Promise<void> {
    let over = false;
    let changed = true;
    let wake = (): void => {};
    const end = (): void => {
      over = true;
      wake();
    };
    const subscriptions = new Subscriptions(this.engine, () => {
      changed = true;
      wake();
    });
    const cancel = this.clock.after(call.deadline - this.clock.now(), end);
    call.onHangUp(end);
    this.seats.set(end, namespace);
    subscriptions.set(namespace, checks);
    try {
      while (!over) {
        if (!changed) await new Promise<void>((resolve) => (wake = resolve));
        changed = false;
        if (!over && (await settled())) return;
      }
    } finally {
      cancel();
      subscriptions.clear();
      this.seats.delete(end);
    }
  }

  /** Sends everyone away, to try again at another replica. */
  close(): void {
    this.closed = true;
    for (const end of this.seats.keys()) end();
  }
}
