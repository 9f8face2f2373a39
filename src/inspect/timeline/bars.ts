// The terminal and the page draw the same bars from this.
import type { StartUp } from "./types.ts";

/** Workloads with no more than this between their start-ups are drawn as one start-up. */
const TOGETHER_MS = 60_000;

/** In ms. The bar starts `offset` after its origin, and has a held and a starting part. */
export interface Bar {
  startUp: StartUp;
  /** When the first of the workloads that started along with it was created. */
  origin: number;
  offset: number;
  held: number;
  starting: number;
}

/** Newest start-up first, and within one, in the order given. On one axis, start-ups days apart would be too thin to see. */
export function barsOf(startUps: readonly StartUp[], now: number): Bar[] {
  const origins = new Map<StartUp, number>();
  let [origin, busyUntil] = [0, -Infinity];
  for (const each of startUps.toSorted((a, b) => a.created - b.created)) {
    if (each.created > busyUntil + TOGETHER_MS) origin = each.created;
    // A workload that is still held ends at its creation here. Otherwise all later start-ups would share its time axis.
    busyUntil = Math.max(busyUntil, each.end ?? each.released ?? each.created);
    origins.set(each, origin);
  }
  const bars = startUps.map((startUp) => {
    const { created, released, end } = startUp;
    const last = Math.max(end ?? now, released ?? created);
    const [from, free] = [origins.get(startUp) ?? created, released ?? last];
    return { startUp, origin: from, offset: created - from, held: free - created, starting: last - free };
  });
  return bars.sort((a, b) => b.origin - a.origin);
}

/** The length of the axis that all bars share. */
export function spanOf(bars: readonly Bar[]): number {
  return bars.reduce((most, { offset, held, starting }) => Math.max(most, offset + held + starting), 1000);
}

/** `45s`, `2m10s`, `5h3m`, `3d2h`. Kubernetes keeps whole seconds. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const units = [["d", 86_400], ["h", 3600], ["m", 60], ["s", 1]] as const; // prettier-ignore
  const index = units.findIndex(([, size]) => seconds >= size);
  const [[unit, size] = ["s", 1], [minor, minorSize] = ["", Infinity]] = units.slice(index);
  const rest = Math.floor((seconds % size) / minorSize);
  return `${Math.floor(seconds / size)}${unit}${rest > 0 ? `${rest}${minor}` : ""}`;
}

/** What follows a bar: `held 12s, starting 3s`. */
export function describeBar({ startUp, held, starting }: Bar): string {
  const { kind, released, ready, end, waiting } = startUp;
  const verb = kind === "Job" || kind === "CronJob" ? "running" : "starting";
  if (waiting) return `${waiting === "held" ? "still held after" : "refused for"} ${formatDuration(held)}`;
  if (released === undefined) return "held for an unknown time";
  const first = held > 0 ? `held ${formatDuration(held)}, ` : "";
  if (end === undefined) return `${first}still ${verb} after ${formatDuration(starting)}`;
  return `${first}${verb} ${ready === undefined && starting === 0 ? "for an unknown time" : formatDuration(starting)}`;
}
