import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../../api/object.ts";
import { UsageError } from "../../../util/errors.ts";
import { parseDocuments } from "../../documents.ts";
import type { Manifest } from "../../files.ts";
import { cached } from "../../lint/maps.ts";
import { applyChange, updated, type Change } from "../changes.ts";
import type { Plan } from "../plan.ts";
import { editDocument } from "./edit.ts";
import { toYaml } from "./yaml.ts";

/** The text of one document, from its `---` on, and the objects in it. */
interface Document {
  text: string;
  line: number;
  objects: { manifest: Manifest; change?: Change }[];
}

const YAML_START = /(?<=^|\n|\r(?!\n))(?=\ufeff?---(?:\s|$))/;
/** kubectl also takes JSON objects one after another. */
const JSON_START = new RegExp(`${YAML_START.source}|(?<=\\}\\r?\\n+)(?=\\{)`);
const PREAMBLE = /^\ufeff?(?:---[ \t]*(?:#.*)?\r?\n)?((?:[ \t]*(?:#.*)?\r?\n){0,100})/;

function documentsByFile(manifests: readonly Manifest[], plan: Plan): Map<string, Document[]> {
  const changes = new Map(plan.workloads.map(({ workload, change }) => [workload.index, change]));
  const files = new Map<string, { documents: Document[]; at: number }>();
  for (const [index, manifest] of manifests.entries()) {
    const file = cached(files, manifest.file, () => ({ documents: split(manifest.text), at: 0 }));
    while (file.documents.length > 1 && (file.documents[file.at + 1]?.line ?? Infinity) <= manifest.line) file.at++;
    file.documents[file.at]?.objects.push({ manifest, change: changes.get(index) });
  }
  return new Map([...files].map(([name, { documents }]) => [name, documents]));
}

function split(whole: string): Document[] {
  const starts = [
    0,
    ...[...whole.matchAll(new RegExp(/^\s*\{/.test(whole) ? JSON_START : YAML_START, "g"))].map(({ index }) => index),
  ];
  let next = 1;
  return starts.map((start, index) => {
    const text = whole.slice(start, starts[index + 1]);
    const line = next;
    next += text.match(/\r\n?|\n/g)?.length ?? 0;
    return { text, line, objects: [] };
  });
}

/** The whole input as one YAML stream. A document that does not change is passed on as it is. */
export function convertedStream(manifests: readonly Manifest[], plan: Plan): string {
  const documents = [...documentsByFile(manifests, plan).values()].flat().filter(({ objects }) => objects.length > 0);
  return documents
    .map(({ text, objects }) => {
      const [preamble = "", comments = ""] = PREAMBLE.exec(text) ?? [];
      const body = text.slice(preamble.length);
      // Helm's `# Source:` comment stays. An array, which kubectl would refuse, becomes documents.
      if (/^\w/.test(body) && !objects.some(({ change }) => change))
        return `---\n${comments}${body}${body.endsWith("\n") ? "" : "\n"}`;
      const converted = objects.map(({ manifest: { object }, change }) =>
        change ? applyChange(object, object.kind, change) : object,
      );
      return `---\n${comments}${converted.map(toYaml).join("---\n")}`;
    })
    .join("");
}

/** The new text of each file that changes. Throws a UsageError if an edit would not read back as intended. */
export function editedFiles(
  manifests: readonly Manifest[],
  plan: Plan,
): Map<string, { before: string; after: string }> {
  const edited = new Map<string, { before: string; after: string }>();
  for (const [file, documents] of documentsByFile(manifests, plan)) {
    const before = documents.map(({ text }) => text).join("");
    const after = documents
      .map((document) => (document.objects.some(({ change }) => change) ? edit(document, file) : document.text))
      .join("");
    if (after !== before) edited.set(file, { before, after });
  }
  return edited;
}

function edit({ text, line, objects }: Document, file: string): string {
  const valueOf = (source: string) => parseDocuments(source, file).map(({ value }) => value);
  const refusal = new UsageError(
    `${file}:${line}: this document cannot be edited in place, so nothing was written; use -o yaml`,
  );
  const [old] = valueOf(text);
  const wanted = objects.reduce(
    (value, { manifest, change }) =>
      change
        ? updated(value, manifest.path, (object) => applyChange(object as KubeObject, manifest.object.kind, change))
        : value,
    old,
  );
  const result = editDocument(text, old, wanted);
  try {
    if (isDeepStrictEqual(valueOf(result), [wanted])) return result;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
  throw refusal;
}
