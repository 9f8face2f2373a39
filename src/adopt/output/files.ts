import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../api/object.ts";
import { UsageError } from "../../util/errors.ts";
import { parseDocuments } from "../../manifests/documents.ts";
import type { Manifest } from "../../manifests/files.ts";
import { applyChange, updated } from "../changes.ts";
import type { Plan } from "../plan.ts";
import { documentsByFile, type Document } from "./documents.ts";
import { editDocument } from "./edit.ts";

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
