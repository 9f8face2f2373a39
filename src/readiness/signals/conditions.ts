import { describe, staleness, type Condition } from "../conditions.ts";
import { at, quote } from "../fields.ts";
import { namesPrerequisite, statesPrerequisite } from "./prerequisites.ts";
import { faultIn, objectionIn, saysDone, UNUSED } from "./reasons.ts";
import type { Signal, Subject } from "./signal.ts";
import { saysWritten, strengthOf } from "./strength.ts";
import {
  HALTED,
  hasAny,
  isDownAlone,
  isGood,
  isGoodAlone,
  isNegated,
  toneOf,
  vocabulary,
  withoutFeatures,
  wordsOf,
  worstIn,
} from "./words.ts";

/** The first of these that is present is the operator's overall verdict. */
const OVERALL = ["ready", "available", "healthy", "succeeded", "successful", "success", "complete", "completed"];
/** These must hold even beside an overall condition. */
const VITAL = vocabulary(`ready available healthy synced reconciled accepted programmed resolvedrefs valid installed
  established`);
/** Early steps: they count against when False, and prove nothing when True. */
const STEPS = vocabulary("created initialized scheduled");
/** A healthy object may have these either way. */
const OPTIONAL = /(enabled|free)$|^(update|upgrade|newversion)s?available$/;

const FINAL = vocabulary("failed failure stalled invalid denied rejected terminal fatal aborted");
const TROUBLE = vocabulary("no not pending fallback recoverable pressure");
/** `NoErrors`, `NotPaused`, `NoDiskPressure`: True is good news. */
const DOUBLE_NEGATIVE =
  /^no\w*(warning|error|fail|conflict|degraded|stalled|paused|suspended|pending|issue(?!d)|problem|drift|pressure|missing|unhealthy)/;
/** Steps that an object goes through once, before it is first ready. */
const FIRST_STEPS = vocabulary("pending creating provisioning initializing installing bootstrapping starting");

type State = Signal["state"] | undefined;

interface Named extends Condition {
  words: string[];
  name: string;
}

/** Drops a prefix such as `example.com/`. Where a type repeats, the list is a history and the newest entry stands. */
function named({ aside }: Subject, conditions: Condition[]): Map<string, Named> {
  const byName = new Map<string, Named>();
  const haveStatus = conditions.some(({ status }) => status !== "");
  for (const condition of conditions) {
    const type = condition.type.slice(condition.type.lastIndexOf("/") + 1);
    const words = wordsOf(type);
    // Go leaves out a boolean that is false. So if other conditions have a status and Ready has none, Ready is not met.
    const status = condition.status || (haveStatus && isGood(words.at(-1)) && !words.includes("not") ? "Unknown" : "");
    const name = words.join("");
    if (aside.test(type) || OPTIONAL.test(name) || isOlder(condition, byName.get(name))) continue;
    byName.set(name, { ...condition, status, words, name });
  }
  return byName;
}

function isOlder(condition: Condition, other: Condition | undefined): boolean {
  return other !== undefined && Date.parse(condition.lastTransitionTime) < Date.parse(other.lastTransitionTime);
}

export function conditionSignals(subject: Subject, conditions: Condition[], path = ""): Signal[] {
  const byName = named(subject, conditions);
  const isHistory = new Set(conditions.map(({ type }) => type)).size < conditions.length;
  const overall = OVERALL.map((name) => byName.get(name)).find(Boolean);
  const isStamped = (overall?.observedGeneration ?? at(subject.object.status, "observedGeneration")) !== undefined;
  return [...byName.values()].flatMap((condition): Signal[] => {
    if (isSuperseded(condition, overall ?? byName.get("running"), isHistory)) return [];
    const state = warningIn(condition) ? warningState(condition) : goalState(subject, condition, overall, path !== "");
    if (!state) return [];
    const stale = staleness(subject.object, condition);
    // Many operators restamp only what changes, so a side condition's old observedGeneration counts only where
    // neither the overall condition nor the status has one.
    const isSide = overall && condition !== overall && (isStamped || !VITAL.has(condition.name));
    if (stale && isSide && (state === "ready" || state === "weak")) return [];
    const seen = () =>
      (path && `${quote(path, 80)}: `) +
      (stale ? `${quote(condition.type, 60)} is out of date (${stale.detail})` : describe(condition));
    if (state === "weak" && !stale) return [{ state, seen, test: `condition=${quote(condition.type, 60)}` }];
    const [fault, lastPass] = [faultOf(condition, state), saysWritten(condition.reason)];
    return [{ state: stale ? "waiting" : state, overall: condition === overall, fault, lastPass, seen }];
  });
}

function faultOf({ name, status }: Named, state: State): Signal["fault"] {
  if (state === "failed") return "failed";
  const isDown = status === "False" ? /(ready|healthy|^available)$/.test(name) : name === "degraded";
  return state === "waiting" && isDown ? "impaired" : undefined;
}

