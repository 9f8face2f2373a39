import type { Need } from "../needs/need.ts";
import type { Context } from "./context.ts";
import type { Engine, SubscribeOptions } from "./engine.ts";

/** One listener's changing set of needs. */
export class Subscriptions {
  private current: (() => void)[] = [];

  constructor(
    private readonly engine: Engine,
    private readonly listener: () => void,
    private readonly options?: SubscribeOptions,
  ) {}

  set(asks: readonly { needs: readonly Need[]; context: Context }[]): void {
    const old = this.current;
    this.current = asks.flatMap(({ needs, context }) =>
      needs.map((need) => this.engine.subscribe(need, context, this.listener, this.options)),
    );
    for (const stop of old) stop();
  }

  clear(): void {
    this.set([]);
  }
}
