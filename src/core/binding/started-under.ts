import type { HoldRecord } from "../held/hold-record.ts";
import { type BindingResult, resultOf } from "./binding-result.ts";
import { type Finding, isUnmet, leavesOf, outcomeOfSet } from "./finding.ts";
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

/** For a pod that goes now. The Jobs that an earlier start has done with are not among its findings, and still count. */
export function needsPassed(results: readonly BindingResult[]): string[] {
  return [
    ...new Set([...results.flatMap(({ binding }) => binding.startedUnder ?? []), ...needsReleasedUnder(results)]),
  ];
}

/** The record of a pod that goes now and may wait again, perhaps with no history left to say what it has passed. */
export function recordOfStart(record: HoldRecord, results: readonly BindingResult[]): HoldRecord {
  return { ...record, started: true, startedUnder: needsPassed(results) };
}

export function metJobNeeds(results: Results): string[] {
  return leavesIn(results).flatMap((leaf) => (isJobNeed(leaf.need) && !isUnmet(leaf) ? leaf.need.text : []));
}

/** The members of each NeedSet that could be read, by the need that names the set. */
export function setMembers(results: Results): Record<string, string[]> {
  const sets = results.flatMap(({ findings }) => findings.filter(({ parts }) => parts));
  return Object.fromEntries(sets.map((set) => [set.need.text, needsAsked([{ findings: [set] }])]));
}

const MET_ONCE = "it was met, and the present revision does not need it again";

/** For showing what a workload declares: a Job that its present revision no longer waits for counts as met. */
export function withJobsMet(results: readonly BindingResult[], startedUnder: readonly string[] = []): BindingResult[] {
  const amend = (finding: Finding): Finding => {
    const { need, parts } = finding;
    if (parts) return { need, ...outcomeOfSet(parts.map(amend)) };
    const met = isUnmet(finding) && isJobNeed(need) && startedUnder.includes(need.text);
    return met ? { need, state: "ready", reason: MET_ONCE } : finding;
  };
  // With no marker, its pods were never checked. Its needs are for its next revision, so they show as they stand.
  const wasChecked = ({ binding: { chain } }: BindingResult): boolean =>
    chain[0].marked || chain[0].inner !== undefined;
  return results.map((result) =>
    result.unmet.length > 0 && wasChecked(result) ? resultOf(result.binding, result.findings.map(amend)) : result,
  );
}
