import { conditionsOf, staleness } from "./conditions.ts";
import { isFields, quote, textAt, type Fields } from "./fields.ts";
import type { KubeObject } from "./object.ts";
import { conditionSignals } from "./signals/conditions.ts";
import { countSignals } from "./signals/counts.ts";
import type { Signal } from "./signals/signal.ts";
import { stateSignals } from "./signals/states.ts";
import { failed, ready, waiting, type Verdict } from "./verdict.ts";

const BLANK: Verdict = { state: "waiting", reason: "no status yet", blank: true };
const NOT_A_PART = /^(last|previous|desired)|history|backup|conditions$|^atProvider$/i;

/** For a custom kind with no rule: ready on some evidence for, and none against. */
export function genericRule(object: KubeObject): Verdict {
  const { status } = object;
  if (!isFields(status) || Object.keys(status).length === 0) return BLANK;
  const stale = staleness(object);
  if (stale) return stale;
  const signal = decisive(object, status);
  if (!signal) return unrecognised(status);
  const detail = `${signal.seen()} [generic rule]`;
  if (signal.state === "ready") return ready("ready", detail);
  return signal.state === "failed" ? failed("failed", detail) : waiting("not ready", detail);
}

/** What the status itself says, to go with a rule's bare true or false. */
export function evidence(object: KubeObject): string {
  return (isFields(object.status) && decisive(object, object.status)?.seen()) || "";
}

function decisive(object: KubeObject, status: Fields): Signal | undefined {
  const conditions = conditionSignals(object, conditionsOf(status));
  const states = stateSignals(status, "status");
  const overall = [...conditions, ...states].some((signal) => signal.overall);
  const counts = countSignals(object);
  const parts = partSignals(object, status, "status", 2);
  if (!overall) return worst([...conditions, ...states, ...counts, ...parts]);
  // The operator has weighed its parts already, so only one that has failed counts against its verdict.
  const broken = parts
    .filter(({ state }) => state === "failed")
    .map(({ seen }): Signal => ({ state: "waiting", seen }));
  return worst([...conditions, ...states.filter((signal) => signal.overall), ...counts, ...broken]);
}

function worst(signals: Signal[]): Signal | undefined {
  const inState = (state: Signal["state"]) =>
    signals.find((signal) => signal.state === state && signal.overall) ?? signals.find((s) => s.state === state);
  return inState("failed") ?? inState("waiting") ?? inState("ready");
}

/** Conditions and states further down: `parents[0].conditions`, `health.status`, `statuses.NAME.state`. */
function partSignals(object: KubeObject, holder: Fields, path: string, depth: number): Signal[] {
  return Object.entries(holder).flatMap(([key, value]) => {
    if (NOT_A_PART.test(key)) return [];
    const parts: unknown[] = Array.isArray(value) ? value : [value];
    return parts.flatMap((part, index) => {
      if (!isFields(part)) return [];
      const here = Array.isArray(value) ? `${path}.${key}[${index}]` : `${path}.${key}`;
      const own = [...conditionSignals(object, conditionsOf(part), here), ...stateSignals(part, here)];
      return own.length > 0 || depth === 1 ? own : partSignals(object, part, here, depth - 1);
    });
  });
}

/** Offers a `--for` made from what the status does hold. */
function unrecognised(status: Fields): Verdict {
  const reason = "nothing in its status is recognised; add a --for or a ReadinessRule";
  const types = conditionsOf(status).map(({ type }) => type);
  const word = ["phase", "state", "status"].find((key) => textAt(status, key));
  const field = word ?? Object.keys(status).find((key) => /^\w+$/.test(key) && !/^(observedGen|conditions)/.test(key));
  const [seen, test] = word
    ? [`status.${word} is ${quote(textAt(status, word), 80)}`, `jsonpath={.status.${word}}=VALUE`]
    : types[0]
      ? [`its conditions are ${quote(types.join(", "))}`, `condition=${quote(types[0], 60)}`]
      : [`status has ${quote(Object.keys(status).join(", "))}`, field ? `jsonpath={.status.${field}}` : "create"];
  return waiting(reason, `${seen}; try --for ${test} [generic rule]`);
}
