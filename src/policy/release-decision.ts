import { isBlocked } from "./decide.ts";
import type { Answer } from "../engine/binding-results.ts";

export interface Fate {
  /** `timeout` if a source gave up, rather than being met. */
  release?: "met" | "timeout";
  /** A source's timeout has passed. */
  overdue: boolean;
  /** When the next timeout passes, in epoch ms. */
  nextAt: number;
}

/** Giving up takes knowing that nothing has failed. */
function mayGiveUp({ requirement, unmet }: Answer): boolean {
  if (requirement.onTimeout !== "release" || requirement.errors.length > 0) return false;
  return !unmet.some(({ state, obstacle }) => state === "failed" || obstacle === "cold" || obstacle === "unreachable");
}

/** What becomes of a pod made at `created`. The clock is the pod's own age, so a restart of the gate resets nothing. */
export function fateOf(answers: readonly Answer[], created: number, now: number): Fate {
  const blocked = answers.filter(isBlocked);
  const due = ({ requirement }: Answer): number => created + (requirement.timeoutMs ?? Infinity);
  const lifted = blocked.every((answer) => due(answer) <= now && mayGiveUp(answer));
  return {
    release: lifted ? (blocked.length === 0 ? "met" : "timeout") : undefined,
    overdue: blocked.some((answer) => due(answer) <= now),
    nextAt: Math.min(...blocked.map(due).filter((at) => at > now)),
  };
}
