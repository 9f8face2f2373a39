import { worst } from "../core/binding/finding.ts";
import type { State } from "../readiness/verdict.ts";
import { cached } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import { byName, type Edge, isStuck, nameFrom, type Node, reach } from "./graph.ts";

/** The gate looks at no more nodes than this for one workload, since it has admissions to answer. */
const MAX_NODES = 400;
const MAX_VIA = 10;

export interface RootCause {
  /** The node that says most about the broken object or, with `cycle`, the member that comes first by name. */
  node: Node;
  /** Every node that stands for it: each need and mount by which the object was reached, or each member of the cycle. */
  nodes: Node[];
  cycle?: string;
  heldPods: number;
  /** Each affected root, and the nodes between it and the cause. */
  workloads: { root: Node; through: Node[] }[];
}

/** The nodes between a root and a node that `reach` found from it. */
function between(reached: ReadonlyMap<Node, Node | undefined>, node: Node): Node[] {
  const through: Node[] = [];
  for (let back = reached.get(node); back && reached.get(back); back = reached.get(back)) through.push(back);
  return through.reverse();
}

/** The object's own verdict says more than one need's test of it, and a diagnosis with a command says most. */
function byClarity(a: Node, b: Node): number {
  const rank = ({ need, fromGate, commands }: Node): number =>
    (need?.kind === "object" && (need.tests.length > 0 || need.selector || need.sameImage) ? 4 : 0) +
    (fromGate ? 2 : 0) +
    (commands?.length ? 0 : 1);
  return rank(a) - rank(b) || byName(a, b);
}

/** One for each broken object and each cycle, largest first. A workload that waits for two things counts under both. */
export function rootCauses(roots: readonly Node[]): RootCause[] {
  const found = new Map<Node | string, { nodes: Set<Node>; workloads: RootCause["workloads"] }>();
  for (const root of roots) {
    const reached = reach([root]);
    for (const node of reached.keys()) {
      const isInOrder = node === root && !isStuck(root) && !(root.workload && root.state === "failed");
      if (!node.cycle && (node.causes.length > 0 || isInOrder)) continue;
      const key = node.cycle?.key ?? node.subject ?? node;
      const { nodes, workloads } = cached(found, key, () => ({ nodes: new Set<Node>(), workloads: [] }));
      nodes.add(node);
      if (workloads.at(-1)?.root !== root) workloads.push({ root, through: between(reached, node) });
    }
  }
  const causes = [...found.values()].map(({ nodes: all, workloads }): RootCause => {
    const nodes = [...all].sort((a, b) => (a.cycle ? byName(a, b) : byClarity(a, b))) as [Node, ...Node[]];
    workloads.sort(({ root: a }, { root: b }) => (b.heldPods ?? 0) - (a.heldPods ?? 0) || byName(a, b));
    const heldPods = workloads.reduce((sum, { root }) => sum + (root.heldPods ?? 0), 0);
    return { node: nodes[0], nodes, cycle: nodes[0].cycle?.path, heldPods, workloads };
  });
  return causes.sort(
    (a, b) => b.heldPods - a.heldPods || b.workloads.length - a.workloads.length || byName(a.node, b.node),
  );
}

/** One root cause in words, for a NeedsStatus. */
export interface StatedCause {
  text: string;
  /** The needs, pods and objects that lead to it, starting with the workload's own need. Empty if it is that need. */
  via: string[];
}

/**
 * Of the root causes that `why` lists for a workload, the one in the worst state, and of those the furthest. The
 * workload's tenant reads this, so the way ends at a need on another namespace. Undefined if the cause is one of the
 * workload's own needs, and the trace has added nothing to it.
 */
export function worstCause(root: Node): StatedCause | undefined {
  const home = root.namespace;
  const atHome = ({ causes }: Node): Edge[] =>
    causes.filter(({ to }) => to.type === "need" || (to.namespace ?? home) === home);
  const reached = reach([root], atHome, MAX_NODES);
  const nodes = [...reached.keys()].slice(1);
  const ends = nodes.filter((node) => !isStuck(node) && !atHome(node).some(({ to }) => reached.has(to)));
  const end = worst(ends.reverse() as (Node & { state: State })[]);
  const inCycle = root.cycle ? undefined : nodes.find(({ cycle }) => cycle);
  // A need on another namespace is no end if it is a step of the cycle.
  const cause = end && !((root.cycle ?? inCycle) && end.causes.length > 0) ? end : inCycle;
  if (!cause) return root.cycle && { text: "its needs form a cycle", via: [] };
  if (cause.type === "need" && reached.get(cause) === root && !cause.commands && !root.cycle) return undefined;
  const steps = between(reached, cause).filter(({ workload }) => !workload || workload.kind === "Pod");
  const isRepeat = ({ subject }: Node, at: number): boolean =>
    subject !== undefined && (subject === steps[at - 1]?.subject || (subject === cause.subject && !cause.cycle));
  const text = cause.cycle
    ? `a cycle: ${cause.cycle.path}`
    : `${nameFrom(home, cause)}: ${cause.state} (${cause.reason})`;
  const via = steps.filter((step, at) => !isRepeat(step, at)).map((step) => nameFrom(home, step));
  return { text: printable(text, 500), via: via.slice(0, MAX_VIA) };
}
