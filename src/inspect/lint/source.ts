import { DECLARATION_KEYS } from "../../api/keys.ts";
import { templatePath } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Labels } from "../../needs/need.ts";
import { layerOf, validateDeclaration } from "../../core/declarations/declaration.ts";
import type { FieldError, PlacedNeed } from "../../core/declarations/field-error.ts";
import { type Policy, type PolicyObject, readPolicy } from "../../core/policies/needs-policy.ts";
import type { Settings } from "../../core/declarations/requirement.ts";
import { at } from "../../readiness/fields.ts";
import { validateManifest } from "../../manifests/schema.ts";
import { error, type Problem, warning } from "./problem.ts";

/** What one object in a file asks for, read as the gate reads it, and where each part is written. */
export interface Source {
  needs: PlacedNeed[];
  /** A NeedSet has none. */
  settings?: Settings;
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

  const declared = layers.some(({ annotations }) => annotations)
    ? validateDeclaration(object.kind ?? "", layers)
    : undefined;
  return {
    needs: declared?.needs ?? [],
    settings: declared?.settings,
    errors: [...errors, ...(declared?.errors ?? [])].map(asSyntax),
    warnings: (declared?.warnings ?? []).map((each) => warning("key", each, each.message)),
  };
}

function readSpec(typed: KubeObject): Source {
  const { object, needs, errors, warnings } = validateManifest(typed);
  const policy = object.kind === "NeedsPolicy" ? readPolicy(object as PolicyObject) : undefined;
  return {
    needs,
    settings: policy?.requirement,
    policy: errors.length === 0 ? policy : undefined,
    errors: errors.map(asSyntax),
    warnings: warnings.map((each) => warning("policy", each, each.message)),
  };
}

function asSyntax(found: FieldError): Problem {
  return error("syntax", found, found.message);
}
