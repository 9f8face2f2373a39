import { conditionsOf, nestedConditionsOf, staleness } from "./conditions.ts";
import { isFields } from "./fields.ts";
import type { KubeObject } from "./object.ts";
import { conditionSignals, replicaSignals, wordSignals, type Signal } from "./signals.ts";
import { failed, ready, waiting, type Verdict } from "./verdict.ts";

const BLANK: Verdict = { state: "waiting", reason: "no status yet", blank: true };

function decisive(object: KubeObject): Signal | undefined {
  const { status } = object;
  if (!isFields(status)) return undefined;
  const signals = [
    ...conditionSignals(object, conditionsOf(status)),
    ...wordSignals(status),
    ...replicaSignals(object),
    ...nestedConditionsOf(status).flatMap(({ conditions }) => conditionSignals(object, conditions)),
  ];
  return signals.find((s) => s.state === "failed") ?? signals.find((s) => s.state === "waiting") ?? signals[0];
}

/** For a custom kind with no rule: ready on some evidence for, and none against. */
export function genericRule(object: KubeObject): Verdict {
  if (!isFields(object.status) || Object.keys(object.status).length === 0) return BLANK;
  const stale = staleness(object);
  if (stale) return stale;
  const signal = decisive(object);
  if (!signal) return waiting("nothing in its status is recognised; add a --for or a ReadinessRule");
  const detail = `${signal.seen} [generic rule]`;
  if (signal.state === "ready") return ready("ready", detail);
  return signal.state === "failed" ? failed("failed", detail) : waiting("not ready", detail);
}

/** What the status itself says, to go with a rule's bare true or false. */
export function evidence(object: KubeObject): string {
  return decisive(object)?.seen ?? "";
}
