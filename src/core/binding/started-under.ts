import type { BindingResult } from "./binding-result.ts";
import { type Finding, isUnmet, leavesOf } from "./finding.ts";
import { isJobNeed } from "./started.ts";

type Results = readonly Pick<BindingResult, "findings">[];

function leavesIn(results: Results): Finding[] {
  return leavesOf(results.flatMap(({ findings }) => findings));
}

/** The needs in these results, with NeedSets opened up. */
export function needsAsked(results: Results): string[] {
  // A set that has yet to be read is recorded by its name, and opened up later. One that is missing has no members.
  const leaves = leavesIn(results).filter(({ need, obstacle }) => need.kind !== "needset" || obstacle);
  return [...new Set(leaves.map(({ need }) => need.text))];
}

/** For a release. One by hand or at a timeout leaves out the Jobs that it did not wait for, which are still to be met. */
export function needsReleasedUnder(results: Results): string[] {
  const skipped = leavesIn(results).filter((leaf) => isJobNeed(leaf.need) && isUnmet(leaf));
  return needsAsked(results).filter((text) => !skipped.some(({ need }) => need.text === text));
}

export function metJobNeeds(results: Results): string[] {
  return leavesIn(results).flatMap((leaf) => (isJobNeed(leaf.need) && !isUnmet(leaf) ? leaf.need.text : []));
}

/** The members of each NeedSet that could be read, by the need that names the set. */
export function setMembers(results: Results): Record<string, string[]> {
  const sets = results.flatMap(({ findings }) => findings.filter(({ parts }) => parts));
  return Object.fromEntries(sets.map((set) => [set.need.text, needsAsked([{ findings: [set] }])]));
}
