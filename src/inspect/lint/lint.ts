import type { KubeObject } from "../../api/object.ts";
import { Bundle } from "./bundle.ts";
import type { Problem } from "./problem.ts";
import { RULES } from "./rules/index.ts";

export interface Reported extends Problem {
  rule: string;
  /** The object's position in the input. */
  index: number;
  title: string;
}

/** What is wrong with objects that are applied together, in this order. `namespace` is for those that name none. */
export function lint(objects: readonly KubeObject[], namespace: string): Reported[] {
  return lintBundle(new Bundle(objects, namespace));
}

export function lintBundle(bundle: Bundle): Reported[] {
  const rules = Object.entries(RULES);
  const found: Reported[] = [];
  for (const item of bundle.items)
    for (const [rule, check] of rules)
      for (const problem of check(item, bundle)) found.push({ rule, ...problem, index: item.index, title: item.title });
  return found;
}
