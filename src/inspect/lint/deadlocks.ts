import { describeCycle, findCycle, type Step } from "../../policy/cycles.ts";
import type { Bundle, Item } from "./bundle.ts";
import { error, type Problem } from "./problem.ts";
import type { PlacedNeed } from "./source.ts";

interface Wait {
  placed: PlacedNeed;
  /** Any one of these would do. */
  runners: Item[];
}

/** Whether an unmet need keeps this item from starting for good. */
export function isBlocked({ source: { settings }, namespace }: Item): boolean {
  if (!settings || settings.mode === "warn" || namespace === "") return false;
  return !(settings.mode === "hold" && settings.onTimeout === "release" && settings.timeoutMs);
}

/** Each cycle once, at its first workload. A Service that also selects a workload outside the cycle breaks it. */
export function cycles(bundle: Bundle): Map<Item, Problem> {
  const stuck = new Map<Item, Wait[]>();
  for (const item of bundle.items.filter(isBlocked)) {
    const waits = bundle
      .needsOf(item)
      .flatMap((placed) => bundle.runners(placed.need, item.namespace).map((runners) => ({ placed, runners })));
    stuck.set(item, waits);
  }
  const holding = (item: Item) =>
    (stuck.get(item) ?? []).filter(({ runners }) => runners.every((runner) => stuck.has(runner)));
  for (let before = Infinity; stuck.size < before;) {
    before = stuck.size;
    for (const item of stuck.keys()) if (holding(item).length === 0) stuck.delete(item);
  }

  const stepsFrom = (item: Item): Step<Item>[] =>
    holding(item).flatMap(({ placed, runners }) => runners.map((to) => ({ via: placed.need.text, to })));
  const found = new Map<Item, Problem>();
  const reported = new Set<Item>();
  for (const item of stuck.keys()) {
    const steps = reported.has(item) ? undefined : findCycle(item, stepsFrom);
    const first = holding(item).find(({ placed }) => placed.need.text === steps?.[0]?.via);
    if (!steps || !first) continue;
    for (const { to } of steps) reported.add(to);
    const path = describeCycle(item, steps, ({ title }) => title);
    found.set(
      item,
      error("cycle", first.placed, `these needs form a cycle, so nothing in it can start: ${path}; remove one of them`),
    );
  }
  return found;
}
