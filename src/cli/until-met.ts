import { before } from "../util/timing.ts";
import type { NeedWatcher } from "./need-watcher.ts";
import { isUnmet, type Row } from "./report.ts";

const LOOK_MS = 10_000;
/** Even `--timeout 0` gets one real look. */
const FIRST_LOOK_MS = 2000;
const RECONFIRM_MS = 500;

function isDecided(rows: readonly Row[]): boolean {
  return !rows.some(isUnmet) || rows.some(({ state }) => state === "failed");
}

/**
 * The rows when all are met, when one has failed, or at `deadline`. Watches and polls lag by different amounts,
 * so what they show is only a cue: one live look at everything decides.
 */
export async function untilMet(
  watcher: NeedWatcher,
  deadline: number,
  show: (rows: readonly Row[]) => void,
): Promise<Row[]> {
  const look = () => watcher.look(Date.now() + Math.min(LOOK_MS, Math.max(FIRST_LOOK_MS, deadline - Date.now())));
  let rows = await look();
  show(rows);
  if (isDecided(rows) || Date.now() >= deadline) return rows;

  let wake = () => {};
  watcher.watch(() => wake());
  while (Date.now() < deadline) {
    const changed = new Promise<void>((resolve) => (wake = resolve));
    rows = watcher.latest();
    const confirming = isDecided(rows);
    if (confirming) rows = await look();
    show(rows);
    if (isDecided(rows)) break;
    await before(confirming ? Math.min(deadline, Date.now() + RECONFIRM_MS) : deadline, changed);
  }
  return rows;
}
