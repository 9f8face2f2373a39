import type { Command } from "../diagnosis/commands.ts";
import { printable } from "../util/text.ts";
import { edgesOf, idOf, isStuck, type Node, reach } from "../diagnosis/graph.ts";
import { rootCauses } from "../diagnosis/root-cause.ts";
import type { View, ViewNode } from "./view.ts";

function commandsOf(node: Node): Command[] {
  const { type, title, namespace, need, resource, state, workload } = node;
  const where = namespace ? ["-n", namespace] : [];
  const command = (purpose: string, ...args: string[]): Command => ({ purpose, args: [...args, ...where] });
  const own = node.commands ?? [];
  if (type === "object" && own.length > 0) return own;
  if (type !== "need") {
    return [
      ...own,
      ...(workload ? [command("Trace it in a terminal", "kubeneeds", "why", title)] : []),
      command("See it in full", "kubectl", "describe", title),
      ...(state === "held" ? [command("Start its pods anyway", "kubeneeds", "release", title)] : []),
    ];
  }
  if (!need)
    return title.startsWith("policy/") ? [command("See the policy", "kubectl", "describe", `needs${title}`)] : [];
  const check = command("Check it again", "kubeneeds", "check", title);
  if (need.kind !== "object" || !resource || node.fromGate) return [check];
  if (need.name === undefined || state === "missing")
    return [command(`See which ${resource.plural} exist`, "kubectl", "get", need.type), check];
  const object = `${need.type}/${need.name}`;
  const logs =
    resource.kind === "Job" && state === "failed" ? [command("Read why it failed", "kubectl", "logs", object)] : [];
  return [...logs, command("See it in full", "kubectl", "describe", object), check];
}

function viewNodeOf(node: Node): ViewNode {
  const { type, title, namespace, state, reason, notes, heldPods, heldSince, fromGate, cycle } = node;
  return {
    id: idOf(node),
    type,
    namespace,
    heldPods,
    heldSince,
    fromGate,
    title: printable(title, 1000),
    state: state === "not held" ? "ready" : state,
    reason: printable(reason, 2000),
    notes: notes.map((note) => printable(note, 2000)),
    cycle: cycle && printable(cycle.path, 2000),
    edges: edgesOf(node).map((edge) => ({
      to: idOf(edge.to),
      ...edge.sources?.[0],
      stops: node.causes.includes(edge),
    })),
    commands: commandsOf(node),
  };
}

/** The whole graph, for the page. Its root causes are `why`'s, and then those of workloads that nothing waits for. */
export function graphOf(roots: readonly Node[]): Pick<View, "nodes" | "causes"> {
  const nodes = new Map<string, ViewNode>();
  // One need can be met on one node and unmet on another. The unmet one explains more.
  for (const node of reach(roots, edgesOf).keys())
    if ((nodes.get(idOf(node))?.state ?? "ready") === "ready") nodes.set(idOf(node), viewNodeOf(node));

  const holding = rootCauses(roots.filter(isStuck));
  const known = new Set(holding.flatMap(({ nodes }) => nodes.map((node) => node.subject ?? node)));
  const troubled = roots.filter((root) => !isStuck(root) && (root.causes.length > 0 || root.state === "failed"));
  const causes = [...holding, ...rootCauses(troubled).filter(({ node }) => !known.has(node.subject ?? node))];
  return {
    nodes: [...nodes.values()].sort((a, b) => (a.id < b.id ? -1 : 1)),
    causes: causes.map((cause) => ({
      id: idOf(cause.node),
      cycle: cause.cycle && printable(cause.cycle, 2000),
      heldPods: cause.heldPods,
      workloads: cause.workloads.map(({ root }) => idOf(root)),
    })),
  };
}
