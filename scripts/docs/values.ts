import { isMap, isNode, parseDocument, type YAMLMap } from "yaml";
import { code, prose, table } from "./markdown.ts";

/** One row for each value, with its comment's first sentence. A value that no comment covers is an error. */
export function valuesPage(valuesYaml: string): string {
  const root = parseDocument(valuesYaml).contents as YAMLMap;
  return [
    "# Chart values",
    "[values.yaml](../../helm/kubeneeds/values.yaml) says more about each. A misspelt key, or values that contradict each other, fail rendering with the reason.",
    table(["Value", "Default", "Meaning"], rowsOf(root, "")),
  ].join("\n\n");
}

function rowsOf(map: YAMLMap, prefix: string): string[][] {
  return map.items.flatMap(({ key, value }, index) => {
    const path = `${prefix}${key}`;
    const comment = commentOf(map, index);
    const nested = isMap(value) && value.items.length > 0;
    if (nested && (!comment || value.items.some((_, child) => commentOf(value, child))))
      return rowsOf(value, `${path}.`);
    if (!comment) throw new Error(`values.yaml: ${path} has no comment`);
    const meaning = prose(comment.split(/(?<=\.)\s/)[0]).replace(/\.$/, "");
    return [[code(path), nested ? "`{…}`" : code(JSON.stringify(value)), meaning]];
  });
}

/** The parser gives the comment above a nested map's first key to the map. */
function commentOf(map: YAMLMap, index: number): string | undefined {
  const { key } = map.items[index];
  return (isNode(key) && key.commentBefore) || (index === 0 && map.commentBefore) || undefined;
}
