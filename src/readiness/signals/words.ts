/** What is wrong. The operator may recover from `impaired`, but not from `failed`. */
export type Fault = "failed" | "impaired" | "unfinished";

export function vocabulary(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

// FAILED, IMPAIRED, UNDER_WAY and HALTED mean the same in a state, a flag, a condition's type and its reason.
const FAILED = vocabulary(`failed failure fail error errored invalid rejected denied aborted cancelled canceled
  stalled fatal terminal expired revoked lost unauthorized forbidden refused`);
const IMPAIRED = vocabulary(`degraded unhealthy unavailable unready unreachable unschedulable partial partially
  timeout exceeded backoff errors err failures failing missing insufficient unable unsuccessful offline disconnected stuck
  crash crashed faulted red critical conflict conflicted misconfigured broken bad`);
const UNDER_WAY = vocabulary(`progressing progress reconciling creating provisioning initializing installing
  deploying starting updating upgrading restarting rolling deleting terminating waiting bootstrapping preparing migrating
  restoring recovering resizing stopping pausing pending queued syncing applying building processing retrying scaling
  draining finalizing incomplete awaiting`);
/** The user asked for this, so a halted part is no fault of the object's. */
export const HALTED = vocabulary("paused suspended stopped hibernated");

// DOWN and BUSY count anywhere in a state, but a reason or a type may use them of something else, as in OldPodsDeleted.
const DOWN = vocabulary(`not no non un unknown unbound unsupported inactive down yellow amber halted disabled deleted
  terminated blocked timed warning out outdated mismatch false warn stale dead noncompliant orphaned
  delete rollback shutdown maintenance`);
const BUSY = vocabulary("wait new init needed required requires requested");

const GOOD = vocabulary(`ready available healthy running active succeeded succeed success successful successfully
  complete completed established programmed reconciled synced synchronized deployed installed provisioned bound online ok
  green valid validated accepted admitted applied configured connected created done finished operational
  stable issued enabled published serving working passing passed pass compliant resolved registered attached activated
  normal updated exists promoted loaded true usable reachable discoverable verified fulfilled satisfied streaming
  replicating listening watching propagated authenticated formed converged`);

/** Good only as the whole text: "Up" means ready, but "ScaleUp" does not. */
const GOOD_ALONE =
  /^(up|uptodate|insync|inuse|current|live|alive|steady|started|inservice|functional|enforced|realized|unsealed|quorate|ready(to|for)use|acceptingconnections?|servingtraffic|atlatest.*)$/;

/** A server in one of these states is ready, but something that runs to completion is not. */
const ONGOING = vocabulary("running started active created accepted streaming replicating listening watching");

/** Nouns, which say nothing of progress. */
const NOT_BUSY = vocabulary(`binding monitoring logging routing networking setting string ring mapping tracing`);

/** `NotReady`, `NOT_READY` and `not ready` all give `not`, `ready`. */
export function wordsOf(text: string): string[] {
  return (text.slice(0, 120).match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

export function isGood(word: string | undefined): boolean {
  return GOOD.has(word ?? "");
}

/** `InSync`, `Alive`: a whole type or state that is good, although its last word is not good everywhere. */
export function isGoodAlone(words: readonly string[]): boolean {
  return GOOD_ALONE.test(words.join(""));
}

/** `Unsynced`, `Unmet`. */
export function isNegated(word = ""): boolean {
  return word === "unmet" || (word.startsWith("un") && isGood(word.slice(2)));
}

export function hasAny(words: readonly string[], list: ReadonlySet<string>): boolean {
  return words.some((word) => list.has(word));
}

export function worstIn(words: readonly string[]): Fault | undefined {
  if (hasAny(words, FAILED)) return "failed";
  if (hasAny(words, IMPAIRED)) return "impaired";
  return hasAny(words, UNDER_WAY) ? "unfinished" : undefined;
}

/** A type or a flag may use these to name a feature, as in AutoScaling or CriticalAddons. */
export function withoutFeatures(words: readonly string[]): string[] {
  const isResizing = words.includes("up") || words.includes("down");
  return words.filter((word) => isResizing || !/^(scaling|syncing|processing|critical|red|timeout)$/.test(word));
}

/** What a state says. The worst word decides, and any other `-ing` word is work under way. */
export function toneOf(text: string, isRun = false): Fault | "good" | undefined {
  const words = wordsOf(text);
  // "NoError" is neither evidence for nor against.
  if (words[0] === "no" && /^(error|failure|warning|conflict)s?$/.test(words[1] ?? "")) return undefined;
  const fault = worstIn(words);
  if (fault !== "failed" && (words.some(isNegated) || hasAny(words, HALTED) || hasAny(words, DOWN))) return "impaired";
  if (fault) return fault;
  // ReadyToUpgrade names the step that comes next.
  if (/\bready (to|for) (?!use|serve|accept|traffic)/.test(words.join(" "))) return "unfinished";
  const isBusy = words.some((word) => word.endsWith("ing") && !isGood(word) && !NOT_BUSY.has(word));
  if (isBusy || hasAny(words, BUSY) || (isRun && hasAny(words, ONGOING))) return "unfinished";
  return hasAny(words, GOOD) || isGoodAlone(words) ? "good" : undefined;
}

/** A reason or a type of one word can only be about the object itself, so it reads as a state. Advice is no fault. */
export function isDownAlone([word = "", ...rest]: readonly string[]): boolean {
  return rest.length === 0 && toneOf(word) === "impaired" && !/^(warn|warning|outdated|disabled)$/.test(word);
}
