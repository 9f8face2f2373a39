import { quote, textAt, type Fields } from "../fields.ts";
import type { Signal } from "./signal.ts";
import { toneOf, wordsOf } from "./words.ts";

const OVERALL = /^(current|overall)?(phase|state|status|health|healthstatus|ready|readytouse|available|healthy)$/i;
const OF_A_PART = /[a-z](Phase|State|Status|Health|Result)$|^(result|stage|success|succeeded|synced|pass|valid)$/;
const NOT_THE_PRESENT = /^(desired|target|expected|requested|last|previous|prev)[A-Z]/;
const ERROR = /^(err|error|failure)(s|Msg|Message|Reason|Description)?$/;

/** Fields that hold a state as a word or a flag, such as `phase: Running` or `ready: true`, and error fields. */
export function stateSignals(holder: Fields, path: string): Signal[] {
  const signals: Signal[] = [];
  for (const [key, value] of Object.entries(holder)) {
    if (ERROR.test(key)) {
      const error: unknown = Array.isArray(value) ? value[0] : value;
      const text = typeof error === "string" ? error : textAt(error, "message");
      const seen = () => `${quote(`${path}.${key}`, 80)}: ${quote(text)}`;
      if (text) signals.push({ state: "waiting", overall: true, seen });
      continue;
    }
    const overall = OVERALL.test(key);
    if (!overall && (!OF_A_PART.test(key) || NOT_THE_PRESENT.test(key))) continue;
    if (typeof value !== "string" && typeof value !== "boolean") continue;
    const state = stateOf(String(value), overall);
    const seen = () => {
      const message = textAt(holder, "message") || textAt(holder, "reason");
      return `${quote(`${path}.${key}`, 80)} is ${quote(String(value), 80)}${message && `: ${quote(message)}`}`;
    };
    if (state) signals.push({ state, overall, seen });
  }
  return signals;
}

function stateOf(text: string, overall: boolean): Signal["state"] | undefined {
  const ratio = /^(\d+) ?\/ ?(\d+)$/.exec(text);
  if (ratio) return Number(ratio[1]) > 0 && Number(ratio[1]) >= Number(ratio[2]) ? "ready" : "waiting";
  const tone = toneOf(text);
  if (tone === "good") return "ready";
  // A sentence that mentions an error is usually about an attempt that will be made again.
  if (tone === "fatal" && overall && wordsOf(text).length <= 3) return "failed";
  return tone && "waiting";
}
