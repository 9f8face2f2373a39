import { createRequire } from "node:module";
import type { z } from "zod";
import type { KubeObject } from "../api/object.ts";
import { groupVersion, NEED_SETS, POLICIES } from "../api/resource.ts";
import { shippedCrds } from "../kube/shipped-crds.ts";
import { isDnsSubdomain } from "../needs/names.ts";
import type { FieldError, FieldPath } from "../core/declarations/field-error.ts";
import { type Validated, validatePolicy } from "../core/policies/validate.ts";
import { at, isFields } from "../readiness/fields.ts";
import { didYouMean, printable, quoted } from "../util/text.ts";

interface SpecSchema {
  json: unknown;
  parser?: z.ZodType;
}

let shipped: Map<string, SpecSchema> | undefined;

function specSchemas(): Map<string, SpecSchema> {
  return (shipped ??= new Map(
    shippedCrds().map(({ spec }) => [
      String(at(spec, "names", "kind")),
      { json: at(spec, "versions", "0", "schema", "openAPIV3Schema", "properties", "spec") },
    ]),
  ));
}

/** A policy whose type is misspelt must not pass for some other object. */
export function misspeltOwnType({ apiVersion = "", kind = "" }: KubeObject): FieldError | undefined {
  const ours = groupVersion(POLICIES);
  if (apiVersion === ours) {
    const kinds = [...specSchemas().keys()];
    if (kinds.includes(kind)) return undefined;
    return { path: ["kind"], message: `kind ${quoted(kind)} is not one of ${kinds.join(", ")}` };
  }
  if (!apiVersion.includes("kubeneeds") && kind !== POLICIES.kind && kind !== NEED_SETS.kind) return undefined;
  return { path: ["apiVersion"], message: `apiVersion ${quoted(apiVersion)} must be ${ours}` };
}

/**
 * Checks a NeedsPolicy or NeedSet from a file as the API server would against the CRD, and then as the gate would.
 * The `object` that comes back has only those fields of `spec` that passed the first check.
 */
export function validateManifest(typed: KubeObject): Validated & { object: KubeObject } {
  const errors = envelopeErrors(typed);
  const schema = specSchemas().get(typed.kind ?? "") ?? { json: {} };
  const spec = prune(typed.spec ?? {}, schema.json, ["spec"], errors);

  // Most input has no policy, and loading zod would slow every run.
  const zod = (): typeof z => createRequire(import.meta.url)("zod");
  schema.parser ??= zod().fromJSONSchema(schema.json as z.core.JSONSchema.JSONSchema);
  const issues = schema.parser.safeParse(spec, { reportInput: true }).error?.issues ?? [];
  errors.push(...issues.slice(0, 20).map(errorOf));

  const refused = new Set(issues.map(({ path }) => path[0]));
  const fields = Object.entries(isFields(spec) ? spec : {}).filter(([key]) => !refused.has(key));
  const object = { ...typed, spec: Object.fromEntries(fields) };
  const validated = validatePolicy(object);
  if (isFields(spec)) errors.push(...validated.errors.filter(({ path }) => !refused.has(path[1])));
  // A refused field falls back to its default, and a warning about that would mislead.
  return { object, needs: validated.needs, errors, warnings: refused.size > 0 ? [] : validated.warnings };
}

function envelopeErrors(object: KubeObject): FieldError[] {
  const { name, generateName } = object.metadata ?? {};
  const errors: FieldError[] = Object.keys(object)
    .filter((key) => !["apiVersion", "kind", "metadata", "spec", "status"].includes(key))
    .map((key) => ({ path: [key], message: `unknown field ${printable(key, 80)}; if it belongs in spec, indent it` }));
  if (!name && !generateName) errors.unshift({ path: [], message: `the ${object.kind} has no metadata.name` });
  if (name && !isDnsSubdomain(name)) {
    const message = `${quoted(name)} is not a valid name; use lower-case letters, digits and "-"`;
    errors.unshift({ path: ["metadata", "name"], message });
  }
  return errors;
}

/** Leaves out fields with no value, and reports unknown ones: a misspelt namespaceSelector would select every namespace. */
function prune(value: unknown, schema: unknown, path: FieldPath, errors: FieldError[]): unknown {
  if (Array.isArray(value))
    return value.map((item, index) => prune(item, at(schema, "items"), [...path, index], errors));
  const fields = at(schema, "properties");
  if (!isFields(value) || !isFields(fields)) return value;
  const entries = Object.entries(value).flatMap(([key, field]) => {
    const fieldPath = [...path, key];
    if (Object.hasOwn(fields, key)) return field === null ? [] : [[key, prune(field, fields[key], fieldPath, errors)]];
    const fix = didYouMean(key, Object.keys(fields)) || `; the fields are ${Object.keys(fields).join(", ")}`;
    errors.push({ path: fieldPath, message: `unknown field ${printable(fieldPath.join("."), 160)}${fix}` });
    return [];
  });
  return Object.fromEntries(entries);
}

const SHAPES: Readonly<Record<string, string>> = { string: "text", array: "a list", object: "a map", record: "a map" };

function errorOf(issue: z.core.$ZodIssue): FieldError {
  const path = ["spec", ...(issue.path as FieldPath)];
  return { path, message: printable(path.join("."), 160) + complaint(issue) };
}

function complaint(issue: z.core.$ZodIssue): string {
  const { input } = issue;
  if (input === undefined) return " is missing";
  if (issue.code === "invalid_type") {
    const ofStrings = issue.expected === "array" && typeof input === "string" ? " of strings" : "";
    const fix = issue.expected === "string" && input !== null && !Array.isArray(input) ? "; put it in quotes" : "";
    return ` must be ${SHAPES[issue.expected] ?? issue.expected}${ofStrings}${fix}`;
  }
  if (issue.code === "invalid_value") {
    const [text, allowed] = [typeof input === "string" ? input : JSON.stringify(input), issue.values.map(String)];
    return `: ${quoted(text, 40)} is not one of ${allowed.join(", ")}${didYouMean(text, allowed)}`;
  }
  if (issue.code === "too_small") return " must not be empty";
  const isTime = issue.code === "invalid_format" && issue.format === "datetime";
  return `: ${issue.message}${isTime ? "; write it as 2030-01-31T18:00:00Z" : ""}`;
}
