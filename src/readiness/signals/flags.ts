import { faultIn, objectionBeside } from "./reasons.ts";
import type { Signal, Subject } from "./signal.ts";
import { HALTED, isGood, vocabulary, withoutFeatures } from "./words.ts";
import type { Fields } from "../fields.ts";

/** The object works now, whatever it had to start. */
const WORKING = vocabulary("ready healthy available online operational serving reachable");
/** The controller's work is done, which is enough unless it started a server that has yet to come up. */
const SET_UP = vocabulary("provisioned connected established bound issued installed deployed reconciled synchronized");
const ENDED_WELL = vocabulary("successful succeeded");
/** `upgradeInProgress`, `hasErrors`, `failedProvisioning`, `syncFailed`. */
const UNDER_WAY = /^(?!.*[bB]ackup).*[a-z]InProgress$|^inProgress$/;
const WENT_WRONG =
  /^has(Errors?|Failures?|Failed)$|^failed[A-Z]|^(?!.*(On|If|When|Allow|allow|ignore|retry)).*[a-z]Failed$/;

/** A boolean field says what a condition of that name would. Undefined for a name that says nothing of health. */
export function readFlag(
  subject: Subject,
  holder: Fields,
  key: string,
  nested: boolean,
): Omit<Signal, "seen"> | undefined {
  const [name = ""] = withoutFeatures([key.replace(/^is(?=[A-Z])/, "").toLowerCase()]);
  const affirms = !nested && (WORKING.has(name) || SET_UP.has(name) || ENDED_WELL.has(name));
  if (holder[key] === false) {
    if (/[a-z]Ready$/.test(key) && !affirms) return { state: "waiting" };
    return affirms || (!nested && name === "initialized") ? { state: "waiting", fault: "impaired" } : undefined;
  }
  const fault = faultIn(name) ?? (UNDER_WAY.test(key) ? "unfinished" : WENT_WRONG.test(key) ? "impaired" : undefined);
  if (fault || HALTED.has(name)) return { state: "waiting", overall: !nested, fault };
  if (!affirms && (nested || !suitsKind(subject, name))) return undefined;
  const objection = objectionBeside(holder);
  if (objection) return { state: "waiting", fault: objection };
  return { state: isEnough(subject, name) ? "ready" : "weak" };
}

/** Flags that may be false in good health, and that say enough only of some kinds when true. */
function suitsKind({ isRun, isConfiguration }: Subject, name: string): boolean {
  if (isRun) return /^completed?$/.test(name);
  return name === "running" || (isConfiguration && name !== "enabled" && (isGood(name) || name === "enforced"));
}

function isEnough({ isRun, provisions }: Subject, name: string): boolean {
  // A request is over once it has been granted. A migration that is merely connected has not begun.
  if (isRun)
    return ENDED_WELL.has(name) || name.startsWith("complete") || (!provisions && /^(provisioned|issued)$/.test(name));
  return WORKING.has(name) || (!provisions && name !== "reconciled");
}
