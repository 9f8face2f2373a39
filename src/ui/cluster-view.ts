import type { Command } from "../diagnosis/commands.ts";
import { printable } from "../util/text.ts";
import { edgesOf, idOf, isStuck, type Node, reach } from "../diagnosis/graph.ts";
import { rootCauses } from "../diagnosis/root-cause.ts";
import type { Permissions } from "../inspect/why/permissions.ts";
import { commandsOf } from "./commands.ts";
import type { View, ViewNode } from "./view.ts";

function viewNodeOf(node: Node, commands: Command[]): ViewNode {
  const { type, title, namespace, state, reason, notes, heldAs, heldPods, heldSince, refusedSince, fromGate, cycle } =
    node;
  return {
    id: idOf(node),
    type,
    namespace,
    heldAs,
    heldPods,
    stuckSince: heldSince ?? refusedSince,
    fromGate,
    title: printable(title, 1000),
    state: state === "not held" ? "ready" : state,
    reason: printable(reason, 2000),
    notes: notes.map((note) => printable(note, 2000)),
    cycle: cycle && printable(cycle.path, 2000),
    edges: edgesOf(node).map((edge) => ({
      to: idOf(edge.to),
      sources: edge.sources?.map(({ source, via }) => printable(via ? `${via} in ${source}` : source, 1000)),
      stops: node.causes.includes(edge),
    })),
    commands: commands.map(({ purpose, args }) => ({ purpose, args })),
  };
}

/** The whole graph, for the page. Its root causes are `why`'s, and then those of workloads that nothing waits for. */
export async function graphOf(
  roots: readonly Node[],
  permissions: Permissions,
): Promise<Pick<View, "nodes" | "causes">> {
  const distinct = new Map<string, Node>();
  // A `--same-node` need can be met on one Node and unmet on another. The page shows the unmet one.
  for (const node of reach(roots, edgesOf).keys())
    if ((distinct.get(idOf(node))?.state ?? "ready") === "ready") distinct.set(idOf(node), node);
  const nodes = await Promise.all(
    [...distinct.values()].map(async (node) => viewNodeOf(node, await permissions.filter(commandsOf(node)))),
  );

  const holding = rootCauses(roots.filter(isStuck));
  const known = new Set(holding.flatMap(({ nodes }) => nodes.map((node) => node.subject ?? node)));
  const troubled = roots.filter((root) => !isStuck(root) && (root.causes.length > 0 || root.state === "failed"));
  const causes = [...holding, ...rootCauses(troubled).filter(({ node }) => !known.has(node.subject ?? node))];
  return {
    nodes: nodes.sort((a, b) => (a.id < b.id ? -1 : 1)),
    causes: causes.map((cause) => ({
      id: idOf(cause.node),
      cycle: cause.cycle && printable(cause.cycle, 2000),
      nodes: cause.nodes.map(idOf),
      workloads: cause.workloads.map(({ root }) => idOf(root)),
    })),
  };
}
