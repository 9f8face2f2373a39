import type { Need } from "../../needs/need.ts";

// Which needs still bind a revision after its start. docs/holds.md has the rules.

/** Whether a need binds. A NeedSet's member is asked about with its `set`. */
export type Binds = (need: Need, set?: Need) => boolean;

export function isJobNeed(need: Need): boolean {
  return need.kind === "object" && /^jobs?(\.(v1\.)?batch)?$/i.test(need.type);
}

/**
 * For a revision under the scope `pod`. `declared` is given once the revision is superseded: it lists the needs that
 * its workload has today.
 */
export function bindsAfterStart(startedUnder: readonly string[], declared?: readonly Need[]): Binds {
  return (need, set) => {
    // Releases before 0.3.0 recorded a NeedSet by its name.
    const wasAsked = startedUnder.includes(need.text) || (set !== undefined && startedUnder.includes(set.text));
    if (wasAsked && isJobNeed(need)) return false;
    if (!declared) return true;
    const { text } = set ?? need;
    return (wasAsked || (need.kind === "needset" && !set)) && declared.some((each) => each.text === text);
  };
}

/** A Job that is added to a NeedSet is the next release's migration. A rollback cannot take it out of the set again. */
export function withoutSetsJobs(binds: Binds): Binds {
  return (need, set) => !(set && isJobNeed(need)) && binds(need, set);
}
