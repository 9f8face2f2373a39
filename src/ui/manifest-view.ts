import { ANNOTATION } from "../api/keys.ts";
import { withText } from "../needs/format.ts";
import type { Need } from "../needs/need.ts";
import { cached, groupBy } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import type { Manifest } from "../manifests/files.ts";
import { Bundle, type Item } from "../inspect/lint/bundle.ts";
import { lintBundle } from "../inspect/lint/lint.ts";
import { waitsOf } from "../inspect/lint/waits.ts";
import { idOf } from "../diagnosis/graph.ts";
import { at } from "../readiness/fields.ts";
import type { View, ViewEdge, ViewFinding, ViewNode } from "./view.ts";

const SHOWN_PLACES = 5;

function link(from: ViewNode, edges: readonly ViewEdge[]): void {
  from.edges = [...groupBy(edges, ({ to }) => to)].map(([to, alike]) => ({
    to,
    sources: [...new Set(alike.flatMap(({ sources = [] }) => sources))],
  }));
}

/** What manifests declare, with lint's findings on it. `namespace` is for objects that name none. */
export function manifestGraph(manifests: readonly Manifest[], namespace: string): Pick<View, "nodes" | "findings"> {
  const bundle = new Bundle(
    manifests.map(({ object }) => object),
    namespace,
  );
  const nodes = new Map<string, ViewNode>();
  const placeOf = (index: number, line = manifests[index]?.line): string =>
    printable(`${manifests[index]?.file}:${line}`, 1000);
  const add = (node: Omit<ViewNode, "id" | "notes" | "edges">): ViewNode =>
    cached(nodes, idOf(node), () => ({ ...node, id: idOf(node), notes: [], edges: [] }));
  const identityOf = ({ workload, title, namespace: home }: Item): Pick<ViewNode, "type" | "title" | "namespace"> => ({
    type: workload ? "workload" : "object",
    title,
    namespace: printable(String(home)) || undefined,
  });
  // In a Kustomize folder, a workload and each patch for it are documents of the same name.
  const documents = groupBy(bundle.items, (item) => idOf(identityOf(item)));
  function itemNode(item: Item): ViewNode {
    const identity = identityOf(item);
    const places = (): string[] =>
      (documents.get(idOf(identity)) ?? []).slice(0, SHOWN_PLACES).map(({ index }) => placeOf(index));
    return nodes.get(idOf(identity)) ?? add({ ...identity, state: "declared", reason: places().join(", ") });
  }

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
    link(
      node,
      bundle
        .runners(need, home)
        .flat()
        .map((runner) => ({ to: itemNode(runner).id })),
    );
    return node;
  }

  const applied = new Set<string>();
  const ownEdges = (item: Item, source: string): ViewEdge[] =>
    bundle.needsOf(item).map(({ need }) => ({ to: needNode(need, item.namespace).id, sources: [source] }));
  const policyEdges = (item: Item): ViewEdge[] =>
    waitsOf(item, bundle, () => true).flatMap(({ need, policy }) => {
      if (!policy) return [];
      applied.add(policy);
      return { to: needNode(need, item.namespace).id, sources: [printable(policy)] };
    });
  for (const items of documents.values()) {
    // A patch lacks the labels by which a policy selects or exempts the workload.
    const whole = items.find(({ object }) => at(object.spec, "selector")) ?? (items[0] as Item);
    if (whole.kind === "NeedsPolicy" || !items.some(({ workload, source }) => workload ?? source.settings)) continue;
    link(itemNode(whole), [...items.flatMap((item) => ownEdges(item, ANNOTATION)), ...policyEdges(whole)]);
  }
  // A policy's needs are drawn at the workloads that it covers. If the files show none, they are drawn at the policy.
  for (const item of bundle.items) {
    const source = `policy/${item.name}`;
    if (item.kind === "NeedsPolicy" && !applied.has(source)) link(itemNode(item), ownEdges(item, printable(source)));
  }

  const findings = lintBundle(bundle).map(({ index, path, inner, severity, rule, title, message }): ViewFinding => {
    const node = itemNode(bundle.items[index] as Item);
    if (node.state !== "error") node.state = severity;
    const place = placeOf(index, manifests[index]?.lineOf(path, inner));
    return { id: node.id, object: title, place, severity, rule, message: printable(message, 4096) };
  });
  findings.sort((a, b) => a.severity.localeCompare(b.severity));
  return { nodes: [...nodes.values()], findings };
}
