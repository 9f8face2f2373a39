import { ENABLED, NEEDS } from "../../../api/keys.ts";
import { isBuiltIn } from "../../../readiness/built-in.ts";
import { at, groupOf, isFields } from "../../../readiness/fields.ts";
import { printable } from "../../../util/text.ts";
import { misspeltBuiltIn } from "../../../manifests/built-in-types.ts";
import type { Item } from "../bundle.ts";
import { type Problem, warning } from "../problem.ts";
import { ENABLED_PATH } from "../source.ts";

/** What operators call the part of a resource that they copy to its pods, and the way from there to the annotations. */
const POD_FIELDS: ReadonlyMap<string, readonly string[]> = new Map([
  ["podAnnotations", []],
  ["podMetadata", ["annotations"]],
  ["inheritedMetadata", ["annotations"]],
  ["podTemplate", ["metadata", "annotations"]],
]);

/** Needs on an object that is no workload and lacks the label. Needs on its pod template do reach the gate, with its pods. */
export function unseenKind({ object, workload }: Item): Problem[] {
  const path = ["metadata", "annotations", NEEDS];
  const label = at(object, ...ENABLED_PATH);
  // `syntax` reports a label that lacks its quotes, and `type` a misspelt workload.
  if (workload || !at(object, ...path) || label === "true" || label === true || misspeltBuiltIn(object)) return [];
  const cause = `${NEEDS} does nothing here without the label ${ENABLED}: "true"`;
  const field = podAnnotationsIn(object.spec, ["spec"]);
  const toPods = field
    ? `; to hold its pods instead, move the needs to ${printable(field.join("."))}`
    : "; to hold an operator's pods instead, select them with a NeedsPolicy";
  const mayHavePods = field !== undefined || !isBuiltIn(groupOf(object));
  return [warning({ path }, `${cause}; add it, and the object's creation waits${mayHavePods ? toPods : ""}`)];
}

function podAnnotationsIn(value: unknown, path: readonly string[]): string[] | undefined {
  if (!isFields(value) || path.length > 4) return undefined;
  if (Array.isArray(at(value, "spec", "containers"))) return [...path, "metadata", "annotations"];
  for (const [key, rest] of POD_FIELDS) if (Object.hasOwn(value, key)) return [...path, key, ...rest];
  for (const [key, field] of Object.entries(value)) {
    const found = podAnnotationsIn(field, [...path, key]);
    if (found) return found;
  }
  return undefined;
}
