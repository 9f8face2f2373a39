import { isPolicy } from "../declarations/requirement.ts";
import { withoutProvided } from "../workloads/providers.ts";
import type { Binding } from "./bindings.ts";
import { type Finding, isCold, outcomeOfSet, unmetOf, wouldBeMissed } from "./finding.ts";
import type { Binds } from "./started.ts";

/** A binding, and how its needs stand. */
export interface BindingResult {
  binding: Binding;
  requirement: Binding["requirement"];
  action: Binding["action"];
  findings: readonly Finding[];
  /** With NeedSets opened up, and without a policy's needs that the dependent provides itself. */
  unmet: readonly Finding[];
}

export function resultOf(binding: Binding, found: readonly Finding[]): BindingResult {
  const { requirement, action, namespace, chain, binds } = binding;
  const findings = binds ? found.flatMap((finding) => narrowed(finding, binds)) : found;
  const all = unmetOf(findings);
  const unmet = all.length > 0 && isPolicy(requirement) ? withoutProvided(all, namespace, chain) : all;
  // Such a pod is refused instead. No timeout lets a refused pod through, so none may end its kept rollout.
  if (binding.refusable && wouldBeMissed(unmet))
    return { binding, requirement: { ...requirement, timeoutMs: undefined }, action: "refuse", findings, unmet };
  return { binding, requirement, action, findings, unmet };
}

/** Leaves in a NeedSet only the members that bind. */
function narrowed(finding: Finding, binds: Binds): Finding | [] {
  const { need, parts, obstacle } = finding;
  if (need.kind !== "needset") return finding;
  // A set that is gone or malformed stands in for its members, unless it could not be read at all.
  if (!parts) return obstacle || binds(need, need) ? finding : [];
  const left = parts.filter((part) => binds(part.need, need));
  return left.length === parts.length ? finding : { need, ...outcomeOfSet(left) };
}

/** Whether a cache that these results rest on has yet to be read. */
export function anyCold(results: readonly BindingResult[]): boolean {
  return results.some(({ findings }) => findings.some(isCold));
}
