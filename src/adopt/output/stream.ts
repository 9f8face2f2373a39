import type { Manifest } from "../../manifests/files.ts";
import { applyChange } from "../changes.ts";
import type { Plan } from "../plan.ts";
import { documentsByFile } from "./documents.ts";
import { toYaml } from "./yaml.ts";

const PREAMBLE = /^\ufeff?(?:---[ \t]*(?:#.*)?\r?\n)?((?:[ \t]*(?:#.*)?\r?\n){0,100})/;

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
