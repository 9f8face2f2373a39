import { describeCycle, findDeadlocks } from "../../../diagnosis/deadlock.ts";
import type { Need } from "../../../needs/need.ts";
import { cached, memoized } from "../../../util/maps.ts";
import type { Bundle, Item } from "../bundle.ts";
import { mountersOf } from "../mounts.ts";
import { error, type Problem } from "../problem.ts";
import { isRefused, waitsOf } from "../waits.ts";

/** Each cycle costs a walk of its group, so one tangle of many workloads would otherwise take quadratic time. */
const MAX_CYCLES_PER_GROUP = 10;
const MAX_STEPS = 30;

/** A need is a node of the graph too. Otherwise every dependent of a need on many objects would have an edge to each. */
interface NeedNode {
  /** One out of each list must get past its own needs. */
  lists: Item[][];
  /** Why the need waits for a pod's scheduling, where it does. */
  cause?: string;
}

/** Each cycle once, at its first object. A Service that also selects a workload outside the cycle breaks it. */
export function cycles(item: Item, bundle: Bundle): Problem[] {
  return cyclesIn(bundle).get(item) ?? [];
}

const cyclesIn = memoized((bundle: Bundle): Map<Item, Problem[]> => {
  const needNodes = new Map<Item[][], NeedNode[]>();
  const deadlocks = findDeadlocks<Item | NeedNode>(bundle.items, (node) => {
    if ("lists" in node) return node.lists.map((runners) => ({ via: "", runners }));
    return waitsOf(node, bundle).map(({ need, via }) => ({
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
      const steps = cycle.flatMap(({ to }, at) => ("lists" in to ? [] : { via: cycle[at - 1]?.via ?? "", to }));
      const first = waitsOf(item, bundle).find(({ via }) => via === steps[0]?.via);
      if (!first) continue;
      for (const { to } of steps) unreported.delete(to);
      const path = describeCycle(item, steps.slice(0, MAX_STEPS), ({ title }) => title);
      const rest = steps.length > MAX_STEPS ? ` -> ... (${steps.length} workloads in all)` : "";
      const [cause] = cycle.flatMap(({ to }) => ("lists" in to && to.cause) || []);
      const fix = cause ? `${cause}; remove that need, or use mode init` : "remove one of them";
      found.set(item, [error(first, `these needs form a cycle, so nothing in it can start: ${path}${rest}; ${fix}`)]);
      if (++count === MAX_CYCLES_PER_GROUP) break;
    }
  }
  return found;
});

/** Empty for a need that nothing in the bundle can keep unmet. */
function nodeFor(need: Need, home: string, bundle: Bundle): NeedNode[] {
  const lists = [...bundle.runners(need, home)];
  // A labelled object does not exist until its own needs are met.
  const targets = bundle.targets(need, home);
  const required = "optional" in need && !need.optional;
  if (required && targets.length > 0 && targets.every((each) => !each.workload && isRefused(each))) lists.push(targets);
  // A pod in mode init is scheduled, and mounts its volumes, while it waits.
  const mounters = mountersOf(need, home, bundle);
  if (mounters && !mounters.items.some(({ source }) => String(source.settings?.mode) === "init"))
    return [{ lists: [...lists, mounters.items], cause: mounters.effect.cause }];
  return lists.length > 0 ? [{ lists }] : [];
}
