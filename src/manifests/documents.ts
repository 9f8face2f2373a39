import type { FieldPath } from "../core/declarations/field-error.ts";
import { InputBudget } from "./limits.ts";
import { readYaml } from "./yaml/read.ts";

export interface SourceDocument {
  value: unknown;
  /** The line of a field, or of the nearest field above it that exists. `inner` is a line within its text. */
  lineOf: (path: FieldPath, inner?: number) => number;
}

/** The documents in a YAML or JSON text. A syntax error names the file and the line. */
export function parseDocuments(text: string, file: string, budget = new InputBudget()): SourceDocument[] {
  return parseJson(text, file, budget) ?? parseYaml(text, file, budget);
}

function parseJson(text: string, file: string, budget: InputBudget): SourceDocument[] | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  const values = jsonValues(text);
  // JSON.parse cannot be stopped once it runs short of memory.
  budget.check("values", values, file);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  budget.spend("values", values, file);
  // A cluster dump is large, and the YAML parser is slower: run it only when a line is asked for.
  let locate: SourceDocument["lineOf"] | undefined;
  return [{ value, lineOf: (path, inner) => (locate ??= locator(text))(path, inner) }];
}

function locator(json: string): SourceDocument["lineOf"] {
  try {
    const { documents, positions } = readYaml(json.replace(/\r\n?/g, "\n"), "", new InputBudget());
    const root = documents[0]?.node ?? 0;
    return (path, inner) => positions.lineOf(root, path, inner);
  } catch {
    // Some JSON is not YAML, and a finding with no line is better than none.
    return () => 1;
  }
}

/** Each key and value follows one of `,:[{` outside a string. */
function jsonValues(text: string): number {
  let [count, inString] = [1, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "," || character === ":" || character === "[" || character === "{") count++;
  }
  return count;
}

function parseYaml(typed: string, file: string, budget: InputBudget): SourceDocument[] {
  // These two counts refuse most input that is too large before any of it is parsed.
  budget.check("objects", occurrences(typed, "\nkind: "), file);
  budget.check("values", occurrences(typed, "\n"), file);
  // Files joined with `cat` keep their byte order marks.
  let text = typed.replace(/\r\n?/g, "\n").replace(/^\ufeff/gm, "");
  // kubectl also takes JSON objects one after another, as jq prints them.
  if (/^\s*\{/.test(text)) text = text.replace(/(\}\s*\n)\{/g, "$1--- {");
  const { documents, positions } = readYaml(text, file, budget);
  return documents
    .filter(({ value }) => value !== null)
    .map(({ node, value }) => ({ value, lineOf: (path, inner) => positions.lineOf(node, path, inner) }));
}

function occurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}
