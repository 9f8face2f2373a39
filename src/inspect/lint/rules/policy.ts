import { WORKLOAD_KINDS } from "../../../api/kinds.ts";
import type { FieldError } from "../../../core/declarations/field-error.ts";
import type { Policy } from "../../../core/policies/needs-policy.ts";
import { coveredAgents, coveredProviders, waitsForPods } from "../../../core/policies/policy-warnings.ts";
import { misspeltName } from "../../../diagnosis/misspelt-name.ts";
import type { Need } from "../../../needs/need.ts";
import { at } from "../../../readiness/fields.ts";
import { cached, memoized } from "../../../util/maps.ts";
import type { Bundle, Item } from "../bundle.ts";
import { surelyCovers } from "../coverage.ts";
import { type Problem, warning } from "../problem.ts";
import { isOurs } from "../source.ts";

/** A guess compares a name with every Namespace in the files. */
const MAX_GUESSES = 200;

/** The warnings that the gate would give when the policy is applied, as far as the files tell. */
export function policyMistakes(item: Item, bundle: Bundle): Problem[] {
  if (!isOurs(item.object, "NeedsPolicy")) return [];
  const { policy, warnings } = item.source;
  if (!policy) return warnings;
  const provided = bundle
    .needsOf(item)
    .flatMap((placed) => providerNamespaces(placed.need, bundle).map((namespace) => ({ ...placed, namespace })));
  const covers = (name: string): boolean => surelyCovers(policy, name, bundle);
  bundle.budget.spend("matches", agentsIn(bundle).length);
  const found = [
    ...coveredProviders(policy, provided, covers),
    ...coveredAgents(policy, agentsIn(bundle), covers),
    ...misspeltExemptions(policy, bundle),
  ];
  return [...warnings, ...found.map((each) => warning(each, each.message))];
}

const agentsIn = memoized(({ items }: Bundle) => items.filter(({ workload }) => workload?.nodeCritical));

const namespacesOf = memoized((lists: Item[][]) =>
  [...new Set(lists.map(([runner]) => runner?.namespace))].slice(0, 2),
);

function providerNamespaces(need: Need, bundle: Bundle): (string | undefined)[] {
  if (!waitsForPods(need)) return [];
  const type = need.kind === "object" ? bundle.types.resolve(need.type) : undefined;
  if (need.kind === "object" && type && !type.group.includes(".")) {
    if (WORKLOAD_KINDS.includes(type.kind)) return type.kind === "CronJob" ? [] : [need.namespace];
    if (type.kind !== "Service" || need.tests.length > 0) return [];
    const [service] = need.namespace ? bundle.targets(need, need.namespace) : [];
    return service && !at(service.object.spec, "selector") ? [] : [need.namespace];
  }
  return namespacesOf(bundle.runners(need, ""));
}

const guessesFor = memoized<Bundle, Map<string, string | undefined>>(() => new Map());

/** The cluster may have namespaces that the files do not, so only a near miss of one in the files counts. */
function misspeltExemptions(policy: Policy, bundle: Bundle): FieldError[] {
  const guesses = guessesFor(bundle);
  const meant = (name: string): string | undefined => {
    if (guesses.size >= MAX_GUESSES) return undefined;
    const names = bundle.named("", "Namespace", "", undefined).map((namespace) => namespace.name);
    return misspeltName(name, names);
  };
  return (policy.spec.exempt?.namespaces ?? []).flatMap(({ name }, index) => {
    if (bundle.named("", "Namespace", "", name).length > 0) return [];
    const guess = cached(guesses, name, () => meant(name));
    if (!guess || !surelyCovers(policy, guess, bundle)) return [];
    const message = `the exempt namespace ${name} is not in these files; did you mean ${guess}?`;
    return { path: ["spec", "exempt", "namespaces", index, "name"], message };
  });
}
