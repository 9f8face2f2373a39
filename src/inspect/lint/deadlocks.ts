import { describeCycle, findDeadlocks } from "../../policy/deadlock.ts";
import type { Bundle, Item } from "./bundle.ts";
import { error, type Problem } from "./problem.ts";

/** Each cycle costs a walk of its group, so one tangle of many workloads would otherwise take quadratic time. */
const MAX_CYCLES_PER_GROUP = 10;

/** Whether an unmet need keeps this item from starting for good. */
export function isBlocked({ source: { settings }, namespace }: Item): boolean {
  if (!settings || settings.mode === "warn" || namespace === "") return false;
  return !(settings.mode === "hold" && settings.onTimeout === "release" && settings.timeoutMs);
}

/** Each cycle once, at its first workload. A Service that also selects a workload outside the cycle breaks it. */
export function cycles(bundle: Bundle): Map<Item, Problem> {
  const deadlocks = findDeadlocks(bundle.items, (item) =>
    (isBlocked(item) ? bundle.needsOf(item) : []).flatMap(({ need }) =>
      bundle.runners(need, item.namespace).map((runners) => ({ via: need.text, runners })),
    ),
  );
  const found = new Map<Item, Problem>();
  for (const group of deadlocks.groups) {
    const unreported = new Set(group);
    let count = 0;
    for (const item of unreported) {
      const steps = deadlocks.cycleOf(item) ?? [];
      const first = bundle.needsOf(item).find(({ need }) => need.text === steps[0]?.via);
      if (!first) continue;
      for (const { to } of steps) unreported.delete(to);
      const path = describeCycle(item, steps, ({ title }) => title);
      const message = `these needs form a cycle, so nothing in it can start: ${path}; remove one of them`;
      found.set(item, error("cycle", first, message));
      if (++count === MAX_CYCLES_PER_GROUP) break;
    }
  }
  return found;
}
