export const RULES = [
  "syntax",
  "key",
  "type",
  "cycle",
  "order",
  "hook",
  "stale-job",
  "labels",
  "hold-too-late",
  "deadline",
] as const;
export type RuleName = (typeof RULES)[number];

/** A field of an object, and perhaps a line within its text. */
export interface Place {
  path: readonly (string | number)[];
  inner?: number;
}

export interface Problem extends Place {
  rule: RuleName;
  /** An error can never work. A warning may be meant. */
  severity: "error" | "warning";
  message: string;
}

export function error(rule: RuleName, { path, inner }: Place, message: string): Problem {
  return { rule, severity: "error", path, inner, message };
}

export function warning(rule: RuleName, place: Place, message: string): Problem {
  return { ...error(rule, place, message), severity: "warning" };
}
