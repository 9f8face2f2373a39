import type { Manifest } from "../../manifests/files.ts";
import { applyChange } from "../changes.ts";
import type { Plan } from "../plan.ts";
import { documentsByFile } from "./documents.ts";
import { toYaml } from "./yaml.ts";

const PREAMBLE = /^\ufeff?(?:---[ \t]*(?:#.*)?\r?\n)?((?:[ \t]*(?:#.*)?\r?\n){0,100})/;

/** The whole input as one YAML stream. A document that does not change is passed on as it is. */
export function convertedStream(manifests: readonly Manifest[], plan: Plan): string {
  const ranks = new Map(plan.last.map((index, rank) => [index, rank]));
  const documents = [...documentsByFile(manifests, plan).values()].flat().filter(({ objects }) => objects.length > 0);
  const pieces = documents.flatMap(({ text, objects }) => {
    const [preamble = "", comments = ""] = PREAMBLE.exec(text) ?? [];
    const body = text.slice(preamble.length);
    const ranked = objects.map((each) => ({ ...each, rank: ranks.get(each.index) ?? -1 }));
    const isWhole = objects.length === 1 || ranked.every(({ rank }) => rank < 0);
    // Helm's `# Source:` comment stays. An array, which kubectl would refuse, becomes documents.
    if (/^\w/.test(body) && isWhole && !objects.some(({ change }) => change))
      return { rank: ranked[0]?.rank ?? -1, text: `---\n${comments}${body}${body.endsWith("\n") ? "" : "\n"}` };
    return ranked.map(({ manifest: { object }, change, rank }, at) => ({
      rank,
      text: `---\n${at === 0 ? comments : ""}${toYaml(change ? applyChange(object, object.kind, change) : object)}`,
    }));
  });
  return pieces
    .sort((a, b) => a.rank - b.rank)
    .map(({ text }) => text)
    .join("");
}
