import { NEEDS } from "../../api/keys.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import { at, groupOf, isFields } from "../../readiness/fields.ts";
import { printable } from "../../util/text.ts";
import { misspeltBuiltIn } from "../../manifests/built-in-types.ts";
import type { Item } from "./bundle.ts";
import { type Problem, warning } from "./problem.ts";

/** What operators call the part of a resource that they copy to its pods, and the way from there to the annotations. */
const POD_FIELDS: ReadonlyMap<string, readonly string[]> = new Map([
  ["podAnnotations", []],
  ["podMetadata", ["annotations"]],
  ["inheritedMetadata", ["annotations"]],
  ["podTemplate", ["metadata", "annotations"]],
]);

/** A declaration on the object itself, where the gate is not called for that kind. One on a pod template reaches the pods. */
export function unseenKind({ object, kind, workload }: Item): Problem[] {
  const path = ["metadata", "annotations", NEEDS];
  if (workload || at(object, ...path) === undefined || misspeltBuiltIn(object)) return [];
  const field = podAnnotationsIn(object.spec, ["spec"]);
  const move = field && `move it to ${printable(field.join("."))}`;
  if (isBuiltIn(groupOf(object))) {
    const cause = `${NEEDS} does nothing on a ${printable(kind)}, unless the chart's extraKinds lists that kind`;
    return [warning("key", { path }, `${cause}; ${move ?? "put it on a workload"}`)];
  }
  const type = printable(`${kind}.${groupOf(object)}`);
  const cause = `the gate does not see a ${type} unless the chart's extraKinds lists it, so ${NEEDS} does nothing here`;
  const toPods =
    move ??
    "move it to the field that the operator copies to their annotations (often podAnnotations, podMetadata or a pod template)";
  return [warning("unseen-kind", { path }, `${cause}; to hold its pods, ${toPods}, or select them with a NeedsPolicy`)];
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
