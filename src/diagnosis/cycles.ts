import { describeCycle, findDeadlocks, type Wait } from "./deadlock.ts";
import { type Cycle, type Edge, idOf, nameFrom, type Node } from "./graph.ts";

export interface Waits {
  /** The needs that keep a workload from starting. */
  needsOf(workload: Node): readonly Edge[];
  /** Lists of workloads: one out of each list must start for the need to be met. */
  runnersOf(need: Node): readonly (readonly Node[])[];
}

/**
 * The workloads that end up waiting for themselves, each with its way round. With `tenantsOnly`, a path names no
 * workload outside the member's own namespace.
 */
export function findCycles(workloads: Iterable<Node>, waits: Waits, tenantsOnly = false): Map<Node, Cycle> {
  const needs = new Map<string, Node>();
  const waitsOf = (from: Node): Wait<Node>[] =>
    waits.needsOf(from).flatMap(({ to: need }) => {
      const via = idOf(need);
      needs.set(via, need);
      return waits.runnersOf(need).map((runners) => ({ via, runners }));
    });
  const { groups, cycleOf } = findDeadlocks(workloads, waitsOf);
  const cycles = new Map<Node, Cycle>();
  for (const group of groups) {
    const key = group.map(idOf).sort().join();
    for (const member of group) {
      const name = (each: Node): string => nameFrom(member.namespace, each);
      const isHidden = (each: Node): boolean => tenantsOnly && each.namespace !== member.namespace;
      let found: Omit<Cycle, "key"> | undefined;
      // A path takes time in proportion to the group, so all of them at once would stall the gate on a large one.
      const way = (): Omit<Cycle, "key"> => {
        const steps = (cycleOf(member) ?? []).map(({ via, to }) => ({ via: name(needs.get(via) ?? to), to }));
        const path = describeCycle(member, steps, (each) => (isHidden(each) ? undefined : name(each)));
        return { path, leavesNamespace: steps.some(({ to }) => isHidden(to)) || undefined };
      };
      cycles.set(member, {
        key,
        get path() {
          return (found ??= way()).path;
        },
        get leavesNamespace() {
          return (found ??= way()).leavesNamespace;
        },
      });
    }
  }
  return cycles;
}

/** A cycle that the gate reported. Each member's path starts at that member, so the key ignores the order. */
export function reportedCycle(namespace: string, path: string): Cycle {
  return { path, key: `${namespace} ${[...new Set(path.split(" -> "))].sort().join()}` };
}
