import { quote, textAt, type Fields } from "../fields.ts";
import { faultIn, objectionIn } from "./reasons.ts";
import type { Signal, Subject } from "./signal.ts";
import { saysWritten, strengthOf } from "./strength.ts";
import { HALTED, toneOf, vocabulary, withoutFeatures, wordsOf } from "./words.ts";

export const MAIN = /^(current|overall)?(phase|state|status)$/i;
const OVERALL = vocabulary(`health healthStatus healthy ready readyToUse available success succeeded synced applied pass
  valid compliant`);
const OF_A_PART = /[a-z](Phase|State|Status|Health|Result|Progress)$|^(result|stage)$/;
const RATIO_FIELD = /(Ready|Replicas)$/;
const ERROR =
  /^(err|error|failure|(reconcile|reconciliation|sync|validation|terminal)Error)(s|Msg|Message|Reason|Description)?$/;
const NOT_IN_USE = /^not.?(installed|deployed|provisioned)$/i;

/** Fields that hold a state as a word, a flag or a ratio, such as `phase: Running` or `ready: 2/3`, and error fields. */
export function stateSignals(subject: Subject, holder: Fields, path: string): Signal[] {
  return Object.entries(holder).flatMap(([key, value]): Signal[] => {
    const field = () => quote(`${path}.${key}`, 80);
    if (ERROR.test(key)) {
      const error: unknown = Array.isArray(value) ? value[0] : value;
      const text = typeof error === "string" ? error : textAt(error, "message");
      return text ? [{ state: "waiting", overall: true, seen: () => `${field()}: ${quote(text)}` }] : [];
    }
    if ((typeof value !== "string" && typeof value !== "boolean") || value === "" || subject.aside.test(key)) return [];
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

function read(subject: Subject, holder: Fields, key: string, nested: boolean): Omit<Signal, "seen"> | undefined {
  const value = holder[key];
  const text = String(value);
  if (value === false && /[a-z]Ready$/.test(key)) return { state: "waiting" };
  // A flag that is set, such as `paused`, says what a True condition of that name would.
  const [flag = ""] = value === true ? withoutFeatures([key.toLowerCase().replace(/^is/, "")]) : [];
  if (faultIn(flag) || HALTED.has(flag)) return { state: "waiting", overall: !nested, fault: faultIn(flag) };
  const overall = MAIN.test(key) || OVERALL.has(key);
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
    const fault = MAIN.test(key) ? objectionIn(textAt(holder, "reason"), textAt(holder, "message")) : undefined;
    const said = value === true ? key : text;
    const state = fault ? "waiting" : strengthOf(subject, wordsOf(said), { nested, topic: wordsOf(key)[0] });
    return { state, overall, fault, lastPass: saysWritten(said) };
  }
  if (tone !== "failed") return { state: "waiting", overall, fault: NOT_IN_USE.test(text) ? undefined : faultIn(text) };
  // A sentence that mentions an error is usually about an attempt that will be made again.
  return { state: overall && wordsOf(text).length <= 3 ? "failed" : "waiting", overall, fault: "failed" };
}
