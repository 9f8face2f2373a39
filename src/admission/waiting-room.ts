import { Subscriptions } from "../engine/caches/subscriptions.ts";
import type { Engine } from "../engine/engine.ts";
import type { Check } from "../engine/evaluation/checks.ts";
import type { Clock } from "../util/clock.ts";
import type { Call } from "./review.ts";

/**
 * Keeps requests open. Each one takes a seat in the API server's priority and fairness queue, of which ordinary users
 * share about fifty, so there are few places, and one namespace cannot take them all.
 */
export class WaitingRoom {
  private readonly seats = new Map<() => void, string>();
  private closed = false;

  constructor(
    private readonly engine: Engine,
    private readonly clock: Clock,
    private readonly places: number,
  ) {}

  get size(): number {
    return this.seats.size;
  }

  hasRoom(namespace: string): boolean {
    const own = [...this.seats.values()].filter((each) => each === namespace).length;
    return !this.closed && this.seats.size < this.places && own < Math.ceil(this.places * 0.8);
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
