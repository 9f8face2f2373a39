import { isDeepStrictEqual } from "node:util";
import type { Report } from "../core/status/needs-status.ts";
import type { EventSpec } from "../holds/events.ts";

/** A workload gets this many ordinary Events at once, then one a minute. */
const BURST = 10;
const SPACING_MS = 60_000;

/** What a workload's Events have told so far. */
export interface Announced {
  report: Partial<Report>;
  overdue: boolean;
  /** Moves on by a minute with each ordinary Event. */
  budgetAt: number;
}

function event(type: EventSpec["type"], reason: string, message: string): EventSpec {
  return { type, reason, message, repeats: true };
}

function unmetIn({ needs = [] }: Partial<Report>, state?: string): string[] {
  return needs.filter((each) => (state ? each.state === state : each.state !== "ready")).map(({ need }) => need);
}

function explain({ needs }: Report, which: readonly string[]): string {
  const lines = needs
    .filter(({ need, state }) => state !== "ready" && which.includes(need))
    .map(({ need, state, reason }) => `${need}: ${state} (${reason})`);
  return [...new Set(lines)].join("; ");
}

/** The Events that bring a workload's story up to `report`. `retryAt` is set if the rate limit kept some back. */
export function eventsFor(
  was: Announced,
  { report, overdue, barePod }: { report: Report; overdue: boolean; barePod: boolean },
  now: number,
): { events: EventSpec[]; announced: Announced; retryAt?: number } {
  const cycle =
    report.cycle && report.cycle !== was.report.cycle
      ? [event("Warning", "NeedsCycle", `Its needs form a cycle: ${report.cycle}`)]
      : [];
  const { rootCause, rootCauseVia } = report;
  const traced =
    rootCauseVia && rootCause !== was.report.rootCause
      ? [event("Normal", "RootCause", `Root cause: ${rootCause}, by way of ${rootCauseVia.join(" -> ")}`)]
      : [];

  // A bare pod has the other Events as a pod.
  const unmet = unmetIn(report);
  const failed = unmetIn(report, "failed").filter((need) => !barePod && !unmetIn(was.report, "failed").includes(need));
  const changed = !barePod && !isDeepStrictEqual(unmetIn(was.report), unmet);
  const timedOut =
    overdue && !was.overdue && !barePod
      ? [event("Warning", "HoldTimedOut", `Pods are still held after the timeout, for ${explain(report, unmet)}`)]
      : [];
  const told = [
    ...(failed.length > 0 ? [event("Warning", "NeedFailed", `A need has failed: ${explain(report, failed)}`)] : []),
    ...cycle,
    ...(changed && unmet.length > 0 ? [event("Normal", "NeedsUnmet", `Waiting for ${explain(report, unmet)}`)] : []),
    ...(changed && unmet.length === 0 ? [event("Normal", "NeedsMet", "No need is unmet")] : []),
    ...traced,
  ];
  if (told.length === 0) return { events: timedOut, announced: { ...was, report, overdue } };
  const allowedAt = Math.max(was.budgetAt, now - BURST * SPACING_MS) + SPACING_MS;
  if (allowedAt > now && failed.length === 0)
    return { events: timedOut, announced: { ...was, overdue }, retryAt: allowedAt };
  return { events: [...timedOut, ...told], announced: { report, overdue, budgetAt: Math.min(allowedAt, now) } };
}
