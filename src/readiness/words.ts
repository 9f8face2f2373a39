/** What a word in a status says. `broken` may mend by itself, `fatal` will not. */
export type Tone = "good" | "busy" | "broken" | "fatal";

const set = (words: string) => new Set(words.trim().split(/\s+/));

const FATAL = set(`failed failure fail error errored invalid rejected denied aborted cancelled canceled stalled fatal
  expired revoked lost`);

const BROKEN =
  set(`not no non un degraded unhealthy unavailable unready unreachable unknown unschedulable unbound unable
  unsupported inactive incomplete insufficient disconnected offline down red missing stopped suspended paused hibernated
  halted disabled deleted terminated blocked conflict conflicted timeout crash backoff errors failures failing partial
  partially warning critical out outdated mismatch false`);

const BUSY = set(`pending progress progressing waiting wait queued new init reconciling creating provisioning starting
  initializing installing deploying updating upgrading restarting scaling deleting terminating`);

const GOOD = set(`ready available healthy running active succeeded success successful successfully complete completed
  established programmed reconciled synced synchronized deployed installed provisioned bound online ok green up valid
  accepted admitted applied configured connected created done finished operational stable issued enabled published
  serving working passing passed true`);

/** `NotReady`, `NOT_READY` and `not ready` all give `not`, `ready`. */
export function wordsOf(text: string): string[] {
  return (text.slice(0, 120).match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

/** The worst word decides. An unlisted `-ing` word is work under way. */
export function toneOf(text: string): Tone | undefined {
  const words = wordsOf(text);
  if (words.some((word) => FATAL.has(word))) return "fatal";
  if (words.some((word) => BROKEN.has(word))) return "broken";
  if (words.some((word) => BUSY.has(word) || (word.endsWith("ing") && !GOOD.has(word)))) return "busy";
  return words.some((word) => GOOD.has(word)) ? "good" : undefined;
}
