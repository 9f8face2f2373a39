import type { KubeObject } from "../api/object.ts";
import { conditionsOf, describe, staleness } from "./conditions.ts";
import { isFields, quote, summarized, textAt, type Fields } from "./fields.ts";
import { conditionSignals } from "./signals/conditions.ts";
import { countSignals } from "./signals/counts.ts";
import { cloudSignals, partSignals } from "./signals/parts.ts";
import { subjectOf, type Signal } from "./signals/signal.ts";
import { stateSignals } from "./signals/states.ts";
import { toneOf } from "./signals/words.ts";
import { byRule, failed, ready, waiting, type Verdict } from "./verdict.ts";

const RULE = "generic rule";
const BLANK: Verdict = {
  ...waiting("no status yet", byRule(RULE, "if it never gets one, use --for create")),
  blank: true,
};
const GENERATION = /^(last|(last)?(observed|reconciled|applied|sync|synced|processed|successful))Generation$/i;

/**
 * For a custom kind with no rule: ready on strong evidence for, and none against. The files in `signals/` read it:
 *
 * - Acceptance is strong only for a kind that is named like configuration, or from a parent such as a gateway. Neither it
 *   nor a flag such as `installed: true` is strong where the spec asks for something that takes time to start, such as
 *   replicas, an image or storage.
 * - A False prerequisite, such as `SecretFound`, counts even beside `Ready=True`, unless its reason says that the part is
 *   unused.
 * - Beside `Ready` or `phase`, a nested state counts only if it is failed or degraded. Beside a mere `Reconciled`,
 *   `Deployed` or `Running`, a pending one counts too. History, events and backups are ignored.
 */
export function genericRule(object: KubeObject): Verdict {
  const { status } = object;
  if (!isFields(status) || Object.keys(status).length === 0) return BLANK;
  const stale = Object.keys(status)
    .filter((field) => GENERATION.test(field))
    .map((field) => staleness(object, status, field))
    .find(Boolean);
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
  return isFor(signal) === isReady ? signal?.seen() : undefined;
}

function decisive(object: KubeObject, status: Fields): Signal | undefined {
  const subject = subjectOf(object);
  const conditions = conditionSignals(subject, conditionsOf(status));
  const states = stateSignals(subject, status, "status");
  const parts = partSignals(subject, status, "status", 3);
  const counts = [...countSignals(subject), ...cloudSignals(status.atProvider, "status.atProvider", 2)];
  const verdicts = [...conditions, ...states].filter(({ overall }) => overall);
  if (verdicts.length === 0) {
    const signal = worst([...conditions, ...states, ...counts, ...parts]);
    return isFor(signal) && [...states, ...parts].some(({ state }) => state === "unclear") ? undefined : signal;
  }
  // The operator's overall verdict covers the parts that are on their way, unless it is only about its last pass.
  const covers = verdicts.some(({ lastPass }) => !lastPass);
  const faulty = parts
    .filter(({ fault }) => fault && !(covers && fault === "unfinished"))
    .map(({ seen }): Signal => ({ state: "waiting", seen }));
  return worst([...conditions, ...states.filter(({ overall, fault }) => overall || fault), ...counts, ...faulty]);
}

const isFor = (signal: Signal | undefined) => signal?.state === "ready" || signal?.state === "weak";

function worst(signals: Signal[]): Signal | undefined {
  const inState = (state: Signal["state"]) =>
    signals.find((signal) => signal.state === state && signal.overall) ?? signals.find((s) => s.state === state);
  return inState("failed") ?? inState("waiting") ?? inState("ready") ?? inState("weak");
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
  const fields = Object.entries(status).slice(0, 10);
  const seen = fields.map(([key, value]) => `${key}: ${summarized(value)}`).join(", ");
  return offer(`status has only ${quote(seen)}`, "jsonpath={.status.FIELD}, or --for create");
}
