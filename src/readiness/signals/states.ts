import { isFields, quote, textAt, type Fields } from "../fields.ts";
import { readFlag } from "./flags.ts";
import { faultIn, objectionBeside } from "./reasons.ts";
import type { Signal, Subject } from "./signal.ts";
import { saysWritten, strengthOf } from "./strength.ts";
import { toneOf, vocabulary, wordsOf } from "./words.ts";

export const MAIN = /^(current|overall)?(phase|state|status)$/i;
const OVERALL = vocabulary(`health healthStatus healthy ready readyToUse available success succeeded synced applied pass
  valid compliant`);
const OF_A_PART = /[a-z](Phase|State|Status|Health|Result|(?<!In)Progress)$|^(result|stage)$/;
/** Names that may hold anything, so only a plain word of health in one is read as the object's state. */
const UNSPECIFIC = /^(value|condition|summary|outcome|verdict)$/;
const PLAIN_HEALTH = /^(ok|ready|healthy|available|online|up|green|success|succeeded)$/i;
const STATE_BY_MEMBER =
  /(^h|H)ealth$|(^s|S)tat(e|es|us|uses)$|(^p|P)hases?$|^(hosts|nodes|members|pods|instances|servers|clusters|components)$/;
const RATIO_FIELD = /(Ready|Replicas)$|^(replicas|pods|members|nodes|instances)$/;
const ERROR =
  /^(err|error|failure|(reconcile|reconciliation|sync|validation|terminal)Error)(s|Msg|Message|Reason|Description)?$/;
/** `provisioningError`, `lastError`. Some operators never clear these, so an overall verdict outranks them. */
const OTHER_ERROR = /^(?!.*[bB]ackup).*[a-z]Error(Msg|Message)?$/;
const NOT_IN_USE = /^not.?(installed|deployed|provisioned)$/i;

/** Fields that hold a state as a word, a flag or a ratio, such as `phase: Running` or `ready: 2/3`, and error fields. */
export function stateSignals(subject: Subject, holder: Fields, path: string): Signal[] {
  return Object.entries(holder).flatMap(([key, value]): Signal[] => {
    const field = () => quote(`${path}.${key}`, 80);
    if (ERROR.test(key) || (OTHER_ERROR.test(key) && path === "status")) {
      const error: unknown = Array.isArray(value) ? value[0] : value;
      const text = typeof error === "string" ? error : textAt(error, "message");
      return text ? [{ state: "waiting", overall: ERROR.test(key), seen: () => `${field()}: ${quote(text)}` }] : [];
    }
    if (subject.aside.test(key)) return [];
    if (isFields(value) && STATE_BY_MEMBER.test(key)) return memberSignals(subject, value, field, path !== "status");
    if ((typeof value !== "string" && typeof value !== "boolean") || value === "") return [];
    const reading = read(subject, holder, key, path !== "status");
    const seen = () => {
      const notes = ["reason", "message", "description"].map((note) => quote(textAt(holder, note))).filter(Boolean);
      const isRunning = toneOf(String(value), subject.isRun) !== toneOf(String(value));
      const head = `${field()} is ${quote(String(value), 80)}${isRunning ? ", so it has not finished" : ""}`;
      return [head, ...notes].join(": ");
    };
    if (reading?.state !== "weak") return reading ? [{ ...reading, seen }] : [];
    return [{ state: "weak", seen, test: `jsonpath={.${field()}}=${quote(String(value), 80)}` }];
  });
}

/** A map from each host or member to its state, such as `serviceHealth: {a.example.com: Healthy}`. */
function memberSignals(subject: Subject, members: Fields, field: () => string, nested: boolean): Signal[] {
  const states = Object.entries(members).map(([name, state]) => ({
    name,
    state: typeof state === "string" ? state : "",
  }));
  // A map with any other value, or with a field such as `phase`, is a part, and `partSignals` reads it.
  if (
    states.length === 0 ||
    states.some(({ name, state }) => MAIN.test(name) || OF_A_PART.test(name) || !toneOf(state))
  )
    return [];
  const bad = states.find(({ state }) => toneOf(state, subject.isRun) !== "good");
  if (bad) {
    const seen = () => `${field()}: ${quote(bad.name, 80)} is ${quote(bad.state, 80)}`;
    // The operator's overall verdict says whether it can do without some members, but it cannot do without all.
    return [
      {
        state: "waiting",
        fault: states.some(({ state }) => toneOf(state) === "good") ? undefined : faultIn(bad.state),
        seen,
      },
    ];
  }
  // The map lists only the members that exist so far, so it cannot show that a spec's replicas are all there.
  if (nested || subject.provisions || !states.every(({ state }) => PLAIN_HEALTH.test(state))) return [];
  return [{ state: "ready", seen: () => `${field()}: all ${states.length} are ${quote(states[0]?.state ?? "", 80)}` }];
}

function read(subject: Subject, holder: Fields, key: string, nested: boolean): Omit<Signal, "seen"> | undefined {
  const value = holder[key];
  const text = String(value);
  const overall = MAIN.test(key) || OVERALL.has(key);
  if (typeof value === "boolean" && !overall && !OF_A_PART.test(key)) return readFlag(subject, holder, key, nested);
  if (UNSPECIFIC.test(key) && !nested) {
    if (PLAIN_HEALTH.test(text))
      return { state: objectionBeside(holder) ? "waiting" : subject.provisions ? "weak" : "ready" };
    return faultIn(text) && { state: "waiting" };
  }
  const ratio = overall || RATIO_FIELD.test(key) ? /^(\d+) ?\/ ?(\d+)$/.exec(text) : null;
  if (ratio) {
    const [have, want] = [Number(ratio[1]), Number(ratio[2])];
    const fault = have === 0 && want > 0 ? "failed" : undefined;
    return { state: have > 0 && have >= want ? "ready" : "waiting", overall, fault };
  }
  if (!overall && !OF_A_PART.test(key)) return undefined;
  const tone = toneOf(text, subject.isRun);
  if (!tone) return MAIN.test(key) ? { state: "unclear" } : undefined;
  if (tone === "good") {
    // A good state counts for no more than the reason beside it, as a True condition does.
    const fault = MAIN.test(key) ? objectionBeside(holder) : undefined;
    const said = value === true ? key : text;
    const state = fault ? "waiting" : strengthOf(subject, wordsOf(said), { nested, topic: wordsOf(key)[0] });
    // `Running` says that its processes have started, and does not vouch for a part that is still on its way.
    return { state, overall, fault, lastPass: saysWritten(said) || /^running$/i.test(said) };
  }
  if (tone !== "failed") {
    const fault = faultIn(text) ?? ((tone === "unfinished" ? MAIN.test(key) : key === "result") ? tone : undefined);
    return { state: "waiting", overall, fault: NOT_IN_USE.test(text) ? undefined : fault };
  }
  // A sentence that mentions an error is usually about an attempt that will be made again.
  return { state: overall && wordsOf(text).length <= 3 ? "failed" : "waiting", overall, fault: "failed" };
}
