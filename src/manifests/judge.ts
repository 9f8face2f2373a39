import type { KubeObject } from "../api/object.ts";
import { outcomeOf } from "../engine/evaluation/links.ts";
import { MemoryReader } from "../engine/evaluation/memory-reader.ts";
import { groupOf } from "../readiness/fields.ts";
import { judge } from "../readiness/judge.ts";
import type { Rules } from "../readiness/rules.ts";
import { unknown, type Verdict } from "../readiness/verdict.ts";
import { misspeltBuiltIn } from "./built-in-types.ts";

/** Judges objects with no cluster, in order. It follows links as the gate does, but within `objects`. */
export function judgeAll(objects: readonly KubeObject[], rules?: Rules): Verdict[] {
  const reader = new MemoryReader(objects, rules);
  return objects.map((object) => {
    // A built-in kind with no test of its own is ready once it exists, and so a misspelt one would be.
    const misspelt = misspeltBuiltIn(object);
    if (misspelt) return unknown(misspelt.message);
    const plural = reader.pluralOf(object);
    // With no CRD in the input, the type may have a status, so an object that lacks one waits.
    const type = { group: groupOf(object), plural: plural ?? "", statusSubresource: plural === undefined };
    const { state, reason, detail } = outcomeOf({ verdict: judge(object, rules) }, type, reader);
    return detail ? { state, reason, detail } : { state, reason };
  });
}
