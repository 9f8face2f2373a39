import type { Need } from "../../needs/need.ts";

export type FieldPath = readonly (string | number)[];

/** A field of an object, and perhaps a line within its text, counted from 1. */
export interface Place {
  path: FieldPath;
  line?: number;
}

/** What is wrong or doubtful, and where. The message makes sense without the place. */
export interface FieldError extends Place {
  message: string;
}

export interface PlacedNeed extends Place {
  need: Need;
}

export interface Remarks {
  /** What can never work. */
  errors: FieldError[];
  /** What works, but is probably not meant. */
  warnings: FieldError[];
}

export function messagesOf(errors: readonly FieldError[]): string[] {
  return errors.map(({ message }) => message);
}

/** A remark on one item of a policy's or NeedSet's `spec.needs`. */
export function aboutListed({ need, path }: PlacedNeed, text: string): FieldError {
  return { path, message: `spec.needs: "${need.text}": ${text}` };
}