/** How a condition that reports a problem when it is True reads. `ErrorPagesReady` is no such condition. */
function warningIn({ words, name }: Named): "trouble" | "work" | undefined {
  if (hasAny(words, TROUBLE) || hasAny(words, HALTED) || isDownAlone(words)) return "trouble";
  if (isNegated(words.at(-1)) && namesPrerequisite(words)) return "trouble";
  const plain = withoutFeatures(words);
  const fault = faultIn(plain.join(" ")) ?? (/(ready|healthy)$/.test(name) ? undefined : worstIn(plain));
  if (fault === "unfinished") return isGood(words.at(-1)) ? undefined : "work";
  return fault && "trouble";
}

/** Some operators list only the conditions that hold, with no status. */
function holds({ status }: Named): boolean {
  return status === "True" || status === "";
}

function warningState(condition: Named): State {
  const { words, name, status, reason } = condition;
  const isDenial = /^not?$/.test(words[0] ?? "") && DOUBLE_NEGATIVE.test(name);
  if (isDenial) return status === "False" && !/warning|drift/.test(name) ? "waiting" : undefined;
  if (warningIn(condition) === "trouble") {
    // One failed step, such as FetchFailed, is tried again.
    const final = FINAL.has(name) || words[0] === "invalid" || words.includes("terminal");
    return holds(condition) ? (final ? "failed" : "waiting") : undefined;
  }
  if (status === "True") return saysDone(reason) ? undefined : "waiting";
  // A Deployment's controller sets Progressing to False when it gives up.
  return toneOf(reason) === "failed" || reason === "ProgressDeadlineExceeded" ? "waiting" : undefined;
}

/**
 * Some operators only append conditions, so `Initializing=True` stays in the list after a later `Ready=True`. Where a
 * type repeats, the list is surely such a history, and an earlier error is over too.
 */
function isSuperseded(condition: Named, overall: Named | undefined, isHistory: boolean): boolean {
  if (!overall || !holds(overall) || !holds(condition)) return false;
  return (isHistory || FIRST_STEPS.has(condition.words.at(-1) ?? "")) && isOlder(condition, overall);
}

function goalState(subject: Subject, condition: Named, overall: Named | undefined, nested: boolean): State {
  const { words, name, status, reason } = condition;
  const last = words.at(-1) ?? "";
  const positive =
    isGood(last) || (isGoodAlone(words) && name !== "started") || STEPS.has(last) || name.endsWith("uptodate");
  const required = VITAL.has(name) || condition === overall;
  if (!required && status !== "True" && UNUSED.test(reason)) return undefined;
  if (!required && (overall || !positive)) return objects(condition, positive) ? "waiting" : undefined;
  if (subject.isRun && last === "running") return holds(condition) ? "waiting" : undefined;
  if (holds(condition) || toneOf(status) === "good") return heldState(subject, condition, nested);
  return status === "False" && isFinal(condition) ? "failed" : "waiting";
}

/**
 * A side condition is often False for an unused part, so only these count: ill health, a failure, work under way, and
 * a prerequisite that is not in place.
 */
function objects({ words, name, status, reason }: Named, positive: boolean): boolean {
  if (status === "True") return positive && objectionIn(reason) === "failed";
  if (statesPrerequisite(words) && (status === "False" || (status === "Unknown" && namesPrerequisite(words))))
    return true;
  if (positive && status === "False" && /Missing|NotFound|Unavailable|Unreachable/.test(reason)) return true;
  // Something that is not active may only be waiting for work.
  if (positive && faultIn(reason) === "unfinished" && !/^(active|running|scheduled)$/.test(name)) return true;
  return status === "False" && (toneOf(reason) === "failed" || /^(healthy|ready)$/.test(words.at(-1) ?? ""));
}

/** A good condition that is True counts for no more than its own reason does. */
function heldState(subject: Subject, { words, name, reason, message }: Named, nested: boolean): State {
  const objection = objectionIn(reason, message);
  // Complete=True (JobFailed) says that the work has ended, and badly.
  if (objection) return objection === "failed" && /^(completed?|finished|done)$/.test(name) ? "failed" : "waiting";
  if (STEPS.has(words.at(-1) ?? "")) return undefined;
  // Operators built on Ansible set Running=True while they reconcile, and then change only its reason.
  const isObserved = /Ready|Available|Healthy|[a-z]Running$/.test(reason) && !/reconcil/i.test(`${reason} ${message}`);
  if (name === "running" && !saysDone(reason) && !isObserved) return "weak";
  return strengthOf(subject, words, { nested, topic: words[0], reason });
}

/** An operator tries again after a reason such as ReconcileFailed, but not after a refusal or a run that has ended. */
function isFinal({ name, reason }: Named): boolean {
  if (name === "succeeded") return toneOf(reason) === "failed" || reason.endsWith("Timeout");
  return /^(Failed|Denied|Rejected|Invalid(Spec|Config\w*)?)$|Terminal/.test(reason);
}
