import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { KubeObject } from "../api/object.ts";
import type { FieldPath } from "../core/declarations/field-error.ts";
import { isFields } from "../readiness/fields.ts";
import { decodeText } from "../util/decode.ts";
import { describeError, UsageError } from "../util/errors.ts";
import { parseDocuments, type SourceDocument } from "./documents.ts";
import { InputBudget } from "./limits.ts";

export interface Manifest {
  /** It may have no name, and its labels and annotations are as typed: not always strings. */
  object: KubeObject & { apiVersion: string; kind: string };
  /** As given, or `<stdin>`. */
  file: string;
  /** All of that file, less a leading byte order mark. */
  text: string;
  /** Where the object is within its document, such as `["items", 3]` in a List. */
  path: FieldPath;
  /** Where the object starts. */
  readonly line: number;
  /** The line of a field, such as `["metadata", "annotations", key]`, or of line `inner` of that field's text. */
  lineOf(path: FieldPath, inner?: number): number;
}

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: "no such file or folder",
  EACCES: "permission denied",
};

/**
 * The objects in files, folders and standard input (`-`), in order. Throws a UsageError that names the file and
 * the line, or that there is no object at all. Import this lazily: it loads the YAML parser.
 */
export async function readManifests(paths: readonly string[], budget = new InputBudget()): Promise<Manifest[]> {
  const found: Manifest[][] = [];
  for (const path of new Set(paths)) {
    if (/^https?:\/\//.test(path)) throw new UsageError(`${path}: -f does not download; pipe the file to -f -`);
    const folder = path !== "-" && (await named(path, stat(path))).isDirectory();
    for (const source of folder ? await named(path, filesIn(path)) : [path]) {
      const file = source === "-" ? "<stdin>" : source;
      const text = await named(file, readText(source, budget));
      const documents = parseDocuments(text, file, budget);
      found.push(
        documents.flatMap((document) => objectsIn(document.value, [], { document, file, text, folder, budget })),
      );
    }
  }
  const manifests = found.flat();
  if (manifests.length > 0) return manifests;
  throw new NoObjects(
    `${paths.map((path) => (path === "-" ? "<stdin>" : path)).join(", ")}: no Kubernetes object (with apiVersion and kind) found`,
  );
}

export class NoObjects extends UsageError {}

/** One file, or standard input (`-`). Throws a UsageError that names it. */
export function readTextFile(path: string): Promise<string> {
  return named(path, readText(path, new InputBudget()));
}

function named<T>(file: string, work: Promise<T>): Promise<T> {
  return work.catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(`${file}: ${FILE_PROBLEMS[error.code ?? ""] ?? describeError(error)}`);
  });
}

/** In kubectl's order. Hidden entries are left out, among them the `..data` copies in a mounted ConfigMap. */
export async function filesIn(folder: string): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1));
  const files: string[] = [];
  for (const entry of entries) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    if (entry.isDirectory()) files.push(...(await filesIn(join(folder, entry.name))));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.push(join(folder, entry.name));
  }
  return files;
}

async function readText(path: string, budget: InputBudget): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
    budget.spend("bytes", chunk.length);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

interface Origin {
  document: SourceDocument;
  file: string;
  text: string;
  folder: boolean;
  budget: InputBudget;
}

function objectsIn(value: unknown, at: FieldPath, origin: Origin): Manifest[] {
  const { document, file, text, folder, budget } = origin;
  const lineOf: Manifest["lineOf"] = at.length === 0 ? document.lineOf : within(document, at);
  const refuse = (problem: string, ...path: string[]) => new UsageError(`${file}:${lineOf(path)}: ${problem}`);

  if (Array.isArray(value) && at.length === 0) return value.flatMap((item, index) => objectsIn(item, [index], origin));
  if (!isFields(value)) {
    if (value === null || folder) return [];
    throw refuse("this is not a Kubernetes object");
  }
  const { apiVersion, kind, metadata, spec, items } = value;
  if (typeof kind === "string" && kind.endsWith("List") && (Array.isArray(items) || items === null)) {
    // The API leaves the type out of the items of a PodList.
    const type = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
    return (items ?? []).flatMap((item, index) =>
      objectsIn(isFields(item) ? { ...type, ...item } : item, [...at, "items", index], origin),
    );
  }
  // Chart.yaml has an apiVersion, and some values files have a kind. One such key does not make an object.
  if ([apiVersion, kind, metadata, spec].filter((field) => field !== undefined).length < 2) return [];
  if (typeof apiVersion !== "string" || !apiVersion) throw refuse("the object has no apiVersion");
  if (typeof kind !== "string" || !kind) throw refuse("the object has no kind");
  if (metadata != null && !isFields(metadata)) throw refuse("metadata must be a map", "metadata");
  for (const field of ["name", "namespace"]) {
    if (typeof (metadata?.[field] ?? "") !== "string")
      throw refuse(`metadata.${field} must be text; put it in quotes`, "metadata", field);
  }
  budget.spend("objects", 1, file);
  // A template that renders `namespace:` with no value gives null, which Kubernetes reads as not set.
  const fields = Object.entries(metadata ?? {});
  const set = fields.filter(([, field]) => field !== null && field !== "");
  const tidy = metadata && set.length === fields.length ? value : { ...value, metadata: Object.fromEntries(set) };
  return [new FileManifest(Object.assign(tidy, { apiVersion, kind }), file, text, at, lineOf)];
}

function within(document: SourceDocument, at: FieldPath): Manifest["lineOf"] {
  return (path, inner) => document.lineOf([...at, ...path], inner);
}

/** A class, since a getter on each of many plain objects would double their memory. */
class FileManifest implements Manifest {
  constructor(
    readonly object: Manifest["object"],
    readonly file: string,
    readonly text: string,
    readonly path: FieldPath,
    readonly lineOf: Manifest["lineOf"],
  ) {}

  get line(): number {
    return this.lineOf([]);
  }
}
