import { CORE_SCHEMA, loadAll, Type, YAMLException } from "js-yaml";
import { z } from "zod";

// The library's default schema has merge keys too, but would turn a context named 2025-01-31 into a Date.
const MERGE_KEY = new Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" });
const SCHEMA = CORE_SCHEMA.extend({ implicit: [MERGE_KEY] });

/** The documents of one of kubectl's own files. As in kubectl, a key may repeat. An error's message quotes the text. */
export function readDocuments(text: string): unknown[] {
  return loadAll(text, null, { schema: SCHEMA, json: true }).filter((document) => document != null);
}

/** Names only the line or the field, because a parser's message quotes the file, which may hold credentials. */
export function invalidFile(path: string, what: string, error: unknown): Error {
  const line = error instanceof YAMLException && error.mark ? `:${error.mark.line + 1}` : "";
  const field = error instanceof z.ZodError ? z.core.toDotPath(error.issues[0]?.path ?? []) : "";
  return new Error(`${path}${line} is not a valid ${what}${field && `; check ${field}`}`);
}
