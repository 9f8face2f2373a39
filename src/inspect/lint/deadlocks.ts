import { describeCycle, findDeadlocks } from "../../diagnosis/deadlock.ts";
import type { Bundle, Item } from "./bundle.ts";
import { error, type Problem } from "./problem.ts";
import { waitsOf } from "./waits.ts";

/** Each cycle costs a walk of its group, so one tangle of many workloads would otherwise take quadratic time. */
const MAX_CYCLES_PER_GROUP = 10;
const MAX_STEPS = 30;

/** Each cycle once, at its first workload. A Service that also selects a workload outside the cycle breaks it. */
export function cycles(bundle: Bundle): Map<Item, Problem> {
  // A need is a node too. Otherwise every workload with a need on many objects would have an edge to each of them.
  const deadlocks = findDeadlocks<Item | Item[][]>(bundle.items, (node) => {
    if (Array.isArray(node)) return node.map((runners) => ({ via: "", runners }));
    return waitsOf(node, bundle).flatMap(({ need, via }) => {
      const lists = bundle.runners(need, node.namespace);
      return lists.length > 0 ? { via, runners: [lists] } : [];
    });
  });
  const found = new Map<Item, Problem>();
  for (const group of deadlocks.groups) {
    const unreported = new Set(group.flatMap((node) => (Array.isArray(node) ? [] : node)));
    let count = 0;
    for (const item of unreported) {
      const cycle = deadlocks.cycleOf(item) ?? [];
      const steps = cycle.flatMap(({ to }, at) => (Array.isArray(to) ? [] : { via: cycle[at - 1]?.via ?? "", to }));
      const first = waitsOf(item, bundle).find(({ via }) => via === steps[0]?.via);
      if (!first) continue;
      for (const { to } of steps) unreported.delete(to);
      const path = describeCycle(item, steps.slice(0, MAX_STEPS), ({ title }) => title);
      const rest = steps.length > MAX_STEPS ? ` -> ... (${steps.length} workloads in all)` : "";
      const message = `these needs form a cycle, so nothing in it can start: ${path}${rest}; remove one of them`;
      found.set(item, error("cycle", first, message));
      if (++count === MAX_CYCLES_PER_GROUP) break;
    }
  }
  return found;
}
