import type { Binding } from "./bindings.ts";
import { type Finding, isCold, unmetOf } from "./finding.ts";
import { withoutProvided } from "../workloads/providers.ts";
import { isPolicy } from "../declarations/requirement.ts";

/** A binding, and how its needs stand. */
export interface BindingResult {
  binding: Binding;
  requirement: Binding["requirement"];
  action: Binding["action"];
  findings: readonly Finding[];
  /** With NeedSets opened up, and without a policy's needs that the dependent provides itself. */
  unmet: readonly Finding[];
}

export function resultOf(binding: Binding, findings: readonly Finding[]): BindingResult {
  const { requirement, action, namespace, chain } = binding;
  const all = unmetOf(findings);
  const unmet = all.length > 0 && isPolicy(requirement) ? withoutProvided(all, namespace, chain) : all;
  return { binding, requirement, action, findings, unmet };
}

/** Whether a cache that these results rest on has yet to be read. */
export function anyCold(results: readonly BindingResult[]): boolean {
  return results.some(({ findings }) => findings.some(isCold));
}
