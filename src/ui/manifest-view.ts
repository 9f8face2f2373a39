import { ANNOTATION } from "../api/keys.ts";
import { withText } from "../needs/format.ts";
import type { Need } from "../needs/need.ts";
import { cached } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import type { Manifest } from "../manifests/files.ts";
import { Bundle, type Item } from "../inspect/lint/bundle.ts";
import { lint } from "../inspect/lint/lint.ts";
import { idOf } from "../inspect/why/graph.ts";
import type { View, ViewFinding, ViewNode } from "./view.ts";

/** What manifests declare, with lint's findings on it. `namespace` is for objects that name none. */
export function manifestGraph(manifests: readonly Manifest[], namespace: string): Pick<View, "nodes" | "findings"> {
  const objects = manifests.map(({ object }) => object);
  const bundle = new Bundle(objects, namespace);
  const nodes = new Map<string, ViewNode>();
  const placeOf = (index: number, line = manifests[index]?.line): string =>
    printable(`${manifests[index]?.file}:${line}`, 1000);
  const add = (node: Omit<ViewNode, "id" | "notes" | "edges">): ViewNode =>
    cached(nodes, idOf(node), () => ({ ...node, id: idOf(node), notes: [], edges: [] }));
  const itemNode = ({ workload, title, namespace: home, index }: Item): ViewNode =>
    add({
      type: workload ? "workload" : "object",
      title,
      namespace: printable(String(home)) || undefined,
      state: "declared",
      reason: placeOf(index),
    });

  function needNode(need: Need, home: string): ViewNode {
    const [target] = bundle.targets(need, home);
    const type = need.kind === "object" ? bundle.types.resolve(need.type) : undefined;
    const clusterWide = need.kind !== "object" || (type && !bundle.types.isNamespaced(type.group, type.kind));
    const node = add({
      type: "need",
      title: need.kind === "object" ? withText({ ...need, namespace: undefined }).text : need.text,
      namespace: clusterWide ? undefined : printable(String(need.namespace ?? home)) || undefined,
      state: target ? "declared" : "external",
      reason: target ? placeOf(target.index) : "it has to be there already",
    });
    node.edges = [...new Set(bundle.runners(need, home).flat())].map((runner) => ({ to: itemNode(runner).id }));
    return node;
  }

  for (const item of bundle.items) {
    if (!item.workload && !item.source.settings) continue;
    const source = item.kind === "NeedsPolicy" ? printable(`policy/${item.name}`) : ANNOTATION;
    itemNode(item).edges = bundle.needsOf(item).map(({ need }) => ({ to: needNode(need, item.namespace).id, source }));
  }

  const findings = lint(objects, namespace).map(
    ({ index, path, inner, severity, rule, title, message }): ViewFinding => {
      const node = itemNode(bundle.items[index] as Item);
      if (node.state !== "error") node.state = severity;
      const place = placeOf(index, manifests[index]?.lineOf(path, inner));
      return { id: node.id, object: title, place, severity, rule, message: printable(message, 4096) };
    },
  );
  findings.sort((a, b) => a.severity.localeCompare(b.severity));
  return { nodes: [...nodes.values()], findings };
}
