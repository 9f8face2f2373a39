import { isDeepStrictEqual } from "node:util";
import { hasFailed, isUnmet, seen } from "../core/binding/finding.ts";
import { before } from "../util/timing.ts";
import type { WithEnvironment } from "./cluster.ts";
import { InputError, NotMetError } from "./errors.ts";
import type { NeedWatcher } from "./need-watcher.ts";
import { checkNamespace, requestedNeeds } from "./parse.ts";
import { labelOf } from "./results.ts";
import type { CheckOptions, CheckReport, NeedResult, Needs, WaitOptions } from "./types.ts";

/** The API server ends a request of its own accord after this long. */
const CHECK_MS = 60_000;
/** Even a timeout of 0 gets one real look. */
const MIN_LOOK_MS = 2000;
const RECONFIRM_MS = 500;

export async function checkOnce(needs: Needs, options: WithEnvironment<CheckOptions>): Promise<CheckReport> {
  const deadline = deadlineOf(options.timeoutMs ?? CHECK_MS);
  const results = await withWatcher(needs, options, deadline, (watcher) => watcher.look(deadline));
  return { met: !results.some(isUnmet), results };
}

export async function waitFor(needs: Needs, options: WithEnvironment<WaitOptions>): Promise<NeedResult[]> {
  const deadline = deadlineOf(options.timeoutMs ?? Infinity);
  let last: NeedResult[] | undefined;
  function report(results: NeedResult[]): void {
    if (!isDeepStrictEqual(results, last)) options.onProgress?.(structuredClone((last = results)));
  }
  const results = await withWatcher(needs, options, deadline, (watcher, signal) =>
    untilMet(watcher, deadline, report, signal),
  );
  const unmet = results.filter(isUnmet);
  if (unmet.length === 0) return results;
  const lines = unmet.map((result) => `${labelOf(result)}: ${result.state} (${seen(result)})`).join("; ");
  throw unmet.some(hasFailed)
    ? new NotMetError(`a need has failed: ${lines}`, "failed", results)
    : new NotMetError(`timed out after ${options.timeoutMs} ms: ${lines}`, "timeout", results);
}

function deadlineOf(timeoutMs: number): number {
  if (typeof timeoutMs === "number" && timeoutMs >= 0) return Date.now() + timeoutMs;
  throw new InputError("timeoutMs must be a number of milliseconds, 0 or more");
}

/** However `work` ends, every connection and timer ends with it, so that the caller's process can exit. */
async function withWatcher<T>(
  needs: Needs,
  options: WithEnvironment<CheckOptions>,
  deadline: number,
  work: (watcher: NeedWatcher, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const requested = requestedNeeds(needs);
  // An unset variable in a deploy script must not pass for needs that are met.
  if (requested.length === 0 && (typeof needs === "string" || needs.length > 0))
    throw new InputError("name a need, such as service/db");
  checkNamespace(options.namespace);
  const { openNeedWatcher } = await import("./need-watcher.ts");
  options.signal?.throwIfAborted();

  const ended = new AbortController();
  const aborted = new Promise<never>((_, reject) =>
    options.signal?.addEventListener("abort", () => reject(options.signal?.reason), { signal: ended.signal }),
  );
  try {
    const opening = openNeedWatcher(requested, options, deadline, ended.signal);
    return await Promise.race([aborted, opening.then((watcher) => work(watcher, ended.signal))]);
  } finally {
    ended.abort();
  }
}

function isDecided(results: readonly NeedResult[]): boolean {
  return !results.some(isUnmet) || results.some(hasFailed);
}

/**
 * The results when all are met, when one has failed, or at `deadline`. Watches and polls lag by different amounts, so
 * they only say when to look: one live look at every need decides.
 */
export async function untilMet(
  watcher: NeedWatcher,
  deadline: number,
  show: (results: NeedResult[]) => void,
  signal: AbortSignal,
): Promise<NeedResult[]> {
  const look = () => watcher.look(Math.max(Date.now() + MIN_LOOK_MS, deadline));
  let results = await look();
  signal.throwIfAborted();
  show(results);
  if (isDecided(results) || Date.now() >= deadline) return results;

  let wake = () => {};
  signal.addEventListener("abort", () => wake());
  watcher.watch(() => wake());
  while (Date.now() < deadline) {
    const changed = new Promise<void>((resolve) => (wake = resolve));
    results = watcher.latest();
    const confirming = isDecided(results);
    if (confirming) results = await look();
    signal.throwIfAborted();
    show(results);
    if (isDecided(results)) break;
    await before(confirming ? Math.min(deadline, Date.now() + RECONFIRM_MS) : deadline, changed);
  }
  return results;
}
