import type { Place } from "../../core/declarations/field-error.ts";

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
  "policy",
  "unseen-kind",
] as const;
export type RuleName = (typeof RULES)[number];

export interface Problem {
  path: Place["path"];
  /** A line within the text of that field. */
  inner?: number;
  rule: RuleName;
  /** An error can never work. A warning may be meant. */
  severity: "error" | "warning";
  message: string;
}

export function error(rule: RuleName, { path, line }: Place, message: string): Problem {
  return { rule, severity: "error", path, inner: line, message };
}

export function warning(rule: RuleName, place: Place, message: string): Problem {
  return { ...error(rule, place, message), severity: "warning" };
}
