import type { Fault } from "./signal.ts";
import { isFatal, isGood, vocabulary, wordsOf } from "./words.ts";

/** Work that is under way. Unlike in a phase, not every `-ing` word is: a reason often names a part, as in ScalingActive. */
export const UNDER_WAY = vocabulary(`progressing progress reconciling creating provisioning initializing installing
  deploying starting updating upgrading restarting rolling deleting terminating waiting bootstrapping preparing migrating
  restoring recovering resizing stopping pausing`);

const UNFINISHED = vocabulary("pending queued syncing applying building processing retrying scaling incomplete");
const IMPAIRED = vocabulary(`degraded unhealthy unavailable unready unreachable unschedulable partial partially timeout
  exceeded backoff errors err failures failing missing insufficient unable unsuccessful offline disconnected stuck crash
  crashed faulted red critical`);
/** On purpose, so it is no fault in a part. */
const HALTED = vocabulary("paused suspended stopped hibernated");
const NEGATION = vocabulary("no not without zero");
const GOAL = vocabulary(`ready available healthy complete completed synced running installed deployed found reconciled
  programmed provisioned established valid accepted`);
const LACK =
  /\bno (ready|available|healthy|matching|replicas|pods|endpoints|instances|backends)\b|\bout of sync\b|\bto zero\b/;
const COMPLAINT = /^(waiting (for|on|until) (?!(the )?(next|new))|(failed|unable) to |error[: ]|cannot |could not )/i;
const DONE = vocabulary("complete completed succeeded success successful successfully done finished");

/**
 * What a reason or a state plainly holds against its subject: `JobFailed`, `PodsNotReady`, `WaitingForVolume`. It finds
 * nothing in `NoErrors`, `NotRequired` or `UpgradingSucceeded`.
 */
export function faultIn(reason: string): Fault | undefined {
  const words = wordsOf(reason);
  const denied = words.includes("not") ? words.slice(words.indexOf("not")) : [];
  if (denied.some((word) => GOAL.has(word)) || LACK.test(words.join(" "))) return "impaired";
  if (words.some((word) => NEGATION.has(word))) return undefined;
  // In WaitingForPodsReady and FailedToBecomeReady, the good word is only the aim.
  const said = words.filter((_, index) => !words.slice(0, index).some((word) => word === "for" || word === "to"));
  if (isGood(said.at(-1)) && said[0] !== "partially") return undefined;
  if (said.some(isFatal)) return "failed";
  if (said.some((word) => IMPAIRED.has(word))) return "impaired";
  return said.some((word) => UNDER_WAY.has(word) || UNFINISHED.has(word)) ? "unfinished" : undefined;
}

/** What a True condition says against itself. Of a long message only the opening counts, since the rest may quote anything. */
export function objectionIn(reason: string, message = ""): Fault | undefined {
  const text = reason || (wordsOf(message).length <= 3 ? message : "");
  const isHalted = wordsOf(text).some((word) => HALTED.has(word)) && !wordsOf(text).some((word) => NEGATION.has(word));
  return faultIn(text) ?? (isHalted || COMPLAINT.test(message) ? "unfinished" : undefined);
}

/** `Reconciled`, `ReconcileSuccess`: the controller's last pass had no error, which says nothing of what it started. */
export function saysReconciled(text: string): boolean {
  return /^(successful(ly)?)?reconcil(ed|e|iation)(success(ful)?|succeeded|completed?)?$/.test(wordsOf(text).join(""));
}

/** As on a Deployment, Progressing stays True once the work is done, and only its reason shows that. */
export function saysDone(reason: string): boolean {
  return /^New\w+Available$/.test(reason) || (wordsOf(reason).some((word) => DONE.has(word)) && !objectionIn(reason));
}

/** The user has switched this part off, so it is no fault that it is not ready. */
export function saysUnused(reason: string): boolean {
  return /(Disabled|Skipped|Not(Enabled|Configured|Defined|Specified|Required|Needed|Used|Applicable|Requested))$/.test(
    reason,
  );
}
