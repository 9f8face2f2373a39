import type { Place } from "../../core/declarations/field-error.ts";

export interface Problem {
  path: Place["path"];
  /** A line within the text of that field. */
  inner?: number;
  /** An error can never work. A warning may be meant. */
  severity: "error" | "warning";
  message: string;
}

export function error({ path, line }: Place, message: string): Problem {
  return { severity: "error", path, inner: line, message };
}

export function warning(place: Place, message: string): Problem {
  return { ...error(place, message), severity: "warning" };
}
