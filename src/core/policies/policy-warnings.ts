import type { Need } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { didYouMean, printable } from "../../util/text.ts";
import type { FieldError, PlacedNeed } from "../declarations/field-error.ts";
import { checksPods, refusesWorkloads } from "../declarations/requirement.ts";
import { titleOf, type Workload } from "../workloads/workload.ts";
import type { Policy } from "./needs-policy.ts";

/** A policy's need that is met once some workload runs. */
export interface ProvidedNeed extends PlacedNeed {
  /** Where that workload runs. Absent for a need without -n, which each covered namespace provides for itself. */
  namespace?: string;
}

/** Whether a need on a workload, a Service or a webhook waits for pods to run, and not only for the object. */
export function waitsForPods(need: Need): boolean {
  if (need.kind !== "object" || need.tests.length === 0) return true;
  return need.tests.some(({ kind }) => kind !== "create" && kind !== "delete");
}

/**
 * A policy excuses a provider from the needs that its own namespace provides, and from no others. So two providers in
 * one covered namespace start in any order, and two in different ones wait for each other.
 */
export function coveredProviders(
  { requirement }: Policy,
  provided: readonly ProvidedNeed[],
  covers: (namespace: string) => boolean,
): FieldError[] {
  if (requirement.mode === "warn") return [];
  const covered = provided.filter(({ namespace }) => namespace === undefined || covers(namespace));
  const warnings = new Map<boolean, FieldError>();
  for (const [index, second] of covered.entries()) {
    for (const first of covered.slice(0, index)) {
      const [here, there] = [first.namespace ?? second.namespace, second.namespace ?? first.namespace];
      if (first.need.text === second.need.text || warnings.has(here === there)) continue;
      const both = `"${printable(first.need.text, 120)}" and "${printable(second.need.text, 120)}" are`;
      const message =
        here === there
          ? `${both} both provided in ${here ? `namespace ${here}, which` : "the namespaces that"} this policy covers, so their providers will not wait for each other; if one needs the other, say so in its own annotation`
          : `${both} provided in the namespaces ${here} and ${there}, which this policy covers, so their providers can block each other when both are down; exempt one of the two`;
      warnings.set(here === there, { path: second.path, message: `spec.needs: ${message}` });
    }
  }
  return [...warnings.values()];
}

/**
 * The gate's own pods may depend on a node agent, such as the network's. If a policy that fails closed covers that agent,
 * then a fix to the agent is refused just when the agent has taken the gate down.
 */
export function coveredAgents(
  policy: Policy,
  workloads: Iterable<{ namespace?: string; workload?: Workload }>,
  covers: (namespace: string) => boolean,
): FieldError[] {
  const { mode, updateMode } = policy.requirement;
  if (policy.spec.failurePolicy === "Ignore" || (mode === "warn" && !refusesWorkloads(updateMode))) return [];
  const agents = new Map<string, string>();
  for (const { namespace = "", workload } of workloads) {
    if (workload?.nodeCritical && !workload.owner && selectsWorkload(policy, workload) && covers(namespace))
      agents.set(namespace, agents.get(namespace) ?? printable(titleOf(workload)));
  }
  // One for each namespace, since that is what the fix names. The API server drops warnings past 4,096 characters.
  return [...agents].slice(0, 5).map(([namespace, title]) => ({
    path: ["spec", "namespaceSelector"],
    message:
      `this policy covers the node-critical ${title}, which would wait for the gate although the gate may depend on it; ` +
      `add ${printable(namespace, 63)} to the chart's excludeNamespaces, or to spec.exempt.namespaces`,
  }));
}

function selectsWorkload(
  { kinds, objectSelector, requirement }: Policy,
  { kind, labels, podLabels }: Workload,
): boolean {
  if (kinds.includes(kind) && matches(objectSelector, labels)) return true;
  return (
    checksPods(requirement) && (kinds.includes(kind) || kinds.includes("Pod")) && matches(objectSelector, podLabels)
  );
}

/** A misspelt exemption leaves the namespace that was meant under the policy. */
export function unknownExemptions({ spec }: Policy, namespaces: ReadonlySet<string>): FieldError[] {
  const unknown = [...(spec.exempt?.namespaces ?? []).entries()].filter(([, { name }]) => !namespaces.has(name));
  // Each guess compares the name with every namespace, and the API server drops warnings past 4,096 characters.
  return unknown.slice(0, 10).map(([index, { name }]) => ({
    path: ["spec", "exempt", "namespaces", index, "name"],
    message: `the exempt namespace ${printable(name, 80)} does not exist${didYouMean(name, namespaces)}`,
  }));
}
