import { groupBy, memoized } from "../../util/maps.ts";
import type { ViewNode } from "../view.ts";
import { HELD_AS } from "./holds.ts";
import { isFine, type Model } from "./model.ts";
import { splitTitle } from "./names.ts";

export interface Filters {
  q: string;
  namespace: string;
  state: string;
}

const SHORT_KINDS = new Map(Object.entries({ service: "svc", deployment: "deploy", statefulset: "sts", daemonset: "ds", configmap: "cm", persistentvolumeclaim: "pvc" })); // prettier-ignore

/** By node, all that a search finds it by: its name as people type it, what is wrong with it, and where its needs come from. */
const textsOf = memoized(({ view }: Model) => {
  const findings = groupBy(view.findings ?? [], ({ id }) => id);
  return memoized((node: ViewNode): string => {
    const { id, namespace = "", title, reason, cycle, edges, heldAs = [] } = node;
    const [kind, name] = splitTitle(title);
    return [
      [`${namespace}/${title}`, `${namespace}/${name}`, `${SHORT_KINDS.get(kind) ?? kind}/${name}`],
      isFine(node) ? [] : reason,
      cycle ? "a cycle deadlock" : [],
      edges.flatMap(({ sources = [] }) => sources.flatMap((source) => source.match(/\S+\/\S+/g) ?? [])),
      heldAs.map((way) => HELD_AS[way]),
      (findings.get(id) ?? []).flatMap(({ rule, message }) => [rule, message]),
    ]
      .flat()
      .join(" ")
      .toLowerCase();
  });
});

export function passes(model: Model, node: ViewNode, { q, namespace, state }: Filters): boolean {
  if (namespace && node.namespace !== namespace) return false;
  if (state && (state === "unhealthy" ? isFine(node) : node.state !== state)) return false;
  // `service/db -n data` is how `why` writes a name, so people paste that.
  const words = q
    .toLowerCase()
    .split(/\s+/)
    .filter((word) => word && word !== "-n");
  return words.every((word) => textsOf(model)(node).includes(word));
}

/** The boxes that the filters ask for. A search finds a Service, which has no box, at the workloads behind it. */
export function boxesFound(model: Model, filters: Filters): Set<string> {
  const named = model.view.nodes.filter((node) => passes(model, node, { ...filters, state: "" }));
  const boxes = model.nodesOf(new Set(named.flatMap(({ id }) => model.boxesOf(id))));
  return new Set(boxes.filter((box) => passes(model, box, { ...filters, q: "" })).map(({ id }) => id));
}
