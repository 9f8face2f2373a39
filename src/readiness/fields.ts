import type { KubeObject } from "../api/object.ts";
import { printable } from "../util/text.ts";

export type Fields = Readonly<Record<string, unknown>>;

const MAX_QUOTE = 200;

export function isFields(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Follows own keys only, so that `constructor` is a field like any other. In a list, a key is an index. */
export function at(value: unknown, ...path: string[]): unknown {
  for (const key of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as Fields)[key];
  }
  return value;
}

/** The string there, or "". */
export function textAt(value: unknown, ...path: string[]): string {
  const found = at(value, ...path);
  return typeof found === "string" ? found : "";
}

/** Some operators write a count or a generation as a string. To ignore it would drop the evidence that too few are ready. */
export function numberAt(value: unknown, ...path: string[]): number | undefined {
  const found = at(value, ...path);
  if (typeof found === "string") return /^\d{1,15}$/.test(found) ? Number(found) : undefined;
  return typeof found === "number" ? found : undefined;
}

export function listAt(value: unknown, ...path: string[]): readonly unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** An object's own text, short enough to leave room for the rest of a detail. */
export function quote(text: string, max = MAX_QUOTE): string {
  return printable(text.slice(0, 4 * max).trim(), max);
}

/** A field's value in a few words, whatever its size. */
export function summarized(value: unknown): string {
  if (value === undefined || value === null) return "not set";
  if (typeof value !== "object") return quote(String(value), 80) || '""';
  const size = Array.isArray(value) ? value.length : Object.keys(value).length;
  return size === 0 ? "empty" : `a ${Array.isArray(value) ? "list" : "map"} of ${size}`;
}

/** The core group is "". */
export function groupOf(object: KubeObject): string {
  const apiVersion = textAt(object, "apiVersion");
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}
