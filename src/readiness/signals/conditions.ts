import { describe, staleness, type Condition } from "../conditions.ts";
import { quote } from "../fields.ts";
import { objectionIn, saysDone, saysReconciled, saysUnused, UNDER_WAY } from "./reasons.ts";
import type { Fault, Signal, Subject } from "./signal.ts";
import { strengthOf } from "./strength.ts";
import { isGood, toneOf, vocabulary, wordsOf } from "./words.ts";

/** The first of these that is present is the operator's overall verdict. */
const OVERALL = ["ready", "available", "healthy", "succeeded", "successful", "success", "complete", "completed"];
/** These must hold even beside an overall condition. */
const VITAL = vocabulary(`ready available healthy synced reconciled accepted programmed resolvedrefs valid installed
  established`);
/** Early steps: they count against when False, and prove nothing when True. */
const STEPS = vocabulary("created initialized scheduled");
/** These types end in a good word, but are False on a healthy object. */
const OPTIONAL = /enabled$|^(update|upgrade|newversion)s?available$/;

const FINAL = vocabulary("failed failure stalled invalid denied rejected terminal fatal aborted");
const TROUBLE =
  vocabulary(`error errors errored degraded unhealthy unavailable unreachable unschedulable unready failing
  missing conflict conflicted not no partially paused suspended stopped hibernated pending fallback recoverable offline
  disconnected expired insufficient`);
/** Trouble only as a whole type: `UpgradeBlocked=True` is found on a healthy object. */
const TROUBLE_ALONE =
  /^(blocked|stuck|deleted|terminated|cancell?ed|timeout|timedout|inactive|orphaned|unsynced|outofsync)$/;
/** `NoErrors`, `NotPaused`: True is good news. */
const DOUBLE_NEGATIVE =
  /^not?(warning|error|fail|conflict|degraded|stalled|paused|suspended|pending|issue|problem|drift)/;
/** Steps that an object goes through once, before it is first ready. */
const FIRST_STEPS = vocabulary("creating provisioning initializing installing bootstrapping starting");

type State = Signal["state"] | undefined;

interface Named extends Condition {
  words: string[];
  name: string;
}

/** Drops a prefix such as `example.com/`. Where a type repeats, the list is a history and the last entry stands. */
function named({ aside }: Subject, conditions: Condition[]): Map<string, Named> {
  const byName = new Map<string, Named>();
  const haveStatus = conditions.some(({ status }) => status !== "");
  for (const condition of conditions) {
    const type = condition.type.slice(condition.type.lastIndexOf("/") + 1);
    const words = wordsOf(type);
    // Go leaves out a status that is false, so a goal that alone has none is not met.
    const status = condition.status || (haveStatus && isGood(words.at(-1)) && !words.includes("not") ? "Unknown" : "");
    if (!aside.test(type)) byName.set(words.join(""), { ...condition, status, words, name: words.join("") });
  }
  return byName;
}

export function conditionSignals(subject: Subject, conditions: Condition[], path = ""): Signal[] {
  const byName = named(subject, conditions);
  const isHistory = new Set(conditions.map(({ type }) => type)).size < conditions.length;
  const overall = OVERALL.map((name) => byName.get(name)).find(Boolean);
  return [...byName.values()].flatMap((condition): Signal[] => {
    if (isSuperseded(condition, overall, isHistory)) return [];
    const state = isWarning(condition) ? warningState(condition) : goalState(subject, condition, overall, path !== "");
    if (!state) return [];
    const stale = staleness(subject.object, condition);
    // Many operators restamp only what changes, so an old generation counts only on a condition that decides.
    if (stale && (state === "ready" || state === "weak") && overall && condition !== overall) return [];
    const seen = () =>
      (path && `${quote(path, 80)}: `) +
      (stale ? `${quote(condition.type, 60)} is out of date (${stale.detail})` : describe(condition));
    if (state === "weak" && !stale) return [{ state, seen, test: `condition=${quote(condition.type, 60)}` }];
    const [fault, lastPass] = [faultOf(condition, state), saysReconciled(condition.reason)];
    return [{ state: stale ? "waiting" : state, overall: condition === overall, fault, lastPass, seen }];
  });
}

function faultOf({ name, status }: Named, state: State): Fault | undefined {
  if (state === "failed") return "failed";
  const isDown = status === "False" ? /(ready|healthy|^available)$/.test(name) : name === "degraded";
  return state === "waiting" && isDown ? "impaired" : undefined;
}

