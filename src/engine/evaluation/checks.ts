import { type BindingResult, resultOf } from "../../core/binding/binding-result.ts";
import type { Binding } from "../../core/binding/bindings.ts";
import type { Finding } from "../../core/binding/finding.ts";
import { isPolicy } from "../../core/declarations/requirement.ts";
import type { WorkloadMemory } from "../../core/status/memory.ts";
import type { Need } from "../../needs/need.ts";
import type { Engine } from "../engine.ts";
import type { Context } from "./context.ts";
import { recallJobs } from "./jobs.ts";

/** The chart's settings for what tenants may look at. */
export type Tenancy = Pick<Context, "strictNamespaces" | "secrets">;

/** A binding, and the context in which the engine evaluates its needs. */
export interface Check {
  binding: Binding;
  needs: readonly Need[];
  context: Context;
}

/**
 * `memory` is that of the workload whose history the dependent shares. `claimed` is that of an owner which it only
 * names, as a copy of a pod does: that counts for its own annotations, and never for a policy.
 */
export function checksOf(
  bindings: readonly Binding[],
  tenancy: Tenancy,
  memory?: WorkloadMemory,
  claimed?: WorkloadMemory,
): Check[] {
  const { strictNamespaces, secrets } = tenancy;
  const shared = recallOf(memory, undefined);
  return bindings.map((binding) => {
    const { requirement, needs, namespace, node, images } = binding;
    const recall = isPolicy(requirement) ? shared : recallOf(claimed, shared);
    const { trust } = requirement.source;
    return { binding, needs, context: { namespace, node, images, recall, strictNamespaces, secrets, trust } };
  });
}

/** Undefined while there is nothing to recall, which keeps findings shared between workloads. */
function recallOf(memory: WorkloadMemory | undefined, first: Context["recall"]): Context["recall"] {
  if (!memory || memory.keys("jobs").length === 0) return first;
  return (need, namespace, found) => recallJobs(memory, need, namespace, first?.(need, namespace, found) ?? found);
}

export function cachedResult(engine: Pick<Engine, "find">, { binding, needs, context }: Check): BindingResult {
  return resultOf(
    binding,
    needs.map((need) => engine.find(need, context)),
  );
}

export interface LiveOptions {
  /** Which cached findings to read again. By default, all. */
  needsLiveRead?: (finding: Finding) => boolean;
  deadline: number;
  /** Take a healthy cache's answer rather than queue for a read. */
  allowCached?: boolean;
}

/** A cap stands even here: a live read would be a way around it. */
export function liveResults(
  engine: Pick<Engine, "find" | "settle">,
  checks: readonly Check[],
  { needsLiveRead = () => true, deadline, allowCached }: LiveOptions,
): Promise<BindingResult[]> {
  const read = async (check: Check): Promise<BindingResult> => {
    const settle = (finding: Finding): Finding | Promise<Finding> =>
      needsLiveRead(finding) && finding.obstacle !== "capped"
        ? engine.settle(finding.need, check.context, deadline, allowCached)
        : finding;
    return resultOf(check.binding, await Promise.all(cachedResult(engine, check).findings.map(settle)));
  };
  return Promise.all(checks.map(read));
}
