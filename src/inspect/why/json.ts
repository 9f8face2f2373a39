import { type Node, reach } from "../../diagnosis/graph.ts";
import { rootCauses } from "../../diagnosis/root-cause.ts";

/** The fields of a node that programs may rely on. */
export function nodeJson(node: Node): object {
  const { type, title, namespace, state, reason, fromGate, heldAs, heldPods, heldSince, refusedSince, notes } = node;
  const commands = node.commands?.length ? node.commands.map(({ purpose, args }) => ({ purpose, args })) : undefined;
  const waits = { heldAs, heldPods, heldSince, refusedSince, cycle: node.cycle?.path };
  return { type, title, namespace, state, reason, fromGate, ...waits, notes, commands };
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
      ...nodeJson(node),
      causes: node.causes.map(({ to, sources }) => ({ id: ids.get(to), ...sources?.[0], sources })),
    })),
  };
}