function isTrouble({ words, name }: Named): boolean {
  return words.some((word) => FINAL.has(word) || TROUBLE.has(word)) || TROUBLE_ALONE.test(name);
}

/** Some operators list only the conditions that hold, with no status. */
function holds({ status }: Named): boolean {
  return status === "True" || status === "";
}

/** Whether the condition reports a problem when it is True. */
function isWarning(condition: Named): boolean {
  const { words } = condition;
  return isTrouble(condition) || (words.some((word) => UNDER_WAY.has(word)) && !isGood(words.at(-1)));
}

function warningState(condition: Named): State {
  const { words, name, status, reason } = condition;
  if (DOUBLE_NEGATIVE.test(name)) return status === "False" && !/warning|drift/.test(name) ? "waiting" : undefined;
  if (isTrouble(condition)) {
    // One failed step, such as FetchFailed, is tried again.
    const final = FINAL.has(name) || words[0] === "invalid" || words.includes("terminal");
    return holds(condition) ? (final ? "failed" : "waiting") : undefined;
  }
  if (status === "True") return saysDone(reason) ? undefined : "waiting";
  // A Deployment's controller sets Progressing to False when it gives up.
  return toneOf(reason) === "fatal" || reason === "ProgressDeadlineExceeded" ? "waiting" : undefined;
}

/**
 * Some operators only append conditions, so `Initializing=True` stays in the list after a later `Ready=True`. Where a
 * type repeats, the list is surely such a history, and an earlier error is over too.
 */
function isSuperseded(condition: Named, overall: Named | undefined, isHistory: boolean): boolean {
  const { words, lastTransitionTime } = condition;
  if (!overall || !holds(overall) || !holds(condition)) return false;
  if (!isHistory && !FIRST_STEPS.has(words.at(-1) ?? "")) return false;
  return Date.parse(lastTransitionTime) < Date.parse(overall.lastTransitionTime);
}

function goalState(subject: Subject, condition: Named, overall: Named | undefined, nested: boolean): State {
  const { words, name, status, reason } = condition;
  if (OPTIONAL.test(name)) return undefined;
  const last = words.at(-1) ?? "";
  const positive = isGood(last) || STEPS.has(last) || name.endsWith("uptodate");
  const required = VITAL.has(name) || condition === overall;
  if (!required && status !== "True" && saysUnused(reason)) return undefined;
  if (!required && (overall || !positive)) return objects(condition, positive) ? "waiting" : undefined;
  if (subject.isRun && last === "running") return holds(condition) ? "waiting" : undefined;
  if (holds(condition) || toneOf(status) === "good") return heldState(subject, condition, nested);
  return status === "False" && isFinal(condition) ? "failed" : "waiting";
}

/** A side condition is often False for a part that is not in use, so it counts only if it is about health or names a failure. */
function objects({ words, status, reason }: Named, positive: boolean): boolean {
  if (status === "True") return positive && objectionIn(reason) === "failed";
  if (status !== "False") return false;
  return toneOf(reason) === "fatal" || words.at(-1) === "healthy" || words.at(-1) === "ready";
}

/** A good condition that is True counts for no more than its own reason does. */
function heldState(subject: Subject, { words, name, reason, message }: Named, nested: boolean): State {
  const objection = objectionIn(reason, message);
  // Complete=True (JobFailed) says that the work has ended, and badly.
  if (objection) return objection === "failed" && /^(completed?|finished|done)$/.test(name) ? "failed" : "waiting";
  if (STEPS.has(words.at(-1) ?? "")) return undefined;
  // Operators built on Ansible set Running=True while they reconcile, and then change only its reason.
  if (name === "running" && !saysDone(reason) && !/Ready|Available|Healthy/.test(reason)) return "weak";
  return strengthOf(subject, words, { nested, topic: words[0], reason });
}

/** A reason such as ReconcileFailed is retried. A refusal is not, and neither is a run that has ended. */
function isFinal({ name, reason }: Named): boolean {
  if (name === "succeeded") return toneOf(reason) === "fatal" || reason.endsWith("Timeout");
  return /^(Failed|Denied|Rejected|Invalid(Spec|Config\w*)?)$|Terminal/.test(reason);
}
