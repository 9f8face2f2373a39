import { z } from "zod";
import { groupVersion, NEED_SETS, POLICIES } from "../../api/resource.ts";
import { nearest } from "../../util/text.ts";
import { isOurs, readSource } from "../lint/source.ts";
import { type Policy, type PolicyObject, readPolicy } from "../../policy/needs-policy.ts";
import { at } from "../../policy/workload.ts";
import type { KubeObject } from "../../api/object.ts";
import { shippedCrds } from "../../kube/crds.ts";
import { UsageError } from "../../util/errors.ts";
import { isRecord, type Manifest, readManifests } from "../files.ts";
import { printWarning } from "../../cli/terminal.ts";

/** What the files would add to the cluster, or replace in it. */
export interface Drafts {
  policies: Policy[];
  needSets: KubeObject[];
}

type Path = (string | number)[];

/** Throws a UsageError for what the API server or the gate would refuse. Other kinds in the files are passed over. */
export async function readDrafts(paths: readonly string[]): Promise<Drafts> {
  const [manifests, crds] = await Promise.all([readManifests(paths), shippedCrds()]);
  const drafts = new Map<string, KubeObject>();
  for (const manifest of manifests) {
    const { kind, metadata } = manifest.object;
    const title = `${kind.toLowerCase()}/${metadata?.name ?? ""}`;
    checkType(manifest, crds.map(kindOf));
    if (isOurs(manifest.object, "ReadinessRule")) printWarning(`${title} counts only once it is applied`);
    if (!isOurs(manifest.object, "NeedsPolicy", "NeedSet")) continue;
    const crd = crds.find((each) => kindOf(each) === kind);
    const object = checked(manifest, at(crd, ["spec", "versions", "0", "schema", "openAPIV3Schema"]));
    if (drafts.has(title)) printWarning(`${title} is given twice; as with kubectl apply, the last one counts`);
    drafts.set(title, object);
  }
  if (drafts.size === 0) throw new UsageError(`${paths.join(", ")}: no NeedsPolicy or NeedSet of kubeneeds.io found`);
  const ofKind = (kind: string): KubeObject[] => [...drafts.values()].filter((object) => object.kind === kind);
  return {
    policies: ofKind("NeedsPolicy").map((object) => readPolicy(object as PolicyObject)),
    needSets: ofKind("NeedSet"),
  };
}

function kindOf({ spec }: KubeObject): string {
  return String(at(spec, ["names", "kind"]));
}

/** A policy whose type is misspelt must not pass for some other object. */
function checkType({ object: { apiVersion, kind }, file, lineOf }: Manifest, kinds: readonly string[]): void {
  const ours = groupVersion(POLICIES);
  if (apiVersion === ours && !kinds.includes(kind))
    throw new UsageError(`${file}:${lineOf(["kind"])}: kind "${kind}" is not one of ${kinds.join(", ")}`);
  if (apiVersion !== ours && (apiVersion.includes("kubeneeds") || kind === POLICIES.kind || kind === NEED_SETS.kind))
    throw new UsageError(`${file}:${lineOf(["apiVersion"])}: apiVersion "${apiVersion}" must be ${ours}`);
}

function checked({ object: typed, file, lineOf }: Manifest, schema: unknown): KubeObject {
  const refuse = (path: readonly (string | number)[], message: string): UsageError =>
    new UsageError(`${file}:${lineOf(path)}: ${message}`);
  if (!typed.metadata?.name) throw refuse([], `the ${typed.kind} has no metadata.name`);
  const stray = Object.keys(typed).find((key) => !["apiVersion", "kind", "metadata", "spec", "status"].includes(key));
  if (stray) throw refuse([stray], `unknown field ${stray}; if it belongs in spec, indent it`);

  const specSchema = at(schema, ["properties", "spec"]);
  const prune = (value: unknown, part: unknown, path: Path): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => prune(item, at(part, ["items"]), [...path, index]));
    const fields = at(part, ["properties"]);
    if (!isRecord(value) || !isRecord(fields)) return value;
    // A misspelt namespaceSelector would select every namespace. A field with no value is not set.
    const entries = Object.entries(value).map(([key, field]) => {
      if (Object.hasOwn(fields, key)) return [key, prune(field, fields[key], [...path, key])];
      const guess = nearest(key, Object.keys(fields));
      const fix = guess ? `did you mean ${guess}?` : `the fields are ${Object.keys(fields).join(", ")}`;
      throw refuse([...path, key], `unknown field ${[...path, key].join(".")}; ${fix}`);
    });
    return Object.fromEntries(entries.filter(([, field]) => field !== null));
  };
  const object = { ...typed, spec: prune(typed.spec, specSchema, ["spec"]) };
  const [issue] =
    z.fromJSONSchema(specSchema as z.core.JSONSchema.JSONSchema).safeParse(object.spec).error?.issues ?? [];
  if (issue) {
    const path = ["spec", ...(issue.path as Path)];
    throw refuse(path, `${path.join(".")}: ${issue.message}${fixFor(issue)}`);
  }

  const [problem] = readSource(object).errors;
  if (problem) throw refuse(problem.path, problem.message);
  const [error] = object.kind === "NeedsPolicy" ? readPolicy(object as PolicyObject).requirement.errors : [];
  if (error) throw refuse(error.slice(0, error.indexOf(":")).split("."), error);
  return object;
}

function fixFor(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_format" && issue.format === "datetime") return "; write it as 2030-01-31T18:00:00Z";
  return /expected string, received (number|boolean)/.test(issue.message) ? "; put it in quotes" : "";
}
