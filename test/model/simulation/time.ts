// Virtual time for a whole process, so that the gate's timeouts, backoffs and pacing take none.
import { syncBuiltinESMExports } from "node:module";
import { install } from "@sinonjs/fake-timers";

const realImmediate = setImmediate;
const timers = install({
  now: Date.parse("2030-01-01T00:00:00Z"),
  toFake: ["Date", "performance", "setTimeout", "clearTimeout", "setInterval", "clearInterval", "setImmediate"],
});
syncBuiltinESMExports();

/** Fires timers, earliest first, until `work` is done. Promises and streams come to rest after each one. */
export async function until<T>(work: Promise<T>): Promise<T> {
  let done = false;
  const finished = work.finally(() => (done = true));
  finished.catch(() => {});
  for (;;) {
    await new Promise((resolve) => realImmediate(resolve));
    if (done) return finished;
    if (timers.countTimers() === 0) throw new Error("the simulation waits for something that nothing will do");
    timers.next();
  }
}

export const pass = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
