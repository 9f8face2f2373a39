import { quote, textAt, type Fields } from "../fields.ts";
import { faultIn } from "./reasons.ts";
import type { Signal, Subject } from "./signal.ts";
import { strengthOf } from "./strength.ts";
import { toneOf, vocabulary, wordsOf } from "./words.ts";

export const MAIN = /^(current|overall)?(phase|state|status)$/i;
const OVERALL = vocabulary(`health healthStatus healthy ready readyToUse available success succeeded synced applied pass
  valid compliant`);
const OF_A_PART = /[a-z](Phase|State|Status|Health|Result|Progress)$|^(result|stage)$/;
const RATIO_FIELD = /(Ready|Replicas)$/;
const ERROR =
  /^(err|error|failure|(reconcile|reconciliation|sync|validation|terminal)Error)(s|Msg|Message|Reason|Description)?$/;
const NOT_IN_USE = /^not.?(installed|deployed|provisioned)$/i;
/** A flag that is set says what a True condition of that name would. */
const BAD_FLAG =
  /^(is)?(paused|suspended|stopped|hibernated|degraded|stalled|failed|progressing|reconciling|updating|upgrading)$/i;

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
    const reading = read(subject, key, value, path !== "status");
    const seen = () => {
      const message = textAt(holder, "message") || textAt(holder, "reason") || textAt(holder, "description");
      const unfinished = reading?.state === "waiting" && subject.isRun && toneOf(String(value)) === "good";
      return `${field()} is ${quote(String(value), 80)}${unfinished ? ", so it has not finished" : ""}${message && `: ${quote(message)}`}`;
    };
    if (reading?.state !== "weak") return reading ? [{ ...reading, seen }] : [];
    return [{ state: "weak", seen, test: `jsonpath={.${field()}}=${quote(String(value), 80)}` }];
  });
}

function read(
  subject: Subject,
  key: string,
  value: string | boolean,
  nested: boolean,
): Omit<Signal, "seen"> | undefined {
  const text = String(value);
  if (value === false && /[a-z]Ready$/.test(key)) return { state: "waiting" };
  if (value === true && BAD_FLAG.test(key)) return { state: "waiting", overall: !nested, fault: faultIn(key) };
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
    const words = wordsOf(value === true ? key : text);
    return { state: strengthOf(subject, words, { nested, topic: wordsOf(key)[0] }), overall };
  }
  if (tone !== "fatal") return { state: "waiting", overall, fault: NOT_IN_USE.test(text) ? undefined : faultIn(text) };
  // A sentence that mentions an error is usually about an attempt that will be made again.
  return { state: overall && wordsOf(text).length <= 3 ? "failed" : "waiting", overall, fault: "failed" };
}
