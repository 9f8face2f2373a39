import { CATALOG } from "./catalog/index.ts";
import { compileSpec, type Rule } from "./rules.ts";

const specs = new Map(CATALOG.map((spec) => [`${spec.group}/${spec.kind}`, spec]));
const compiled = new Map<string, Rule>();

/** Compiled on first use. These expressions are our own and linear in the object's size, so they need no time limit. */
export function catalogRule(group: string, kind: string): Rule | undefined {
  const name = `${group}/${kind}`;
  const spec = specs.get(name);
  if (spec && !compiled.has(name)) compiled.set(name, { name, group, kind, judge: compileSpec("catalog rule", spec) });
  return compiled.get(name);
}
