// All that the package exports. Every name here is promised, so add none lightly.
import { checkOnce, waitFor } from "./library/check.ts";
import type { CheckOptions, CheckReport, NeedResult, Needs, WaitOptions } from "./library/types.ts";

export { ClusterError, InputError, NotMetError } from "./library/errors.ts";
export { judge } from "./library/judge.ts";
export { parseNeeds } from "./library/parse.ts";
export type * from "./library/types.ts";

/** Looks once at each need. A need that is unmet, or could not be checked, is a result and not an error. */
export function check(needs: Needs, options: CheckOptions = {}): Promise<CheckReport> {
  return checkOnce(needs, { ...options, env: options.env ?? process.env });
}

/**
 * Resolves when all needs are met at the same moment. Rejects with a `NotMetError` when one has failed or the time is
 * up, and with the signal's reason when it aborts.
 */
export function wait(needs: Needs, options: WaitOptions = {}): Promise<NeedResult[]> {
  return waitFor(needs, { ...options, env: options.env ?? process.env });
}
