import { describeCycle, findDeadlocks } from "../../../diagnosis/deadlock.ts";
import { withText } from "../../../needs/format.ts";
import type { Need } from "../../../needs/need.ts";
import { at } from "../../../readiness/fields.ts";
import { cached, memoized } from "../../../util/maps.ts";
import type { Bundle, Item } from "../bundle.ts";
import { mountersOf } from "../mounts.ts";
import { isHook } from "../hooks.ts";
import { isForArgo } from "../order.ts";
import { error, type Problem } from "../problem.ts";
import { isScheduledAtOnce, startersOf } from "../starters.ts";
import { isRefused, waitsOf } from "../waits.ts";

/** Each cycle costs a walk of its group, so one tangle of many workloads would otherwise take quadratic time. */
const MAX_CYCLES_PER_GROUP = 10;
const MAX_STEPS = 30;

/** A need is a node of the graph too. Otherwise every dependent of a need on many objects would have an edge to each. */
interface NeedNode {
  /** One out of each list must get past its own needs. */
  lists: Item[][];
  /** The cause and the fix, where the cycle is not plain from the needs. */
  advice?: string;
}

/** Each cycle once, at its first object. A Service that also selects a workload outside the cycle breaks it. */
export function cycles(item: Item, bundle: Bundle): Problem[] {
  return cyclesIn(bundle).get(item) ?? [];
}

const cyclesIn = memoized((bundle: Bundle): Map<Item, Problem[]> => {
  const needNodes = new Map<Item[][], NeedNode[]>();
  const deadlocks = findDeadlocks<Item | NeedNode>(bundle.items, (node) => {
    if ("lists" in node) return node.lists.map((runners) => ({ via: "", runners }));
    // What a tool finishes first may run before the pods that it wants gone are made.
    const mayGoFirst = isHook(node) || isRefused(node) || isForArgo(bundle);
    const waits = waitsOf(node, bundle).filter(({ need }) => !(isForDeletion(need) && mayGoFirst));
    return waits.map(({ need, via }) => ({
      via,
      // Equal needs get the same array of runners, which so serves as their key.
      runners: cached(needNodes, bundle.runners(need, node.namespace), () => nodeFor(need, node.namespace, bundle)),
    }));
  });
  const found = new Map<Item, Problem[]>();
  for (const group of deadlocks.groups) {
    const unreported = new Set(group.flatMap((node) => ("lists" in node ? [] : node)));
    let count = 0;
    for (const item of unreported) {
      const cycle = deadlocks.cycleOf(item) ?? [];
      const steps = cycle.flatMap(({ to }, index) => ("lists" in to ? [] : { via: cycle[index - 1]?.via ?? "", to }));
      const first = waitsOf(item, bundle).find(({ via }) => via === steps[0]?.via);
      if (!first) continue;
      for (const { to } of steps) unreported.delete(to);
      const path = describeCycle(item, steps.slice(0, MAX_STEPS), ({ title }) => title);
      const rest = steps.length > MAX_STEPS ? ` -> ... (${steps.length} workloads in all)` : "";
      const [fix = "remove one of them"] = cycle.flatMap(({ to }) => ("lists" in to && to.advice) || []);
      found.set(item, [error(first, `these needs form a cycle, so nothing in it can start: ${path}${rest}; ${fix}`)]);
      if (++count === MAX_CYCLES_PER_GROUP) break;
    }
  }
  return found;
});

/** Empty for a need that nothing in the bundle can keep unmet. */
function nodeFor(need: Need, home: string, bundle: Bundle): NeedNode[] {
  if (isForDeletion(need)) return heldPodsOf(need, home, bundle);
  const lists = startersOf(need, home, bundle).map(withReplicas);
  // A refused object does not exist until its own needs are met.
  const targets = bundle.targets(need, home);
  const required = "optional" in need && !need.optional;
  if (required && targets.length > 0 && targets.every(isRefused)) lists.push(targets);
  const mounters = mountersOf(need, home, bundle);
  if (mounters && !mounters.items.some((item) => isScheduledAtOnce(item, bundle)))
    return [
      { lists: [...lists, mounters.items], advice: `${mounters.effect.cause}; remove that need, or use mode init` },
    ];
  return lists.length > 0 ? [{ lists }] : [];
}

/** A workload with no replicas is no way out of a cycle. */
const withReplicas = memoized((runners: Item[]) => {
  const running = runners.filter(({ object }) => at(object.spec, "replicas") !== 0);
  return running.length > 0 ? running : runners;
});

function isForDeletion(need: Need): boolean {
  return need.kind === "object" && need.tests.some(({ kind }) => kind === "delete");
}

/** A held pod exists, so a need for pods to be gone waits for it too. */
function heldPodsOf(need: Need, home: string, bundle: Bundle): NeedNode[] {
  if (need.kind !== "object" || bundle.types.resolve(need.type)?.kind !== "Pod") return [];
  const lists = bundle
    .runners(withText({ ...need, tests: [] }), home)
    .map((makers) => makers.filter(hasHeldPods))
    .filter(({ length }) => length > 0);
  const advice = "a held pod exists too, so select only the last release's pods, as with -l version!=NEW";
  return lists.length > 0 ? [{ lists, advice }] : [];
}

function hasHeldPods({ object, source }: Item): boolean {
  return at(object.spec, "replicas") !== 0 && /^(hold|init)$/.test(source.settings?.mode ?? "");
}
