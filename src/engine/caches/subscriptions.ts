import type { Need } from "../../needs/need.ts";
import type { Context } from "../evaluation/context.ts";
import type { Engine, SubscribeOptions } from "../engine.ts";

/** The needs that each key waits on. Calls `listener` with a key when the finding for one of them changes. */
export class Subscriptions<K = string> {
  private readonly current = new Map<K, (() => void)[]>();

  constructor(
    private readonly engine: Pick<Engine, "subscribe">,
    private readonly listener: (key: K) => void,
    private readonly options?: SubscribeOptions,
  ) {}

  /** Replaces what a key waits on. The new subscriptions come first, so that no cache looks idle in between. */
  set(key: K, checks: readonly { needs: readonly Need[]; context: Context }[]): void {
    const old = this.current.get(key) ?? [];
    const wake = (): void => this.listener(key);
    const stops = checks.flatMap(({ needs, context }) =>
      needs.map((need) => this.engine.subscribe(need, context, wake, this.options)),
    );
    if (stops.length > 0) this.current.set(key, stops);
    else this.current.delete(key);
    for (const stop of old) stop();
  }

  clear(): void {
    for (const key of this.current.keys()) this.set(key, []);
  }
}
