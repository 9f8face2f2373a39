import type { RuleSpec } from "../rules.ts";

// Shorthand that expands to plain CEL, so each entry is a ReadinessRule's spec that a user could have written.

export interface Entry extends RuleSpec {
  /** `ready` in words, for a rule whose fields do not show by themselves what is missing. */
  wants?: string;
}

export function wanting(wants: string, entries: Entry[]): Entry[] {
  return entries.map((entry) => ({ ...entry, wants }));
}

/** One rule for each of some space-separated groups and kinds. */
export function rules(groups: string, kinds: string, ready: string, failed?: string): Entry[] {
  const split = (names: string) => names.trim().split(/\s+/);
  return split(groups).flatMap((group) =>
    split(kinds).map((kind) => ({ group, kind, ready, ...(failed && { failed }) })),
  );
}

/** A field of the status, or `fallback` if it or anything above it is absent. */
export function field(path: string, fallback = "''"): string {
  return `self.?status.?${path.replaceAll(".", ".?")}.orValue(${fallback})`;
}

export function list(path: string): string {
  return field(path, "[]");
}

export function oneOf(path: string, ...values: string[]): string {
  return `${field(path)} in [${values.map((value) => `'${value}'`).join(", ")}]`;
}

/** Whether a condition has that status. */
export function is(type: string, status = "True", conditions = list("conditions")): string {
  return `${conditions}.exists(c, c.?type.orValue('') == '${type}' && c.?status.orValue('') == '${status}')`;
}

/** Whether the condition `c` was written for the present spec. Some operators write the generation as a string. */
export const CURRENT =
  "(!has(c.observedGeneration) || int(c.observedGeneration) >= self.?metadata.?generation.orValue(0))";

/** Whether a condition is True for the present spec. */
export function holds(type: string): string {
  return `${list("conditions")}.exists(c, c.?type.orValue('') == '${type}' && string(c.?status.orValue('')) in ['True', 'true'] && ${CURRENT})`;
}

export const READY = holds("Ready");

/** For configuration whose CRD has a status that usually stays empty: ready unless it is objected to. */
export const NO_OBJECTION = `!${list("conditions")}.exists(c,
  c.?type.orValue('').matches('^(Not[A-Z]|Invalid)|(Degraded|Failed|Error|Stalled)$') ? c.?status.orValue('') == 'True' :
  c.?type.orValue('').matches('(Ready|Valid|Accepted|Reconciled|Synced|Programmed|Bound|ResolvedRefs)$') &&
  c.?status.orValue('') != 'True')`;
