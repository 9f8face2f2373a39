import { labelOf } from "../library/results.ts";
import type { NeedResult, State } from "../library/types.ts";
import { isUnmet, seen } from "../policy/finding.ts";
import { EXIT } from "../util/errors.ts";
import { printable } from "../util/text.ts";
import { paint, STATE_STYLE } from "./terminal.ts";

/** `job/migrate: waiting (not finished: 1 active)`, in the gate's own words. */
export function lineOf(result: NeedResult, stream: NodeJS.WriteStream): string {
  const state = paint(STATE_STYLE[result.state], result.state, stream);
  return `${labelOf(result)}: ${state} (${printable(seen(result), 1000)})`;
}

/** One need that is known not to be met gives exit code 1, whatever could not be checked. */
export function exitCodeOf(results: readonly { state: State }[]): number {
  const unmet = results.filter(isUnmet);
  if (unmet.length === 0) return EXIT.ok;
  return unmet.every(({ state }) => state === "unknown") ? EXIT.unknown : EXIT.unmet;
}
