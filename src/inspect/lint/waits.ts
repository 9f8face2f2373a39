import { bindings } from "../../core/binding/bindings.ts";
import { appliedDependent, nextPod } from "../../core/binding/dependents.ts";
import type { PlacedNeed } from "../../core/declarations/field-error.ts";
import { type Provider, withoutProvided } from "../../core/workloads/providers.ts";
import { isPolicy, type Settings } from "../../core/declarations/requirement.ts";
import type { Workload } from "../../core/workloads/workload.ts";
import { cached, memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { surelyCovers } from "./policies.ts";

export interface Wait extends PlacedNeed {
  /** The need, and the policy that asks for it if there is one. */
  via: string;
  /** `policy/NAME`, if a policy asks for it. */
  policy?: string;
}

/** Whether an unmet need stops a dependent for good. */
function blocks({ mode, onTimeout, timeoutMs }: Settings): boolean {
  return mode !== "warn" && !(mode === "hold" && onTimeout === "release" && timeoutMs);
}

/** Whether an unmet need of its own keeps this item from starting for good. */
export function isBlocked({ source: { settings }, namespace }: Item): boolean {
  return settings !== undefined && namespace !== "" && blocks(settings);
}

/** What would keep an item from starting, by its own annotations and by the bundle's policies. `counts` picks among those. */
export function waitsOf(item: Item, bundle: Bundle, counts = blocks): Wait[] {
  const { workload, namespace } = item;
  const own = (): Wait[] => bundle.needsOf(item).map((placed) => ({ ...placed, via: placed.need.text }));
  // The files do not tell which other kinds the gate has been given, so their annotations are taken at their word.
  if (!workload) return isBlocked(item) ? own() : [];

  const covering = coveringPolicies(bundle, namespace);
  bundle.budget.spend("matches", covering.size);
  const policies = { all: [...covering.values()].flatMap(({ source }) => source.policy ?? []), since: () => 0 };
  const admitted = { ...workload, marked: true };
  const bound = [nextPod(namespace, [admitted]), appliedDependent(namespace, [admitted])]
    .flatMap((dependent) => bindings(dependent, policies))
    .filter(({ action, requirement }) => action !== "notice" && counts(requirement));
  const sources = new Map(bound.map(({ requirement }) => [requirement.source.text, requirement]));
  return [...sources.values()].flatMap((requirement) => {
    const policy = isPolicy(requirement) ? covering.get(requirement.source.name ?? "") : undefined;
    if (!policy) return own();
    const waits = bundle.needsOf(policy).map(({ need }) => ({
      need,
      path: ["metadata", "name"],
      via: `${need.text} [${requirement.source.text}]`,
      policy: requirement.source.text,
      providers: providersNear(item, workload, bundle.runners(need, namespace)),
    }));
    bundle.budget.spend("matches", waits.length);
    return withoutProvided(waits, namespace, [workload]);
  });
}

const policiesOf = memoized((bundle: Bundle) => ({
  all: bundle.items.filter(({ source }) => source.policy),
  byNamespace: new Map<string, Map<string, Item>>(),
}));

/** By name. As with kubectl apply, the last of a name counts. */
function coveringPolicies(bundle: Bundle, namespace: string): Map<string, Item> {
  const { all, byNamespace } = policiesOf(bundle);
  return cached(byNamespace, namespace, () => {
    bundle.budget.spend("matches", all.length);
    const named = new Map(all.map((item) => [item.name, item]));
    return new Map(
      [...named].filter(([, { source }]) => source.policy && surelyCovers(source.policy, namespace, bundle)),
    );
  });
}

const membersOf = memoized((lists: Item[][]) => {
  const items = new Set(lists.flat());
  return { items, namespaces: new Set([...items].map(({ namespace }) => namespace)) };
});

/** All that the provider exemption asks of a need's runners: whether they include this workload, or a neighbour. */
function providersNear(item: Item, { kind, name }: Workload, runners: Item[][]): Provider[] {
  const { namespace } = item;
  const { items, namespaces } = membersOf(runners);
  if (items.has(item)) return [{ namespace, kind, name }];
  return namespaces.has(namespace) ? [{ namespace, kind: "" }] : [];
}
