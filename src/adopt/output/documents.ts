import { cached } from "../../util/maps.ts";
import type { Manifest } from "../../manifests/files.ts";
import type { Change } from "../changes.ts";
import type { Plan } from "../plan.ts";

/** The text of one document, from its `---` on, and the objects in it. */
export interface Document {
  text: string;
  line: number;
  objects: { index: number; manifest: Manifest; change?: Change }[];
}

const YAML_START = /(?<=^|\n|\r(?!\n))(?=\ufeff?---(?:\s|$))/;
/** kubectl also takes JSON objects one after another. */
const JSON_START = new RegExp(`${YAML_START.source}|(?<=\\}\\r?\\n+)(?=\\{)`);

export function documentsByFile(manifests: readonly Manifest[], plan: Plan): Map<string, Document[]> {
  const changes = new Map(plan.workloads.map(({ workload, change }) => [workload.index, change]));
  const files = new Map<string, { documents: Document[]; at: number }>();
  for (const [index, manifest] of manifests.entries()) {
    const file = cached(files, manifest.file, () => ({ documents: split(manifest.text), at: 0 }));
    while (file.documents.length > 1 && (file.documents[file.at + 1]?.line ?? Infinity) <= manifest.line) file.at++;
    file.documents[file.at]?.objects.push({ index, manifest, change: changes.get(index) });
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
