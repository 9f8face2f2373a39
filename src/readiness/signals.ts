import { describe, staleness, type Condition } from "./conditions.ts";
import { at, isFields, numberAt, quote, textAt, type Fields } from "./fields.ts";
import type { KubeObject } from "./object.ts";
import type { State } from "./verdict.ts";
import { toneOf, wordsOf } from "./words.ts";

/** One thing that a status says, for or against. */
export interface Signal {
  state: State;
  seen: string;
}

const SUMMARIES = ["ready", "available", "healthy", "succeeded", "complete", "completed"];
const TROUBLE =
  /^(failed|failure|error|errors|errored|degraded|stalled|invalid|denied|rejected|unhealthy|unavailable)$/;
const VITAL = /^(ready|available|healthy|synced|reconciled|accepted|programmed|resolvedrefs)$/;
const HALTED = /^(notready|reconciling|paused|suspended|stopped|deleting|terminating|pending)$/;

export function conditionSignals(object: KubeObject, conditions: Condition[]): Signal[] {
  const signals: Signal[] = [];
  const name = (c: Condition) => c.type.toLowerCase();
  const summary = SUMMARIES.map((type) => conditions.findLast((c) => name(c) === type)).find(Boolean);
  for (const condition of conditions) {
    const say = (state: State) => signals.push({ state, seen: describe(condition) });
    const words = wordsOf(condition.type);
    const holds = condition.status === "True" || condition.status === "";
    if (words.some((word) => TROUBLE.test(word)) && !words.some((word) => word === "no" || word === "not")) {
      if (holds) say(/^(failed|stalled|invalid|denied|rejected)/.test(name(condition)) ? "failed" : "waiting");
    } else if (HALTED.test(name(condition))) {
      if (holds) say("waiting");
    } else if (summary ? condition === summary || VITAL.test(name(condition)) : toneOf(condition.type) === "good") {
      const stale = staleness(object, condition);
      if (stale) signals.push({ state: "waiting", seen: `${quote(condition.type, 60)} is from ${stale.detail}` });
      else say(holds ? "ready" : "waiting");
    }
  }
  return signals;
}

export function wordSignals(status: Fields): Signal[] {
  const signals: Signal[] = [];
  const read = (path: string, value: unknown, holder: Fields) => {
    const tone = typeof value === "string" || typeof value === "boolean" ? toneOf(String(value)) : undefined;
    if (!tone) return;
    const message = textAt(holder, "message") || textAt(holder, "reason");
    const seen = `${path} is ${quote(String(value), 80)}${message && `: ${quote(message)}`}`;
    signals.push({ state: tone === "good" ? "ready" : tone === "fatal" ? "failed" : "waiting", seen });
  };
  for (const [key, value] of Object.entries(status)) {
    if (!/^(phase|state|status|health|ready|available|healthy)$|(Phase|State|Status|Health)$/.test(key)) continue;
    if (!isFields(value)) read(`status.${key}`, value, status);
    else for (const inner of ["phase", "state", "status"]) read(`status.${key}.${inner}`, at(value, inner), value);
  }
  return signals;
}

export function replicaSignals({ spec, status }: KubeObject): Signal[] {
  const have = numberAt(status, "availableReplicas") ?? numberAt(status, "readyReplicas");
  if (have === undefined) return [];
  const wanted = numberAt(spec, "replicas") ?? numberAt(status, "replicas") ?? 1;
  return [{ state: have > 0 && have >= wanted ? "ready" : "waiting", seen: `${have} of ${wanted} replicas ready` }];
}
