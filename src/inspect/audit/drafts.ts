import type { KubeObject } from "../../api/object.ts";
import type { FieldError } from "../../core/declarations/field-error.ts";
import { type Policy, type PolicyObject, readPolicy } from "../../core/policies/needs-policy.ts";
import { UsageError } from "../../util/errors.ts";
import { readManifests } from "../../manifests/files.ts";
import { isOurs } from "../lint/source.ts";
import { misspeltOwnType, validateManifest } from "../../manifests/schema.ts";

/** What the files would add to the cluster, or replace in it. */
export interface Drafts {
  policies: Policy[];
  needSets: KubeObject[];
  warnings: string[];
}

/** Throws a UsageError for what the API server or the gate would refuse. Other kinds in the files are passed over. */
export async function readDrafts(paths: readonly string[]): Promise<Drafts> {
  const drafts = new Map<string, KubeObject>();
  const warnings: string[] = [];
  for (const { object: typed, file, lineOf } of await readManifests(paths)) {
    const placed = ({ path, line, message }: FieldError): string => `${file}:${lineOf(path, line)}: ${message}`;
    const title = `${typed.kind.toLowerCase()}/${typed.metadata?.name ?? ""}`;
    const misspelt = misspeltOwnType(typed);
    if (misspelt) throw new UsageError(placed(misspelt));
    if (isOurs(typed, "ReadinessRule")) warnings.push(`${title} counts only once it is applied`);
    if (!isOurs(typed, "NeedsPolicy", "NeedSet")) continue;
    const validated = validateManifest(typed);
    if (validated.errors[0]) throw new UsageError(placed(validated.errors[0]));
    warnings.push(...validated.warnings.map(placed));
    if (drafts.has(title)) warnings.push(`${title} is given twice; as with kubectl apply, the last one counts`);
    drafts.set(title, validated.object);
  }
  if (drafts.size === 0) throw new UsageError(`${paths.join(", ")}: no NeedsPolicy or NeedSet of kubeneeds.io found`);
  const ofKind = (kind: string): KubeObject[] => [...drafts.values()].filter((object) => object.kind === kind);
  return {
    policies: ofKind("NeedsPolicy").map((object) => readPolicy(object as PolicyObject)),
    needSets: ofKind("NeedSet"),
    warnings,
  };
}
