import { setImmediate as nextTurn, setTimeout as wait } from "node:timers/promises";
import { timerMs } from "./clock.ts";

/** Sleeps, and returns early without an error when `signal` aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await wait(ms, undefined, { signal }).catch(() => {});
}

/** Between 75% and 100% of `ms`, so that replicas and caches drift apart. */
export function jitter(ms: number): number {
  return ms * (0.75 + Math.random() / 4);
}

/** The wait after `failures` failures in a row: doubles from 200 ms up to `ceilingMs`. */
export function backoff(failures: number, ceilingMs = 10_000): number {
  return jitter(Math.min(ceilingMs, 100 * 2 ** failures));
}

/** The result of `work`, or undefined once `deadline` (epoch ms) has passed. The work itself goes on. */
export function before<T>(deadline: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, timerMs(deadline - Date.now()), undefined);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** As `Promise.all`, but a failure is thrown only once all the work has ended. */
export async function allDone(work: readonly unknown[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}

/** Work gives way to admissions after this long. */
export const SLICE_MS = 5;

let lastTurn: Promise<void> = Promise.resolve();

/** Callers go on one for each turn of the event loop, so an admission waits for one of them and not for all. */
export function ownTurn(): Promise<void> {
  return (lastTurn = lastTurn.then(() => nextTurn()));
}

/** A loop that lets other work in between slices of time. */
export async function eachInSlices<T>(items: Iterable<T>, handle: (item: T) => void): Promise<void> {
  let until = Date.now() + SLICE_MS;
  for (const item of items) {
    handle(item);
    if (Date.now() <= until) continue;
    await ownTurn();
    until = Date.now() + SLICE_MS;
  }
}
