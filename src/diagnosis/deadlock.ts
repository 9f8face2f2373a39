import { addTo, cached } from "../util/maps.ts";

/** One need of a workload, and the workloads that could meet it. Any one of them that starts is enough. */
export interface Wait<T> {
  via: string;
  /** An empty list blocks nobody. Waits that share one array have it walked once. */
  runners: readonly T[];
}

/** A workload waits, through the need `via`, for the workload `to`. */
export interface Step<T> {
  via: string;
  to: T;
}

export interface Deadlocks<T> {
  /** Each set of workloads that wait for one another. A workload that only waits for such a set is in none. */
  groups: T[][];
  /** The shortest way from a member of a group back to itself. It takes time in proportion to that group. */
  cycleOf(node: T): Step<T>[] | undefined;
}

/** A workload, or one list of runners. Edges lead from a workload to its lists, and from a list to its workloads. */
interface Vertex<T> {
  workload?: { node: T; vias: string[] };
  next: Vertex<T>[];
  previous: Vertex<T>[];
  /** How many of `next` must yet be able to start before this can: all for a workload, one for a list. */
  unmet: number;
  component?: Vertex<T>;
}

/**
 * Finds the workloads that can never start because they wait for one another, in time linear in the graph.
 * `waitsOf` is called once for each node that `start` leads to, and gives nothing for one that is free to start.
 * Nodes are compared as the keys of a Map are.
 */
export function findDeadlocks<T>(start: Iterable<T>, waitsOf: (node: T) => Iterable<Wait<T>>): Deadlocks<T> {
  const { workloads, all } = discover(start, waitsOf);

  const free = all.filter(({ unmet }) => unmet === 0);
  for (const vertex of free) for (const waiter of vertex.previous) if (--waiter.unmet === 0) free.push(waiter);
  markComponents(all.filter(isStuck));

  const groups = new Map<Vertex<T>, T[]>();
  for (const [node, { component, next }] of workloads) {
    if (component && next.some((list) => list.component === component)) addTo(groups, component, node);
  }
  return {
    groups: [...groups.values()],
    cycleOf(node) {
      const vertex = workloads.get(node);
      return vertex?.component && shortestCycle(vertex);
    },
  };
}

function isStuck({ unmet }: Vertex<unknown>): boolean {
  return unmet > 0;
}

function discover<T>(start: Iterable<T>, waitsOf: (node: T) => Iterable<Wait<T>>) {
  const workloads = new Map<T, Vertex<T>>();
  const lists = new Map<readonly T[], Vertex<T>>();
  const vertexOf = (node: T): Vertex<T> =>
    cached(workloads, node, () => ({ workload: { node, vias: [] }, next: [], previous: [], unmet: 0 }));
  const link = (from: Vertex<T>, to: Vertex<T>): void => {
    from.next.push(to);
    to.previous.push(from);
  };

  for (const node of start) vertexOf(node);
  for (const [node, vertex] of workloads) {
    for (const { via, runners } of waitsOf(node)) {
      if (runners.length === 0) continue;
      let list = lists.get(runners);
      if (!list) {
        lists.set(runners, (list = { next: [], previous: [], unmet: 1 }));
        for (const runner of runners) link(list, vertexOf(runner));
      }
      link(vertex, list);
      vertex.workload?.vias.push(via);
      vertex.unmet++;
    }
  }
  return { workloads, all: [...workloads.values(), ...lists.values()] };
}

/** Kosaraju's strongly connected components, with its own stack, since a long chain would overflow the call stack. */
function markComponents<T>(stuck: readonly Vertex<T>[]): void {
  const finished: Vertex<T>[] = [];
  const seen = new Set<Vertex<T>>();
  const stack: { vertex?: Vertex<T>; rest: Iterator<Vertex<T>, undefined> }[] = [{ rest: stuck.values() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const { value: vertex } = top.rest.next();
    if (!vertex) {
      stack.pop();
      if (top.vertex) finished.push(top.vertex);
    } else if (isStuck(vertex) && !seen.has(vertex)) {
      seen.add(vertex);
      stack.push({ vertex, rest: vertex.next.values() });
    }
  }
  for (const root of finished.reverse()) {
    const queue = [root];
    for (const vertex of queue) {
      if (vertex.component || !isStuck(vertex)) continue;
      vertex.component = root;
      for (const waiter of vertex.previous) queue.push(waiter);
    }
  }
}

function shortestCycle<T>(start: Vertex<T>): Step<T>[] | undefined {
  const reachedBy = new Map<Vertex<T>, { from: Vertex<T>; step: Step<T> }>();
  const walked = new Set<Vertex<T>>();
  const queue = [start];
  for (const from of queue) {
    for (const [index, list] of from.next.entries()) {
      if (list.component !== start.component || walked.has(list)) continue;
      walked.add(list);
      for (const to of list.next) {
        if (!to.workload || to.component !== start.component || reachedBy.has(to)) continue;
        const step = { via: from.workload?.vias[index] ?? "", to: to.workload.node };
        if (to === start) {
          const path = [step];
          for (let back = reachedBy.get(from); back; back = reachedBy.get(back.from)) path.push(back.step);
          return path.reverse();
        }
        reachedBy.set(to, { from, step });
        queue.push(to);
      }
    }
  }
  return undefined;
}

/** `deployment/a -> service/b -> deployment/b -> service/a -> deployment/a`. A workload with no title stays private. */
export function describeCycle<T>(start: T, steps: readonly Step<T>[], title: (node: T) => string | undefined): string {
  const hidden = "(another namespace)";
  const words = [title(start) ?? hidden];
  for (const { via, to } of steps) {
    const inSight = words.at(-1) !== hidden;
    const name = title(to) ?? hidden;
    if (inSight && via !== name) words.push(via);
    if (inSight || name !== hidden) words.push(name);
  }
  return words.join(" -> ");
}
