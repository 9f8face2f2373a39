import { textAt } from "../fields.ts";
import { HALTED, hasAny, isDownAlone, isGood, vocabulary, wordsOf, worstIn, type Fault } from "./words.ts";

const NEGATION = vocabulary("no not without zero");
const GOAL = vocabulary(`ready available healthy complete completed synced running installed deployed found reconciled
  programmed provisioned established valid accepted assigned bound connected enough`);
const LACK =
  /\bno (ready|available|healthy|matching|replicas|pods|endpoints|instances|backends)\b|\b(out of sync|to zero|timed out)\b/;
const COMPLAINT = /^(waiting (for|on|until) (?!(the )?(next|new))|(failed|unable) to |error[: ]|cannot |could not )/i;
/** A subject of a few words, and what is wrong with it: "rollout in progress", "the pool is not ready". */
const STATEMENT = /^((?!(no|not|none|never|0|last|backup) )[\w-]+ ){1,3}(in progress|not (yet )?ready|failed(:|$))/i;
const TALLY = /\b(\d+)(?:\/| of | out of )(\d+) (?:\w+ ){0,2}(?:ready|healthy)\b/;
/** The user has switched this part off, so it is no fault that it is not ready. */
export const UNUSED =
  /(Disabled|Skipped|Not(Enabled|Configured|Defined|Specified|Required|Needed|Used|Applicable|Requested))$/;
const DONE = vocabulary("complete completed succeeded success successful successfully done finished");

/**
 * What a reason or a state plainly holds against its subject: `JobFailed`, `PodsNotReady`, `WaitingForVolume`. It finds
 * nothing in `NoErrors`, `ScalingDisabled` or `UpgradingSucceeded`.
 */
export function faultIn(reason: string): Fault | undefined {
  const words = wordsOf(reason);
  const denied = words.includes("not") ? words.slice(words.indexOf("not")) : [];
  if (hasAny(denied, GOAL) || LACK.test(words.join(" "))) return "impaired";
  if (hasAny(words, NEGATION) || UNUSED.test(reason)) return undefined;
  // In WaitingForPodsReady and FailedToBecomeReady, the good word is only the aim.
  const said = words.filter((_, index) => !words.slice(0, index).some((word) => word === "for" || word === "to"));
  return isGood(said.at(-1)) && said[0] !== "partially" ? undefined : worstIn(said);
}

/** What a good condition or state says against itself. A long message may quote anything, so only its opening counts. */
export function objectionIn(reason: string, message = ""): Fault | undefined {
  const text = reason || (wordsOf(message).length <= 3 && !/\d/.test(message) ? message : "");
  const [words, opening] = [wordsOf(text), message.slice(0, 120)];
  const isHalted = isDownAlone(words) || (hasAny(words, HALTED) && !hasAny(words, NEGATION));
  const [, have, want] = TALLY.exec(opening) ?? [];
  const complains = COMPLAINT.test(opening) || STATEMENT.test(opening) || Number(have) < Number(want);
  return faultIn(text) ?? (isHalted || complains ? "unfinished" : undefined);
}

/** What the `reason` and `message` beside a good state or flag say against it. */
export function objectionBeside(holder: unknown): Fault | undefined {
  return objectionIn(textAt(holder, "reason"), textAt(holder, "message"));
}

/** `Reconciled`, `ReconcileSuccess`: the controller's last pass had no error, which says nothing of what it started. */
export function saysReconciled(text: string): boolean {
  return /^(successful(ly)?)?reconcil(ed|e|iation)(success(ful)?|succeeded|completed?)?$/.test(wordsOf(text).join(""));
}

/** As on a Deployment, Progressing stays True once the work is done, and only its reason shows that. */
export function saysDone(reason: string): boolean {
  return /^New\w+Available$/.test(reason) || (hasAny(wordsOf(reason), DONE) && !objectionIn(reason));
}
