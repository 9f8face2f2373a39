import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { Labels, Need } from "../../needs/need.ts";
import type { FieldError } from "../../core/declarations/field-error.ts";
import { coversNamespace, type Policy } from "../../core/policies/needs-policy.ts";
import { coveredProviders, waitsForPods } from "../../core/policies/policy-warnings.ts";
import { at } from "../../readiness/fields.ts";
import { cached, memoized } from "../../util/maps.ts";
import { nearest } from "../../util/text.ts";
import type { Bundle, Item } from "./bundle.ts";
import { type Problem, warning } from "./problem.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";
/** A guess compares a name with every Namespace in the files. */
const MAX_GUESSES = 200;

/** The gate's warnings on a policy's namespaces, as far as the files tell. */
export function policyNamespaces(item: Item, bundle: Bundle): Problem[] {
  const { policy } = item.source;
  if (!policy) return [];
  const provided = bundle
    .needsOf(item)
    .flatMap((placed) => providerNamespaces(placed.need, bundle).map((namespace) => ({ ...placed, namespace })));
  return [
    ...coveredProviders(policy, provided, (name) => surelyCovers(policy, name, bundle)),
    ...misspeltExemptions(policy, bundle),
  ].map((found) => warning("policy", found, found.message));
}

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

/** A namespace that the files do not define may have any labels. The chart always excludes kube-system. */
export function surelyCovers(policy: Policy, name: string, bundle: Bundle): boolean {
  const defined = bundle.named("", "Namespace", "", name).at(-1);
  if (name === "kube-system" || (!defined && policy.namespaceSelector.some(({ key }) => key !== NAME_LABEL)))
    return false;
  const labels: Labels = { ...defined?.object.metadata?.labels, [NAME_LABEL]: name };
  // At time 0 every exemption is active, so the result does not depend on the day.
  return coversNamespace(policy, name, labels, 0);
}

const guessesFor = memoized<Bundle, Map<string, string | undefined>>(() => new Map());

/** The cluster may have namespaces that the files do not, so only a near miss of one in the files counts. */
function misspeltExemptions(policy: Policy, bundle: Bundle): FieldError[] {
  const guesses = guessesFor(bundle);
  // `team-a` and `team-b`, or `shard1` and `shard2`, are two namespaces and no slip.
  const stem = (name: string): string => name.replace(/\d+|\b[a-z]{1,3}\b/g, "");
  const meant = (name: string): string | undefined => {
    if (guesses.size >= MAX_GUESSES) return undefined;
    const names = bundle.named("", "Namespace", "", undefined).map((namespace) => namespace.name);
    const guess = nearest(name, names);
    return guess && stem(guess) !== stem(name) ? guess : undefined;
  };
  return (policy.spec.exempt?.namespaces ?? []).flatMap(({ name }, index) => {
    if (bundle.named("", "Namespace", "", name).length > 0) return [];
    const guess = cached(guesses, name, () => meant(name));
    if (!guess || !surelyCovers(policy, guess, bundle)) return [];
    const message = `the exempt namespace ${name} is not in these files; did you mean ${guess}?`;
    return { path: ["spec", "exempt", "namespaces", index, "name"], message };
  });
}
