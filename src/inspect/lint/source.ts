import { DECLARATION_KEYS, ENABLED, MODE, NEEDS } from "../../api/keys.ts";
import { templatePath, WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Labels } from "../../needs/need.ts";
import { layerOf, validateDeclaration } from "../../core/declarations/declaration.ts";
import type { FieldError, PlacedNeed } from "../../core/declarations/field-error.ts";
import { type Policy, type PolicyObject, readPolicy } from "../../core/policies/needs-policy.ts";
import type { Mode, Settings } from "../../core/declarations/requirement.ts";
import { at, groupOf } from "../../readiness/fields.ts";
import { validateManifest } from "../../manifests/schema.ts";
import { error, type Problem, warning } from "./problem.ts";

export const ENABLED_PATH = ["metadata", "labels", ENABLED];

/** What one object in a file asks for, read as the gate reads it, and where each part is written. */
export interface Source {
  needs: PlacedNeed[];
  /** A NeedSet has none. */
  settings?: Settings;
  /** It is no workload, but has the label and the annotation that make the gate judge its creation. */
  enabled?: boolean;
  /** What the gate or the API server would refuse. */
  errors: Problem[];
  /** What the gate would warn of. */
  warnings: Problem[];
  /** Of a NeedsPolicy with no errors. */
  policy?: Policy;
}

export function isOurs(object: KubeObject, ...kinds: string[]): boolean {
  return kinds.includes(object.kind ?? "") && (object.apiVersion ?? "").startsWith("kubeneeds.io/");
}

export function isWorkload(object: KubeObject): boolean {
  return WORKLOAD_KINDS.includes(object.kind ?? "") && !groupOf(object).includes(".");
}

/** The paths of the `metadata` fields that can hold a declaration, outermost first. */
export function metadataPaths({ kind = "" }: KubeObject): string[][] {
  const inner = kind === "Pod" ? [] : [...(kind === "CronJob" ? [["spec", "jobTemplate"]] : []), templatePath(kind)];
  return [[], ...inner].map((path) => [...path, "metadata"]);
}

export function readSource(object: KubeObject): Source {
  return isOurs(object, "NeedsPolicy", "NeedSet") ? readSpec(object) : readAnnotations(object);
}

function readAnnotations(object: KubeObject): Source {
  const errors: FieldError[] = [];
  const layers = metadataPaths(object).map((metadata) => {
    const path = [...metadata, "annotations"];
    const written = at(object, ...path) ?? {};
    if (typeof written !== "object" || Array.isArray(written)) {
      if (JSON.stringify(written).includes("kubeneeds.io/"))
        errors.push({ path, message: "annotations must be a map of KEY: VALUE" });
      return { path };
    }
    for (const key of DECLARATION_KEYS) {
      const value = at(written, key) ?? "";
      const fix = typeof value === "object" ? "put | after the colon" : "put it in quotes";
      if (typeof value !== "string")
        errors.push({ path: [...path, key], message: `${key} must be text, as every annotation is; ${fix}` });
    }
    return { path, annotations: layerOf(written as Labels) };
  });

  const enabled = !isWorkload(object) && at(object, ...ENABLED_PATH) === "true" && !!layers[0]?.annotations?.[NEEDS];
  if (typeof at(object, ...ENABLED_PATH) === "boolean")
    errors.push({ path: ENABLED_PATH, message: `${ENABLED} must be text, as every label is; put it in quotes` });
  const defaults = enabled ? [{ path: [], annotations: { [MODE]: "delay" } }] : [];
  const declared = layers.some(({ annotations }) => annotations)
    ? validateDeclaration(object.kind ?? "", [...defaults, ...layers])
    : undefined;
  const settings = declared?.settings;
  return {
    needs: declared?.needs ?? [],
    settings: settings && enabled ? { ...settings, mode: modeWithoutPods(settings.mode) } : settings,
    enabled,
    errors: [...errors, ...(declared?.errors ?? [])].map(asError),
    warnings: (declared?.warnings ?? []).map(asWarning),
  };
}

/** The gate cannot tell which pods belong to an object of another kind, so it stops the object instead. */
function modeWithoutPods(mode: Mode): Mode {
  if (mode === "reject" || mode === "warn") return mode;
  return mode === "reject-pods" ? "reject" : "delay";
}

function readSpec(typed: KubeObject): Source {
  const { object, needs, errors, warnings } = validateManifest(typed);
  const policy = object.kind === "NeedsPolicy" ? readPolicy(object as PolicyObject) : undefined;
  return {
    needs,
    settings: policy?.requirement,
    policy: errors.length === 0 ? policy : undefined,
    errors: errors.map(asError),
    warnings: warnings.map(asWarning),
  };
}

function asError(found: FieldError): Problem {
  return error(found, found.message);
}

function asWarning(found: FieldError): Problem {
  return warning(found, found.message);
}
