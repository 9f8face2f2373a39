import type { BindingResult } from "../binding/binding-result.ts";
import { isBlocked } from "../binding/decide.ts";
import { hasFailed } from "../binding/finding.ts";
import type { Source } from "../declarations/source.ts";

export interface ReleaseDecision {
  /** `timeout` if a source gave up, rather than being met. */
  release?: "met" | "timeout";
  /** The sources that hold the pod now. */
  heldBy: Source[];
  /** A source's timeout has passed. */
  overdue: boolean;
  /** When the next timeout passes, in epoch ms. */
  nextAt: number;
}

/** A source gives up only if the gate knows that none of its needs has failed. */
function mayGiveUp({ requirement, unmet }: BindingResult): boolean {
  if (requirement.onTimeout !== "release" || requirement.errors.length > 0) return false;
  return !unmet.some(({ state, obstacle }) => state === "failed" || obstacle === "cold" || obstacle === "unreachable");
}

/** For a pod made at `created`. Timeouts count from then, so a restart of the gate resets nothing. */
export function decideRelease(results: readonly BindingResult[], created: number, now: number): ReleaseDecision {
  const blocked = results.filter(isBlocked);
  const due = ({ requirement }: BindingResult): number => created + (requirement.timeoutMs ?? Infinity);
  const holding = blocked.filter((result) => due(result) > now || !mayGiveUp(result));
  return {
    release: holding.length > 0 ? undefined : blocked.length === 0 ? "met" : "timeout",
    heldBy: holding.map(({ requirement }) => requirement.source),
    overdue: blocked.some((result) => due(result) <= now),
    nextAt: Math.min(...blocked.map(due).filter((at) => at > now)),
  };
}

/** What a held pod does to its Deployment's progress deadline. `over` once the hold has timed out or a need has failed. */
export function progressDeadlineUnder(
  results: readonly BindingResult[],
  created: number,
  now: number,
): "paused" | "over" | undefined {
  // A source that has given up no longer holds the pod, so it has no say.
  const holding = results.filter((result) => !decideRelease([result], created, now).release);
  if (holding.length === 0) return undefined;
  const { overdue, nextAt } = decideRelease(holding, created, now);
  if (overdue || results.some(({ unmet }) => unmet.some(hasFailed))) return "over";
  return nextAt < Infinity ? "paused" : undefined;
}
