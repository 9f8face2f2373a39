import { isFatal, isGood, vocabulary, wordsOf } from "./words.ts";

/** Work that is under way. Unlike in a phase, not every `-ing` word is: a reason often names a part, as in ScalingActive. */
export const UNDER_WAY = vocabulary(`progressing progress reconciling creating provisioning initializing installing
  deploying starting updating upgrading restarting rolling deleting terminating waiting bootstrapping preparing migrating
  restoring recovering resizing stopping pausing`);

const UNFINISHED = vocabulary("pending queued syncing applying building processing retrying scaling incomplete");
const IMPAIRED = vocabulary(`degraded unhealthy unavailable unready unreachable unschedulable partial partially paused
  suspended stopped hibernated timeout exceeded backoff errors failures failing`);
const NEGATION = vocabulary("no not without zero");
const GOAL = vocabulary("ready available healthy complete completed synced running installed deployed found");
const DONE = vocabulary("complete completed succeeded success successful successfully done finished");

/**
 * What a condition's reason holds against the object: `JobFailed`, `PodsNotReady`, `WaitingForVolume`. It finds nothing
 * in `NoErrors`, `NotRequired` or `UpgradingSucceeded`.
 */
export function objectionIn(reason: string): "failure" | "unfinished" | undefined {
  const words = wordsOf(reason);
  if (words.some((word, index) => word === "not" && GOAL.has(words[index + 1] ?? ""))) return "unfinished";
  if (words.some((word) => NEGATION.has(word))) return undefined;
  // In WaitingForPodsReady and FailedToBecomeReady, the good word is only the aim.
  const said = words.filter((_, index) => !words.slice(0, index).some((word) => word === "for" || word === "to"));
  if (isGood(said.at(-1)) && said[0] !== "partially") return undefined;
  if (said.some(isFatal)) return "failure";
  return said.some((word) => [UNDER_WAY, UNFINISHED, IMPAIRED].some((set) => set.has(word))) ? "unfinished" : undefined;
}

/** As on a Deployment, Progressing stays True once the work is done, and only its reason shows that. */
export function saysDone(reason: string): boolean {
  return /^New\w+Available$/.test(reason) || (wordsOf(reason).some((word) => DONE.has(word)) && !objectionIn(reason));
}

/** The user has switched this part off, so it is no fault that it is not ready. */
export function saysUnused(reason: string): boolean {
  return /(Disabled|Skipped|Not(Enabled|Required|Needed|Used|Applicable|Requested))$/.test(reason);
}
