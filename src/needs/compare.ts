import type { Comparison } from "./need.ts";

/** A decimal number, or undefined. Operators often write a count or a generation as a string. */
export function numberIn(text: string): number | undefined {
  return /^[-+]?\d+(\.\d+)?(e[-+]?\d+)?$/.test(text.trim()) ? Number(text) : undefined;
}

/** `=` and `!=` compare text, as kubectl does. The others compare numbers, and are false of anything else. */
export function compares(found: string, operator: Comparison | undefined, wanted: string): boolean {
  if (!operator || operator === "!=") return (found.trim() === wanted.trim()) === !operator;
  const difference = (numberIn(found) ?? NaN) - Number(wanted);
  return difference === 0 ? operator.endsWith("=") : operator.startsWith(">") ? difference > 0 : difference < 0;
}

interface Demand {
  operator?: Comparison;
  value: string;
}

/** Whether no value can meet both demands on one path. */
export function excludeEachOther(a: Demand, b: Demand): boolean {
  if (!a.operator) return !compares(a.value, b.operator, b.value);
  if (!b.operator) return excludeEachOther(b, a);
  if (a.operator === "!=" || b.operator === "!=" || a.operator[0] === b.operator[0]) return false;
  const between = String((Number(a.value) + Number(b.value)) / 2);
  return !compares(between, a.operator, a.value) || !compares(between, b.operator, b.value);
}
