import { describe, staleness, type Condition } from "../conditions.ts";
import { quote } from "../fields.ts";
import type { Signal, Subject } from "./signal.ts";
import { isGood, toneOf, vocabulary, wordsOf } from "./words.ts";

/** The first of these that is present speaks for the whole object. */
const OVERALL = ["ready", "available", "healthy", "succeeded", "successful", "success", "complete", "completed"];
/** These must hold even beside an overall condition. */
const VITAL = vocabulary(`ready available healthy synced reconciled accepted programmed resolvedrefs valid installed
  established`);
/** Early steps: they count against when False, and prove nothing when True. */
const STEPS = vocabulary("created initialized scheduled");
/** Types that are named like good news, and are False on a sound object. */
const OPTIONAL = /enabled$|^(update|upgrade|newversion)s?available$/;

const FINAL = vocabulary("failed failure stalled invalid denied rejected terminal fatal aborted");
const TROUBLE =
  vocabulary(`error errors errored degraded unhealthy unavailable unreachable unschedulable unready failing
  missing conflict conflicted not no partially paused suspended stopped hibernated pending fallback recoverable`);
const UNDER_WAY = vocabulary(`progressing progress reconciling creating provisioning initializing installing deploying
  starting updating upgrading restarting rolling deleting terminating waiting`);

interface Named extends Condition {
  words: string[];
  name: string;
}

/** Drops a prefix such as `example.com/`. Where a type repeats, the list is a history and the last entry stands. */
function named({ aside }: Subject, conditions: Condition[]): Map<string, Named> {
  const byName = new Map<string, Named>();
  for (const condition of conditions) {
    const type = condition.type.slice(condition.type.lastIndexOf("/") + 1);
    const words = wordsOf(type);
    if (!aside.test(type)) byName.set(words.join(""), { ...condition, words, name: words.join("") });
  }
  return byName;
}

export function conditionSignals(subject: Subject, conditions: Condition[], path = ""): Signal[] {
  const byName = named(subject, conditions);
  const overall = OVERALL.map((name) => byName.get(name)).find(Boolean);
  return [...byName.values()].flatMap((condition): Signal[] => {
    const state = isWarning(condition) ? warningState(condition) : goalState(subject, condition, overall);
    if (!state) return [];
    const stale = staleness(subject.object, condition);
    // Many operators restamp only what changes, so an old stamp blocks only where the verdict rests on it.
    if (stale && state === "ready" && overall && condition !== overall) return [];
    const seen = () =>
      (path && `${quote(path, 80)}: `) +
      (stale ? `${quote(condition.type, 60)} is out of date (${stale.detail})` : describe(condition));
    return [{ state: stale ? "waiting" : state, overall: condition === overall, grave: state === "failed", seen }];
  });
}

/** Some operators list only the conditions that hold, with no status. */
function holds({ status }: Named): boolean {
  return status === "True" || status === "";
}

/** Whether True is the bad news. */
function isWarning({ words }: Named): boolean {
  if (words.some((word) => FINAL.has(word) || TROUBLE.has(word))) return true;
  return words.some((word) => UNDER_WAY.has(word)) && !isGood(words.at(-1));
}

function warningState(condition: Named): Signal["state"] | undefined {
  const { words, name, status, reason } = condition;
  if (/^not?(warning|error|failure|failed|conflict|degraded)/.test(name)) return undefined;
  if (words.some((word) => FINAL.has(word) || TROUBLE.has(word))) {
    // One failed step, such as FetchFailed, is tried again.
    const final = FINAL.has(name) || words[0] === "invalid" || words.includes("terminal");
    return holds(condition) ? (final ? "failed" : "waiting") : undefined;
  }
  // As on a Deployment, Progressing stays True once done, and turns False on giving up. The reason tells.
  if (status === "True") return isDone(reason) ? undefined : "waiting";
  return toneOf(reason) === "fatal" || reason === "ProgressDeadlineExceeded" ? "waiting" : undefined;
}

function isDone(reason: string): boolean {
  return /^New\w+Available$/.test(reason) || (toneOf(reason) === "good" && /Complete|Succe|Done|Finished/.test(reason));
}

function goalState({ isRun }: Subject, condition: Named, overall: Named | undefined): Signal["state"] | undefined {
  const { words, name, status, reason } = condition;
  if (OPTIONAL.test(name)) return undefined;
  const last = words.at(-1) ?? "";
  const positive = isGood(last) || STEPS.has(last) || name.endsWith("uptodate");
  if (!VITAL.has(name) && (overall ? condition !== overall : !positive)) {
    return status === "False" && toneOf(reason) === "fatal" ? "waiting" : undefined;
  }
  if (isRun && last === "running") return holds(condition) ? "waiting" : undefined;
  if (holds(condition) || toneOf(status) === "good") return STEPS.has(last) ? undefined : "ready";
  return status === "False" && isFinal(condition) ? "failed" : "waiting";
}

/** A reason such as ReconcileFailed is retried. A refusal is not, and neither is a run that has ended. */
function isFinal({ name, reason }: Named): boolean {
  if (name === "succeeded") return toneOf(reason) === "fatal" || reason.endsWith("Timeout");
  return /^(Failed|Denied|Rejected|Invalid(Spec|Config\w*)?)$|Terminal/.test(reason);
}
