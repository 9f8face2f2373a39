import { newRevisionBindings, waitsForGood } from "../../core/binding/new-revision.ts";
import type { PlacedNeed } from "../../core/declarations/field-error.ts";
import { type Provider, withoutProvided } from "../../core/workloads/providers.ts";
import { isPolicy, refusesWorkloads, type Settings } from "../../core/declarations/requirement.ts";
import type { Workload } from "../../core/workloads/workload.ts";
import { cached, memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { surelyCovers } from "./coverage.ts";

export interface Wait extends PlacedNeed {
  /** The need, and the policy that asks for it if there is one. */
  via: string;
  /** `policy/NAME`, if a policy asks for it. */
  policy?: string;
  /** The NeedsPolicy of that name. */
  policyItem?: Item;
}

/** Whether an unmet need of its own keeps this item from starting for good. */
export function isBlocked({ source: { settings, enabled }, namespace }: Item): boolean {
  return settings !== undefined && (namespace !== "" || enabled === true) && waitsForGood(settings);
}

/** Whether the gate keeps the object itself from being created while a need of its own is unmet. */
export function isRefused({ workload, source: { settings, enabled } }: Item): boolean {
  return (workload !== undefined || enabled === true) && refusesWorkloads(settings?.mode);
}

const knownWaits = new WeakMap<Item, Wait[]>();

/** What would keep an item from starting, by its own annotations and by the bundle's policies. `counts` picks among those. */
export function waitsOf(item: Item, bundle: Bundle, counts?: (settings: Settings) => boolean): Wait[] {
  return counts
    ? findWaits(item, bundle, counts)
    : cached(knownWaits, item, () => findWaits(item, bundle, waitsForGood));
}

function findWaits(item: Item, bundle: Bundle, counts: (settings: Settings) => boolean): Wait[] {
  const { workload, namespace, source } = item;
  const own = (): Wait[] => bundle.needsOf(item).map((placed) => ({ ...placed, via: placed.need.text }));
  // Without the label, only the needs on another kind's pod template reach the gate: they come with its pods.
  if (!workload) return isBlocked(item) ? own().filter(({ path }) => source.enabled || path[0] === "spec") : [];

  const covering = coveringPolicies(bundle, namespace);
  bundle.budget.spend("matches", covering.size);
  const policies = [...covering.values()].flatMap((policy) => policy.source.policy ?? []);
  return newRevisionBindings(namespace, workload, policies).flatMap(({ requirement }) => {
    if (!counts(requirement)) return [];
    const policy = isPolicy(requirement) ? covering.get(requirement.source.name ?? "") : undefined;
    if (!policy) return own();
    const waits = bundle.needsOf(policy).map(({ need }) => ({
      need,
      policyItem: policy,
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

/** `withoutProvided` asks only whether this workload or another in its namespace provides a need, so one stands for all. */
function providersNear(item: Item, { kind, name }: Workload, runners: Item[][]): Provider[] {
  const { namespace } = item;
  const { items, namespaces } = membersOf(runners);
  if (items.has(item)) return [{ namespace, kind, name }];
  return namespaces.has(namespace) ? [{ namespace, kind: "" }] : [];
}
