import type { State } from "../readiness/verdict.ts";
import { printable } from "../util/text.ts";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 } as const;
export type Style = keyof typeof CODES;

export const STATE_STYLE: Readonly<Record<State, Style>> = {
  ready: "green",
  waiting: "yellow",
  missing: "yellow",
  failed: "red",
  unknown: "magenta",
};

export function isTerminal(stream: NodeJS.WriteStream = process.stdout): boolean {
  return stream.isTTY && process.env.TERM !== "dumb";
}

/** Colours `text` only on a terminal, and not under NO_COLOR. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return isTerminal(stream) && !process.env.NO_COLOR ? `\u001b[${CODES[style]}m${text}\u001b[0m` : text;
}

/** Writes lines as they are. Pass any text from a user or a cluster through `printable` first. */
export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(""));
}

export function printJson(value: unknown): void {
  // JSON.stringify leaves C1 controls and bidi overrides as they are, and terminals obey them.
  const escape = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  print(JSON.stringify(value, null, 2).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escape));
}

export function printWarning(message: string): void {
  process.stderr.write(`${paint("yellow", "warning:", process.stderr)} ${printable(message, 2000)}\n`);
}

export function printError(message: string): void {
  process.stderr.write(`${paint("red", "error:", process.stderr)} ${printable(message, 2000)}\n`);
}

/** Lines with aligned columns, as kubectl prints them. Cells are plain text. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("   ")
      .trimEnd(),
  );
}

/** `1 need`, `2 needs`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}
