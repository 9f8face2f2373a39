import type { KubeObject } from "../api/object.ts";
import { judgeAll } from "../manifests/judge.ts";
import { isFields, textAt } from "../readiness/fields.ts";
import { compileRule, type Rule } from "../readiness/rules.ts";
import { describeError } from "../util/errors.ts";
import { InputError } from "./errors.ts";
import { checkNamespace } from "./parse.ts";
import type { Judgement, JudgeOptions } from "./types.ts";

/**
 * Says whether each object is ready, in order, with no cluster. An object that depends on another, as a Service does on
 * its EndpointSlices, is judged with those in the list. Throws an `InputError`.
 */
export function judge(objects: readonly object[], { rules = [], namespace }: JudgeOptions = {}): Judgement[] {
  checkNamespace(namespace);
  const compiled = compileRules(objectsIn(rules, "rules"));
  const placed = objectsIn(objects, "objects").map((object) => ({
    ...object,
    metadata: { ...object.metadata, namespace: object.metadata?.namespace || namespace || "default" },
  }));
  return judgeAll(placed, (group, kind) => compiled.get(`${group}/${kind}`)).map(({ state, reason, detail }, at) => ({
    kind: textAt(placed[at], "kind"),
    name: textAt(placed[at], "metadata", "name"),
    state,
    reason: detail ? `${reason}: ${detail}` : reason,
  }));
}

function objectsIn(list: readonly object[], what: string): KubeObject[] {
  if (!Array.isArray(list)) throw new InputError(`${what} must be an array of Kubernetes objects`);
  return list.map((object: unknown, index) => {
    // Items of a list from the API lack both fields, and an object of no known kind would count as ready.
    if (!isFields(object) || !textAt(object, "apiVersion") || !textAt(object, "kind"))
      throw new InputError(`${what}[${index}] needs an apiVersion and a kind`);
    if (textAt(object, "kind").endsWith("List") && Array.isArray(object.items))
      throw new InputError(`${what}[${index}] is a list; pass its items`);
    return object;
  });
}

/** By `GROUP/KIND`. */
function compileRules(objects: readonly KubeObject[]): Map<string, Rule> {
  const rules = new Map<string, Rule>();
  for (const [index, { apiVersion, kind, metadata, spec }] of objects.entries()) {
    const name = metadata?.name ?? "<unnamed>";
    try {
      if (kind !== "ReadinessRule") throw new Error("kind must be ReadinessRule");
      if (apiVersion !== "kubeneeds.io/v1alpha1") throw new Error("apiVersion must be kubeneeds.io/v1alpha1");
      const rule = compileRule(name, spec);
      const type = `${rule.group}/${rule.kind}`;
      const rival = rules.get(type);
      if (rival) throw new Error(`${type} already has the rule ${rival.name}; keep one`);
      rules.set(type, rule);
    } catch (error) {
      throw new InputError([{ line: index + 1, message: `ReadinessRule ${name}: ${describeError(error)}` }]);
    }
  }
  return rules;
}
