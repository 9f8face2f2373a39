import type { KubeObject } from "../api/object.ts";
import { DEFAULT_TESTS, isBuiltIn } from "./built-in.ts";
import { catalogRule } from "./catalog.ts";
import { at, groupOf, textAt } from "./fields.ts";
import { genericRule } from "./generic.ts";
import type { Rules } from "./rules.ts";
import { ready, waiting, type Verdict } from "./verdict.ts";

const EXISTS = ready("exists");
export const TERMINATING = waiting("terminating");

export function isTerminating(object: KubeObject): boolean {
  return Boolean(at(object, "metadata", "deletionTimestamp"));
}

/** The default test: what one object, which has its apiVersion and kind, says about itself. */
export function judge(object: KubeObject, rules?: Rules): Verdict {
  const group = groupOf(object);
  const kind = textAt(object, "kind");
  if (isBuiltIn(group)) {
    const verdict = DEFAULT_TESTS.get(`${group}/${kind}`)?.(object) ?? EXISTS;
    if (!isTerminating(object)) return verdict;
    return verdict.links ? { ...TERMINATING, links: verdict.links } : TERMINATING;
  }
  if (isTerminating(object)) return TERMINATING;
  const own = rules?.(group, kind);
  if (own) return own.judge(object);
  return (catalogRule(group, kind) ?? genericRule)(object);
}
