import type { Manifest } from "../../manifests/files.ts";
import { applyChange } from "../changes.ts";
import type { Plan } from "../plan.ts";
import { documentsByFile } from "./documents.ts";
import { toYaml } from "./yaml.ts";

const PREAMBLE = /^\ufeff?(?:---[ \t]*(?:#.*)?\r?\n)?((?:[ \t]*(?:#.*)?\r?\n){0,100})/;

/** The whole input as one YAML stream. A document that does not change is passed on as it is. */
export function convertedStream(manifests: readonly Manifest[], plan: Plan): string {
  const places = new Map(plan.last.map((index, place) => [index, place]));
  const documents = [...documentsByFile(manifests, plan).values()].flat().filter(({ objects }) => objects.length > 0);
  const pieces = documents.flatMap(({ text, objects }) => {
    const [preamble = "", comments = ""] = PREAMBLE.exec(text) ?? [];
    const body = text.slice(preamble.length);
    const placed = objects.map((each) => ({ ...each, place: places.get(each.index) ?? -1 }));
    const isWhole = objects.length === 1 || placed.every(({ place }) => place < 0);
    // Helm's `# Source:` comment stays. An array, which kubectl would refuse, becomes documents.
    if (/^\w/.test(body) && isWhole && !objects.some(({ change }) => change))
      return { place: placed[0]?.place ?? -1, text: `---\n${comments}${body}${body.endsWith("\n") ? "" : "\n"}` };
    return placed.map(({ manifest: { object }, change, place }, at) => ({
      place,
      text: `---\n${at === 0 ? comments : ""}${toYaml(change ? applyChange(object, object.kind, change) : object)}`,
    }));
  });
  return pieces
    .sort((a, b) => a.place - b.place)
    .map(({ text }) => text)
    .join("");
}
