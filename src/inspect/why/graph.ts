import { ANNOTATION } from "../../api/keys.ts";
import type { Resource } from "../../api/resource.ts";
import type { Command } from "../../diagnosis/last-hop.ts";
import type { Need } from "../../needs/need.ts";
import { describeCycle, findDeadlocks, type Wait } from "../../diagnosis/deadlock.ts";
import type { Workload } from "../../core/workloads/workload.ts";
import type { State } from "../../readiness/verdict.ts";

/** A workload, one of its needs, a pod that is unready for a reason of its own, or an object that such a pod lacks. */
export interface Node {
  type: "workload" | "need" | "pod" | "object";
  title: string;
  /** Absent for what is cluster-scoped. */
  namespace?: string;
  /** `held` and `refused` speak of a workload's pods. */
  state: State | "held" | "refused" | "not held";
  reason: string;
  /** The gate's last word, where the caller could not look or the gate cannot. */
  fromGate?: boolean;
  heldPods?: number;
  /** When its oldest held pod was made. */
  heldSince?: string;
  /** Policies' messages, and other things worth a line. */
  notes: string[];
  /** `key` is the same for all members. */
  cycle?: { path: string; key: string };
  causes: Edge[];
  commands?: Command[];
  /** Only in the whole graph: a workload's needs that stop none of its pods, and a need's providers that are in order. */
  others?: Edge[];
  /** What the node stands for. JSON leaves these out. */
  workload?: Workload;
  need?: Need;
  resource?: Resource;
}

export interface Edge {
  to: Node;
  /** From a workload to a need: `annotation` or `policy/NAME`, and the NeedSet that lists it. */
  source?: string;
  via?: string;
}

export interface RootCause {
  /** A node that waits for nothing else or, with `cycle`, the first member met. */
  node: Node;
  cycle?: string;
  heldPods: number;
  /** Each affected root, and the nodes between it and the cause. */
  workloads: { root: Node; through: Node[] }[];
}

export function isStuck({ state }: Node): boolean {
  return state === "held" || state === "refused";
}

/** `service/db`, or `service/db -n data` when seen from another namespace. */
export function nameFrom(home: string | undefined, { title, namespace }: Pick<Node, "title" | "namespace">): string {
  return namespace === undefined || namespace === home ? title : `${title} -n ${namespace}`;
}

/** The policy and the NeedSet that a need comes from. Empty for one that the workload lists itself. */
export function labelOf({ source, via }: Edge): string {
  return [source === ANNOTATION ? undefined : source, via].filter(Boolean).join(", ");
}

/** The same for one thing in every trace, whatever its state. */
export function idOf({ type, namespace = "", title }: Pick<Node, "type" | "namespace" | "title">): string {
  return `${type}:${namespace}:${title}`;
}

/** Its causes, and in the whole graph the rest too. */
export function edgesOf({ causes, others = [] }: Node): Edge[] {
  return [...causes, ...others];
}

/** Everything that the roots lead to, nearest first, each with the node that it was first reached from. */
export function reach(
  roots: readonly Node[],
  edges = (node: Node): Edge[] => node.causes,
): Map<Node, Node | undefined> {
  const reached = new Map<Node, Node | undefined>(roots.map((root) => [root, undefined]));
  for (const from of reached.keys()) for (const { to } of edges(from)) if (!reached.has(to)) reached.set(to, from);
  return reached;
}

/** Gives each workload that ends up waiting for itself its path, in place of the one that the gate reported. */
export function markCycles(
  roots: readonly Node[],
  runnersOf: (need: Node) => Node[][] = ({ causes }) => [causes.map(({ to }) => to)],
): void {
  const needs = new Map<string, Node>();
  const waitsOf = (from: Node): Wait<Node>[] =>
    (isStuck(from) ? from.causes : []).flatMap(({ to: need }) => {
      const via = nameFrom(undefined, need);
      needs.set(via, need);
      return runnersOf(need).map((runners) => ({ via, runners }));
    });
  const { groups, cycleOf } = findDeadlocks([...reach(roots).keys()].filter(isStuck), waitsOf);
  for (const group of groups) {
    const key = group
      .map((member) => nameFrom(undefined, member))
      .sort()
      .join();
    for (const node of group) {
      const name = (each: Node): string => nameFrom(node.namespace, each);
      const steps = (cycleOf(node) ?? []).map(({ via, to }) => ({ via: name(needs.get(via) ?? to), to }));
      node.cycle = { path: describeCycle(node, steps, name), key };
    }
  }
}

/** Largest first. A workload that waits for two things counts under both. */
export function rootCauses(roots: readonly Node[]): RootCause[] {
  const causes = new Map<Node | string, RootCause>();
  for (const root of roots) {
    const reached = reach([root]);
    for (const node of reached.keys()) {
      if (!node.cycle && (node.causes.length > 0 || (node === root && !isStuck(root)))) continue;
      const key = node.cycle?.key ?? node;
      const cause = causes.get(key) ?? { node, cycle: node.cycle?.path, heldPods: 0, workloads: [] };
      causes.set(key, cause);
      if (cause.workloads.at(-1)?.root === root) continue;
      const through: Node[] = [];
      for (let back = reached.get(node); back && back !== root; back = reached.get(back)) through.unshift(back);
      cause.workloads.push({ root, through });
      cause.heldPods += root.heldPods ?? 0;
    }
  }
  const byName = (a: Node, b: Node): number => nameFrom(undefined, a).localeCompare(nameFrom(undefined, b));
  for (const { workloads } of causes.values())
    workloads.sort(({ root: a }, { root: b }) => (b.heldPods ?? 0) - (a.heldPods ?? 0) || byName(a, b));
  return [...causes.values()].sort(
    (a, b) => b.heldPods - a.heldPods || b.workloads.length - a.workloads.length || byName(a.node, b.node),
  );
}

/** The graph without its loops: nodes refer to each other by `id`, their place in `nodes`. */
export function toJson(roots: readonly Node[]): object {
  const ids = new Map([...reach(roots).keys()].map((node, id) => [node, id]));
  return {
    roots: roots.map((root) => ids.get(root)),
    rootCauses: rootCauses(roots).map(({ node, cycle, heldPods, workloads }) => ({
      id: ids.get(node),
      cycle,
      heldPods,
      workloads: workloads.map(({ root }) => ids.get(root)),
    })),
    nodes: [...ids].map(([node, id]) => ({
      id,
      ...node,
      workload: undefined,
      need: undefined,
      resource: undefined,
      others: undefined,
      cycle: node.cycle?.path,
      causes: node.causes.map(({ to, ...edge }) => ({ id: ids.get(to), ...edge })),
    })),
  };
}
