import { setTimeout as sleep } from "node:timers/promises";

/** Thrown from a condition that can no longer come true. */
export class Hopeless extends Error {}

/**
 * Calls `condition` until it neither throws nor returns `false` or `null`, and gives its result.
 * So both `() => expect(x).toBe(1)` and `() => x === 1` work. On timeout, the last failure is thrown.
 */
export async function eventually<T>(
  condition: () => T | Promise<T>,
  { timeoutMs = 30_000, signal }: { timeoutMs?: number; signal?: AbortSignal } = {},
): Promise<Exclude<T, false | null>> {
  const deadline = Date.now() + timeoutMs;
  const untrue = new Error(`still not true after ${timeoutMs / 1000} s: ${condition}`);
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 200)) {
    let failure: unknown = untrue;
    try {
      const result = await condition();
      if (result !== false && result !== null) return result as Exclude<T, false | null>;
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      failure = error;
    }
    if (Date.now() >= deadline) throw failure;
    await sleep(pause, undefined, { signal });
  }
}
