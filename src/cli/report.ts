import { printable } from "../util/text.ts";
import { leavesOf, seen, type Finding } from "../policy/finding.ts";
import type { State } from "../readiness/verdict.ts";
import { EXIT } from "../util/errors.ts";
import { paint, STATE_STYLE } from "./terminal.ts";
import type { RequestedNeed } from "./requested-need.ts";

/** One line of a report, and one element of its JSON form. */
export interface Row {
  need: string;
  state: State;
  reason: string;
  detail?: string;
  /** The NeedSet that it is part of. */
  via?: string;
  dependent?: string;
  namespace?: string;
}

/** A NeedSet gives a row for each member. */
export function rowsOf({ dependent, namespace }: RequestedNeed, finding: Finding): Row[] {
  const leaves = finding.parts?.length ? leavesOf([finding]) : [finding];
  return leaves.map(({ need, state, reason, detail }) => {
    const via = need === finding.need ? undefined : finding.need.text;
    return { need: need.text, state, reason, detail, via, dependent, namespace };
  });
}

export function labelOf({ need, via, dependent, namespace }: Row): string {
  const who = dependent ? `${dependent}${namespace ? ` in ${namespace}` : ""} needs ` : "";
  return printable(`${who}${need}${via ? ` (from ${via})` : ""}`, 1000);
}

/** `job/migrate: waiting (not finished: 1 active)`, in the gate's own words. */
export function lineOf(row: Row, stream: NodeJS.WriteStream): string {
  return `${labelOf(row)}: ${paint(STATE_STYLE[row.state], row.state, stream)} (${printable(seen(row), 1000)})`;
}

export function isUnmet({ state }: { state: State }): boolean {
  return state !== "ready";
}

/** One need that is known not to be met decides the matter, whatever could not be checked. */
export function exitCodeOf(rows: readonly Row[]): number {
  const unmet = rows.filter(isUnmet);
  if (unmet.length === 0) return EXIT.ok;
  return unmet.every(({ state }) => state === "unknown") ? EXIT.unknown : EXIT.unmet;
}
