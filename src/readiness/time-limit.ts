import { createContext, Script, type Context } from "node:vm";
import { at } from "./fields.ts";

/** Long enough that a garbage collection or a throttled container does not cut off a sound rule. */
const GENEROUS_MS = 250;
/** The limit for a rule that has been slow too often. A sound rule takes about a hundredth of it. */
const STRICT_MS = 2;
const SLOW_MS_PER_WINDOW = 1000;
const WINDOW_MS = 60_000;

export class OutOfTime extends Error {}

let sandbox: { context: Context; script: Script } | undefined;

/** A vm timeout is the only thing that interrupts both a nested loop and a backtracking RegExp. */
export function runFor<T>(timeout: number, work: () => T): T {
  sandbox ??= { context: createContext({}), script: new Script("work()") };
  sandbox.context.work = work;
  try {
    return sandbox.script.runInContext(sandbox.context, { timeout, displayErrors: false }) as T;
  } catch (error) {
    throw at(error, "code") === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? new OutOfTime(`stopped after ${timeout} ms`) : error;
  } finally {
    sandbox.context.work = undefined;
  }
}

/**
 * Bounds one rule. A limit for each run is not enough, since a slow rule meets thousands of objects on the thread that
 * answers admission. So once slow runs have used their share of a minute, the limit is strict for the rest of it.
 */
export class TimeLimit {
  readonly #now: () => number;
  #windowEnd = 0;
  #slowMs = 0;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
  }

  /** Throws OutOfTime. */
  run<T>(work: () => T): T {
    const start = this.#now();
    if (start >= this.#windowEnd) [this.#windowEnd, this.#slowMs] = [start + WINDOW_MS, 0];
    try {
      return runFor(this.#slowMs < SLOW_MS_PER_WINDOW ? GENEROUS_MS : STRICT_MS, work);
    } finally {
      const took = this.#now() - start;
      if (took > STRICT_MS) this.#slowMs += took;
    }
  }
}
