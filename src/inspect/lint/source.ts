import type { Labels, Need } from "../../needs/need.ts";
import { parseNeedList, parseNeeds } from "../../needs/parse.ts";
import type { KubeObject } from "../../api/object.ts";
import { declare, layerOf } from "../../policy/declaration.ts";
import { DECLARATION_KEYS, NEEDS } from "../../api/keys.ts";
import { type PolicyObject, readNeedSet, readPolicy } from "../../policy/needs-policy.ts";
import type { Settings } from "../../policy/requirement.ts";
import { at, templatePath } from "../../policy/workload.ts";
import { error, type Place, type Problem } from "./problem.ts";

export interface PlacedNeed extends Place {
  need: Need;
}

/** What one object in a file asks for, read as the gate reads it, and where each part is written. */
export interface Source {
  needs: PlacedNeed[];
  /** A NeedSet has none. */
  settings?: Settings;
  /** What the gate or the API server would refuse. */
  errors: Problem[];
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
  const errors: Problem[] = [];
  const layers = metadataPaths(object).map((metadata) => {
    const path = [...metadata, "annotations"];
    const written = at(object, path) ?? {};
    if (typeof written !== "object" || Array.isArray(written)) {
      if (JSON.stringify(written).includes("kubeneeds.io/"))
        errors.push(error("syntax", { path }, "annotations must be a map of KEY: VALUE"));
      return { path, layer: undefined };
    }
    for (const key of DECLARATION_KEYS) {
      const value = at(written, [key]) ?? "";
      const fix = typeof value === "object" ? "put | after the colon" : "put it in quotes";
      if (typeof value !== "string")
        errors.push(error("syntax", { path: [...path, key] }, `${key} must be text, as every annotation is; ${fix}`));
    }
    return { path, layer: layerOf(written as Labels) };
  });

  const declaration = declare(
    object.kind ?? "",
    layers.map(({ layer }) => layer),
  );
  if (!declaration) return { needs: [], errors };
  const placed: PlacedNeed[] = [];
  for (const { path, layer } of layers) {
    const text = layer?.[NEEDS] ?? "";
    const parsed = parseNeeds(text);
    for (const { line, message } of parsed.errors)
      errors.push(error("syntax", { path: [...path, NEEDS], inner: line }, `${NEEDS}: ${message}`));
    parsed.needs.forEach((need, index) => placed.push({ need, path: [...path, NEEDS], inner: parsed.lines[index] }));
  }
  for (const message of declaration.errors) {
    if (message.startsWith(`${NEEDS}:`)) continue;
    const key = DECLARATION_KEYS.find((name) => message.startsWith(`${name}:`)) ?? NEEDS;
    const path = [...(layers.findLast(({ layer }) => layer?.[key]?.trim())?.path ?? []), key];
    errors.push(error("syntax", quotedIn(message, placed) ?? { path }, message));
  }
  return { needs: among(declaration.needs, placed), settings: declaration, errors };
}

const TEXT_FIELDS = ["mode", "updateMode", "scope", "timeout", "onTimeout", "message"];

function readSpec(object: KubeObject): Source {
  const isTexts = (value: unknown) => Array.isArray(value) && value.every((item) => typeof item === "string");
  const field = (name: string) => at(object.spec, [name]);
  const misshapen = [
    ...["needs", "kinds"].filter((name) => !isTexts(field(name) ?? [])).map((name) => [name, "a list of strings"]),
    ...TEXT_FIELDS.filter((name) => typeof (field(name) ?? "") !== "string").map((name) => [name, "text"]),
  ].map(([name = "", shape]) => error("syntax", { path: ["spec", name] }, `spec.${name} must be ${shape}`));
  if (misshapen.length > 0) return { needs: [], errors: misshapen };

  const spec = Object.fromEntries(["needs", "kinds", ...TEXT_FIELDS].map((name) => [name, field(name) ?? undefined]));
  const policy = object.kind === "NeedsPolicy" ? readPolicy({ spec } as PolicyObject).requirement : undefined;
  const read = policy ?? readNeedSet({ spec });
  const parsed = parseNeedList((spec.needs ?? []) as string[]);
  const item = (line = 1): Place => ({ path: ["spec", "needs", line - 1] });
  const placed = parsed.needs.map((need, index) => ({ need, ...item(parsed.lines[index]) }));
  const errors = read.errors.map((message) => {
    const line = parsed.errors.find((each) => message.endsWith(each.message))?.line;
    const place = line ? item(line) : quotedIn(message, placed);
    return error("syntax", place ?? { path: message.slice(0, message.indexOf(":")).split(".") }, message);
  });
  return { needs: among(read.needs, placed), settings: policy, errors };
}

function quotedIn(message: string, placed: readonly PlacedNeed[]): Place | undefined {
  return placed.find(({ need }) => message.includes(`"${need.text}": `));
}

function among(needs: readonly Need[], placed: readonly PlacedNeed[]): PlacedNeed[] {
  return needs.flatMap(({ text }) => placed.find(({ need }) => need.text === text) ?? []);
}
