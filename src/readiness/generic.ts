import type { KubeObject } from "../api/object.ts";
import { conditionsOf, describe, staleness } from "./conditions.ts";
import { isFields, quote, summarized, textAt, type Fields } from "./fields.ts";
import { conditionSignals } from "./signals/conditions.ts";
import { countSignals, partialCounts } from "./signals/counts.ts";
import { subjectOf, type Signal, type Subject } from "./signals/signal.ts";
import { stateSignals } from "./signals/states.ts";
import { toneOf } from "./signals/words.ts";
import { byRule, failed, ready, waiting, type Verdict } from "./verdict.ts";

const RULE = "generic rule";
const BLANK: Verdict = {
  ...waiting("no status yet", byRule(RULE, "if it never gets one, use --for create")),
  blank: true,
};
/** Crossplane copies a cloud API's whole answer into `atProvider`. */
const NOT_A_PART = /conditions$|^atProvider$|^deprecated$/i;
const GENERATION_FIELDS = [
  "observedGeneration",
  "lastObservedGeneration",
  "reconciledGeneration",
  "lastReconciledGeneration",
];

/** For a custom kind with no rule: ready on strong evidence for, and none against. */
export function genericRule(object: KubeObject): Verdict {
  const { status } = object;
  if (!isFields(status) || Object.keys(status).length === 0) return BLANK;
  const stale = GENERATION_FIELDS.map((field) => staleness(object, status, field)).find(Boolean);
  if (stale) return waiting(stale.reason, byRule(RULE, stale.detail));
  const signal = decisive(object, status);
  if (!signal) return unrecognised(status);
  if (signal.state === "weak") {
    const seen = `${quote(signal.seen(), 220)}; if that is all that it reports, try --for ${signal.test}`;
    return waiting("its controller has seen it, but nothing says that it is ready", byRule(RULE, seen));
  }
  const detail = byRule(RULE, signal.seen());
  if (signal.state === "ready") return ready("ready", detail);
  return signal.state === "failed" ? failed("failed", detail) : waiting("not ready", detail);
}

/** What the status says for the object, or against it, if that is also how the generic rule reads it. */
export function evidence(object: KubeObject, isReady: boolean): string | undefined {
  const signal = isFields(object.status) ? decisive(object, object.status) : undefined;
  const isGood = signal?.state === "ready" || signal?.state === "weak";
  return isGood === isReady ? signal?.seen() : undefined;
}

function decisive(object: KubeObject, status: Fields): Signal | undefined {
  const subject = subjectOf(object);
  const conditions = conditionSignals(subject, conditionsOf(status));
  const states = stateSignals(subject, status, "status");
  const parts = partSignals(subject, status, "status", 2);
  const counts = countSignals(subject);
  if ([...conditions, ...states].some(({ overall }) => overall)) {
    // The operator's overall verdict covers its parts, so only a part that has failed counts against it.
    const broken = parts.filter(({ grave }) => grave).map(({ seen }): Signal => ({ state: "waiting", seen }));
    return worst([...conditions, ...states.filter(({ overall, grave }) => overall || grave), ...counts, ...broken]);
  }
  const signal = worst([...conditions, ...states, ...counts, ...parts]);
  return (signal?.state === "ready" || signal?.state === "weak") && states.some(({ state }) => state === "unclear")
    ? undefined
    : signal;
}

function worst(signals: Signal[]): Signal | undefined {
  const inState = (state: Signal["state"]) =>
    signals.find((signal) => signal.state === state && signal.overall) ?? signals.find((s) => s.state === state);
  return inState("failed") ?? inState("waiting") ?? inState("ready") ?? inState("weak");
}

/** Conditions and states further down: `parents[0].conditions`, `health.status`, `statuses.NAME.state`. */
function partSignals(subject: Subject, holder: Fields, path: string, depth: number): Signal[] {
  return Object.entries(holder).flatMap(([key, value]) => {
    if (NOT_A_PART.test(key) || subject.aside.test(key)) return [];
    const isList = Array.isArray(value);
    const members = isList ? (value as unknown[]) : [value];
    const byMember = members.map((part, index) => {
      if (!isFields(part)) return [];
      const here = isList ? `${path}.${key}[${index}]` : `${path}.${key}`;
      const states = stateSignals(subject, part, here).flatMap((signal): Signal[] => {
        if (!isList) return [signal];
        // The state of one member of a list neither proves the whole ready, nor ends it.
        return signal.state === "waiting" || signal.state === "failed" ? [{ ...signal, state: "waiting" }] : [];
      });
      const own = [...conditionSignals(subject, conditionsOf(part), here), ...states];
      const found = own.length > 0 || depth === 1 ? own : partSignals(subject, part, here, depth - 1);
      return [...found, ...partialCounts(part, here)];
    });
    // Where one parent has accepted the object, another whose conditions say nothing has yet to.
    const silent = byMember.findIndex((own, index) => own.length === 0 && conditionsOf(members[index]).length > 0);
    const signals = byMember.flat();
    if (silent < 0 || !signals.some(({ state }) => state === "ready")) return signals;
    const seen = () =>
      `${quote(`${path}.${key}`, 80)}[${silent}] has only ${quote(conditionsOf(members[silent]).map(describe).join(", "))}`;
    return [...signals, { state: "waiting", seen }];
  });
}

/** Offers a `--for` made from what the status does hold. */
function unrecognised(status: Fields): Verdict {
  const offer = (seen: string, test: string) =>
    waiting(
      "nothing in its status is recognised, so it takes a --for or a ReadinessRule",
      byRule(RULE, `${seen}; try --for ${test}`),
    );
  const word = ["phase", "state", "status"].find((key) => textAt(status, key));
  if (word) return offer(`status.${word} is ${quote(textAt(status, word), 80)}`, `jsonpath={.status.${word}}=VALUE`);
  const conditions = conditionsOf(status);
  const goal = conditions.find(({ type }) => toneOf(type) === undefined);
  if (goal) return offer(`it has ${quote(conditions.map(describe).join(", "))}`, `condition=${quote(goal.type, 60)}`);
  return offer(
    `status has only ${quote(
      Object.entries(status)
        .slice(0, 10)
        .map(([key, value]) => `${key}: ${summarized(value)}`)
        .join(", "),
    )}`,
    "jsonpath={.status.FIELD}, or --for create",
  );
}
