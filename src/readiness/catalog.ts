import type { Entry } from "./catalog/expressions.ts";
import { CATALOG } from "./catalog/index.ts";
import { staleness } from "./conditions.ts";
import { compileSpec, type Rule } from "./rules.ts";
import { byRule, waiting } from "./verdict.ts";

const RULE = "catalog rule";
const specs = new Map(CATALOG.map((spec) => [`${spec.group}/${spec.kind}`, spec]));
const compiled = new Map<Entry, Rule["judge"]>();

/** The shipped rule for a kind, compiled on first use. */
export function catalogRule(group: string, kind: string): Rule["judge"] | undefined {
  const spec = specs.get(`${group}/${kind}`);
  if (spec && !compiled.has(spec)) compiled.set(spec, compile(spec));
  return spec && compiled.get(spec);
}

/** These expressions are our own, and linear in the object's size, so they need no time limit. */
function compile(spec: Entry): Rule["judge"] {
  const judge = compileSpec(RULE, spec, { wants: spec.wants });
  return (object) => {
    const stale = staleness(object);
    return stale ? waiting(stale.reason, byRule(RULE, stale.detail)) : judge(object);
  };
}
