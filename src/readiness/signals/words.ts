/** What a word in a status says. The operator may recover from `broken`, but not from `fatal`. */
export type Tone = "good" | "busy" | "broken" | "fatal";

export function vocabulary(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

const FATAL = vocabulary(`failed failure fail error errored invalid rejected denied aborted cancelled canceled stalled
  fatal terminal expired revoked lost`);

const BROKEN =
  vocabulary(`not no non un degraded unhealthy unavailable unready unreachable unknown unschedulable unbound
  unable unsupported unsuccessful inactive incomplete insufficient disconnected offline down red yellow missing stopped
  suspended paused hibernated halted disabled deleted terminated blocked conflict conflicted timeout timed exceeded crash
  crashed backoff err errors failures failing partial partially warning critical out outdated mismatch false
  warn stale stuck faulted dead noncompliant`);

const BUSY = vocabulary(`pending progress wait queued new init needed required requires requested`);

const GOOD = vocabulary(`ready available healthy running active succeeded succeed success successful successfully
  complete completed established programmed reconciled synced synchronized deployed installed provisioned bound online ok
  green valid validated accepted admitted applied configured connected created done finished operational
  stable issued enabled published serving working passing passed pass compliant resolved registered attached activated
  normal updated exists promoted loaded true usable reachable discoverable verified fulfilled satisfied streaming
  replicating listening watching`);

/** Good only as the whole text: "Up" means ready, but "ScaleUp" does not. */
const GOOD_ALONE = /^(up|uptodate|insync|inuse|current|live|alive|steady|atlatest.*)$/;

/** A server in one of these states is ready, but something that runs to completion is not. */
const UNFINISHED = vocabulary("running active created accepted streaming replicating listening watching");

/** Nouns, which say nothing of progress. */
const NOT_BUSY = vocabulary(`binding monitoring logging routing networking setting string ring mapping tracing`);

/** `NotReady`, `NOT_READY` and `not ready` all give `not`, `ready`. */
export function wordsOf(text: string): string[] {
  return (text.slice(0, 120).match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

export function isGood(word: string | undefined): boolean {
  return GOOD.has(word ?? "");
}

export function isFatal(word: string): boolean {
  return FATAL.has(word);
}

/** `Unsynced`, `Unregistered`. */
function isNegated(word: string): boolean {
  return word.startsWith("un") && GOOD.has(word.slice(2));
}

/** The worst word decides. Any other `-ing` word is work under way. */
export function toneOf(text: string, isRun = false): Tone | undefined {
  const words = wordsOf(text);
  // "NoError" is neither evidence for nor against.
  if (words[0] === "no" && /^(error|failure|warning|conflict)s?$/.test(words[1] ?? "")) return undefined;
  if (GOOD_ALONE.test(words.join(""))) return "good";
  if (words.some((word) => FATAL.has(word))) return "fatal";
  if (words.some((word) => BROKEN.has(word) || isNegated(word))) return "broken";
  // ReadyToUpgrade names the step that comes next.
  if (/\bready (to|for) (?!use|serve|accept|traffic)/.test(words.join(" "))) return "busy";
  if (words.some((word) => BUSY.has(word) || (word.endsWith("ing") && !GOOD.has(word) && !NOT_BUSY.has(word)))) {
    return "busy";
  }
  if (isRun && words.some((word) => UNFINISHED.has(word))) return "busy";
  return words.some(isGood) ? "good" : undefined;
}
