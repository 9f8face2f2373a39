import type { KubeObject } from "../api/object.ts";
import { at, isFields, listAt, numberAt, quote, textAt } from "./fields.ts";
import { waiting, type Verdict } from "./verdict.ts";

export interface Condition {
  type: string;
  /** `True` and `False` are spelled so even where the operator wrote a boolean or lower case. */
  status: string;
  reason: string;
  message: string;
  observedGeneration: unknown;
  lastTransitionTime: string;
}

/** `holder.conditions`. A few operators keep them in a map by type. */
export function conditionsOf(holder: unknown): Condition[] {
  const raw = at(holder, "conditions");
  const all = isFields(raw)
    ? Object.entries(raw).map(([type, entry]) => toCondition(entry, type))
    : listAt(holder, "conditions").map((entry) => toCondition(entry, ""));
  return all.filter(({ type }) => type !== "");
}

function toCondition(entry: unknown, key: string): Condition {
  const raw = at(entry, "status");
  const status = typeof raw === "boolean" ? String(raw) : textAt(entry, "status");
  const lower = status.toLowerCase();
  return {
    type: textAt(entry, "type") || key,
    status: lower === "true" ? "True" : lower === "false" ? "False" : status,
    reason: textAt(entry, "reason"),
    message: textAt(entry, "message"),
    observedGeneration: at(entry, "observedGeneration"),
    lastTransitionTime: textAt(entry, "lastTransitionTime"),
  };
}

/** Conditions one level down, as in a Gateway API route's `status.parents[]`. */
export function nestedConditionsOf(status: unknown): Condition[] {
  return Object.values(isFields(status) ? status : {}).flatMap((value) => [value].flat().flatMap(conditionsOf));
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  return conditionsOf(object.status).find((condition) => condition.type === type);
}

/** `Ready=False (Expired): the certificate has expired` */
export function describe({ type, status, reason, message }: Condition): string {
  const head = status ? `${quote(type, 60)}=${quote(status, 30)}` : quote(type, 60);
  return head + (reason && ` (${quote(reason, 60)})`) + (message && `: ${quote(message)}`);
}

/** A condition, or that the object lacks it. */
export function describeOrLack(condition: Condition | undefined, type: string): string {
  return condition ? describe(condition) : `it has no ${type} condition yet`;
}

/** Waiting, if a status or condition describes an older spec. Some operators write a hash there, which says nothing. */
export function staleness(
  object: KubeObject,
  holder: unknown = object.status,
  field = "observedGeneration",
): Verdict | undefined {
  const generation = numberAt(object, "metadata", "generation");
  const observed = numberAt(holder, field);
  if (generation === undefined || observed === undefined || observed >= generation) return undefined;
  return waiting("latest change not yet observed", `generation ${generation}, observed ${observed}`);
}
