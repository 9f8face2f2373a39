import { describe, staleness, type Condition } from "../conditions.ts";
import { quote } from "../fields.ts";
import type { KubeObject } from "../object.ts";
import type { Signal } from "./signal.ts";
import { isGood, toneOf, vocabulary, wordsOf } from "./words.ts";

/** The first of these that is present speaks for the whole object. */
const OVERALL = ["ready", "available", "healthy", "succeeded", "successful", "success", "complete", "completed"];
/** These must hold even beside an overall condition. */
const VITAL = vocabulary("ready available healthy synced reconciled accepted programmed resolvedrefs valid");
/** Early steps: they count against when False, and prove nothing when True. */
const STEPS = vocabulary("created initialized scheduled");
/** Types that are named like good news, and are False on a sound object. */
const OPTIONAL = /enabled$|^(update|upgrade|newversion)s?available$|backup/;

const FINAL = vocabulary("failed failure stalled invalid denied rejected terminal fatal aborted");
const TROUBLE = vocabulary(`error errors errored degraded unhealthy unavailable unreachable unschedulable failing
  missing conflict conflicted not partially paused suspended stopped hibernated pending`);
const UNDER_WAY = vocabulary(`progressing progress reconciling creating provisioning initializing installing deploying
  starting updating upgrading restarting rolling deleting terminating waiting`);

interface Named extends Condition {
  words: string[];
  name: string;
}

/** Drops a prefix such as `example.com/`. Where a type repeats, the list is a history and the last entry stands. */
function named(conditions: Condition[]): Map<string, Named> {
  const byName = new Map<string, Named>();
  for (const condition of conditions) {
    const words = wordsOf(condition.type.slice(condition.type.lastIndexOf("/") + 1));
    const name = words.join("");
    byName.set(name, { ...condition, words, name });
  }
  return byName;
}

export function conditionSignals(object: KubeObject, conditions: Condition[], path = ""): Signal[] {
  const byName = named(conditions);
  const overall = OVERALL.map((name) => byName.get(name)).find(Boolean);
  return [...byName.values()].flatMap((condition): Signal[] => {
    const state = stateOf(condition, overall);
    if (!state) return [];
    const stale = staleness(object, condition);
    const seen = () =>
      (path && `${quote(path, 80)}: `) +
      (stale ? `${quote(condition.type, 60)} is out of date (${stale.detail})` : describe(condition));
    // Many operators restamp only what changes, so an old stamp blocks only where the verdict rests on it.
    if (stale && state === "ready" && overall && condition !== overall) return [];
    return [{ state: stale ? "waiting" : state, overall: condition === overall, seen }];
  });
}

function stateOf(condition: Named, overall: Named | undefined): Signal["state"] | undefined {
  const { words, name, status, reason } = condition;
  // Some operators list only the conditions that hold, with no status.
  const holds = status === "True" || status === "";
  if (words[0] === "no") return undefined;
  if (words.some((word) => FINAL.has(word))) {
    // One failed part, such as LastBackupFailed, is not the end of the object.
    const whole = FINAL.has(words[0] ?? "") || words.includes("terminal");
    return holds ? (whole ? "failed" : "waiting") : undefined;
  }
  if (words.some((word) => TROUBLE.has(word))) return holds ? "waiting" : undefined;
  if (words.some((word) => UNDER_WAY.has(word)) && !isGood(words.at(-1))) {
    // As on a Deployment, Progressing stays True once done, and turns False on giving up. The reason tells.
    if (status === "True")
      return reason === "NewReplicaSetAvailable" || toneOf(reason) === "good" ? undefined : "waiting";
    return toneOf(reason) === "fatal" || reason === "ProgressDeadlineExceeded" ? "waiting" : undefined;
  }
  const positive = isGood(words.at(-1)) || name.endsWith("uptodate") || VITAL.has(name);
  const counts = overall ? condition === overall || VITAL.has(name) : positive && !OPTIONAL.test(name);
  if (!counts) return undefined;
  if (holds) return STEPS.has(words.at(-1) ?? "") ? undefined : "ready";
  if (status !== "False" && status !== "Unknown") return toneOf(status) === "good" ? "ready" : "waiting";
  return status === "False" && isFinal(condition) ? "failed" : "waiting";
}

/** A reason such as ReconcileFailed is retried. A refusal is not, and neither is a run that has ended. */
function isFinal({ name, reason }: Named): boolean {
  if (name === "succeeded") return toneOf(reason) === "fatal";
  return /^(Failed|Denied|Rejected|Invalid(Spec|Config\w*)?)$|Terminal/.test(reason);
}
