import { hasFailed, isUnmet } from "../policy/finding.ts";
import { before } from "../util/timing.ts";
import type { NeedWatcher } from "./need-watcher.ts";
import type { NeedResult } from "./types.ts";

/** Even a timeout of 0 gets one real look. */
const MIN_LOOK_MS = 2000;
const RECONFIRM_MS = 500;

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
