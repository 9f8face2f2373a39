import { setTimeout as sleep } from "node:timers/promises";

/** Thrown from a condition that can no longer come true. */
export class Hopeless extends Error {}

interface Patience {
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Repeats `look` until it gives something other than `undefined`, `null` or `false`. On timeout, throws its last failure. */
export async function waitFor<T>(
  look: () => T | Promise<T>,
  { timeoutMs = 30_000, signal }: Patience = {},
): Promise<Exclude<T, false | null | undefined>> {
  const deadline = Date.now() + timeoutMs;
  const untrue = new Error(`still not true after ${timeoutMs / 1000} s: ${look}`);
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 200)) {
    let failure: unknown = untrue;
    try {
      const result = await look();
      if (result !== false && result !== null && result !== undefined)
        return result as Exclude<T, false | null | undefined>;
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      failure = error;
    }
    if (Date.now() >= deadline) throw failure;
    await sleep(pause, undefined, { signal });
  }
}

/** Repeats `assertion` until it stops throwing. One that returns a value is a mistake: nothing would check that value. */
export async function eventually(assertion: () => void | Promise<void>, patience?: Patience): Promise<void> {
  await waitFor(async () => {
    if ((await assertion()) !== undefined) throw new Hopeless(`use waitFor for a value: ${assertion}`);
    return true;
  }, patience);
}
