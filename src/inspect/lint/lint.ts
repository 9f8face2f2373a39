import type { KubeObject } from "../../api/object.ts";
import { isDnsSubdomain } from "../../needs/names.ts";
import { compileRule } from "../../readiness/rules.ts";
import { printable, quoted } from "../../util/text.ts";
import { Bundle, type Item } from "./bundle.ts";
import { cycles } from "./deadlocks.ts";
import { appliedTooLate } from "./order.ts";
import { eatenDeadline, heldTooLate, missingLabels } from "./pitfalls.ts";
import { policyNamespaces } from "./policies.ts";
import { error, type Problem } from "./problem.ts";
import { isOurs } from "./source.ts";
import { misspeltKeys, misspeltKind, misspeltTypes } from "./spelling.ts";
import { staleJobs } from "./stale-job.ts";
import { unseenKind } from "./unseen-kind.ts";

const CHECKS: readonly ((item: Item, bundle: Bundle) => Problem[])[] = [
  ({ source }) => [...source.errors, ...source.warnings],
  brokenRule,
  impossibleName,
  misspeltKind,
  misspeltKeys,
  unseenKind,
  misspeltTypes,
  appliedTooLate,
  missingLabels,
  staleJobs,
  heldTooLate,
  eatenDeadline,
  policyNamespaces,
];

export interface Reported extends Problem {
  /** The object's position in the input. */
  index: number;
  title: string;
}

/** What is wrong with objects that are applied together, in this order. `namespace` is for those that name none. */
export function lint(objects: readonly KubeObject[], namespace: string): Reported[] {
  return lintBundle(new Bundle(objects, namespace));
}

export function lintBundle(bundle: Bundle): Reported[] {
  const inCycle = cycles(bundle);
  return bundle.items.flatMap((item) =>
    [...CHECKS.flatMap((check) => check(item, bundle)), inCycle.get(item) ?? []]
      .flat()
      .map((problem) => ({ ...problem, index: item.index, title: item.title })),
  );
}

function brokenRule({ object, name }: Item): Problem[] {
  try {
    if (isOurs(object, "ReadinessRule")) compileRule(name, object.spec);
    return [];
  } catch (thrown) {
    return [error("syntax", { path: ["spec"] }, printable((thrown as Error).message, 500))];
  }
}

/** No need can name such an object, so the rules that follow needs would pass it by in silence. */
function impossibleName({ object, workload }: Item): Problem[] {
  const { apiVersion, kind, metadata: { name, generateName } = {} } = object;
  if (!workload && !(apiVersion === "v1" && kind === "Service")) return [];
  if (name === undefined ? workload || generateName : isDnsSubdomain(name)) return [];
  const message = `${quoted(name ?? "")} is not a valid name; use lower-case letters, digits and "-"`;
  return [error("syntax", { path: ["metadata", "name"] }, message)];
}
