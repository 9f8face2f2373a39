import { NEEDS } from "../api/keys.ts";
import { nameOf, type Resource } from "../api/resource.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import { type Finding, leavesOf, seen } from "../core/binding/finding.ts";
import { withText } from "../needs/format.ts";
import type { ObjectNeed } from "../needs/need.ts";
import { cached, memoized } from "../util/maps.ts";
import { type Edge, type NeedSource, type Node, subjectOf } from "./graph.ts";
import type { TraceReader } from "./trace-reader.ts";

/** A need without its namespace, and that with its type's full name. Many workloads share one parsed need. */
const spellingsOf = memoized((need: ObjectNeed) =>
  memoized((type: Resource): { bare?: ObjectNeed; identity?: string } => {
    const bare = withText({ ...need, namespace: undefined });
    return { bare, identity: withText({ ...bare, type: nameOf(type) }).text };
  }),
);

/** Makes one node for each need, however its type is spelt and from whichever namespace it is needed. */
export class NeedNodes {
  private readonly nodes = new Map<string, Node>();

  constructor(
    private readonly reader: Pick<TraceReader, "resolve">,
    private readonly onNew: (node: Node, finding: Finding) => void,
  ) {}

  of(home: string, finding: Finding): Node {
    const { need, state, fromGate } = finding;
    const resource = need.kind === "object" ? this.reader.resolve(need.type) : undefined;
    const namespace = need.kind === "object" && resource?.namespaced ? (need.namespace ?? home) : undefined;
    const { bare, identity = need.text } = need.kind === "object" && resource ? spellingsOf(need)(resource) : {};
    const reason = seen(finding);
    // The reason is part of the key: a tenant is told less of another namespace's object than that namespace is.
    return cached(this.nodes, `${identity}\n${namespace}\n${state}\n${reason}`, () => {
      const subject = resource && bare?.name ? subjectOf(resource, bare.name, namespace) : `${namespace} ${identity}`;
      const about = { title: (bare ?? need).text, namespace, state, reason, fromGate, subject, need, resource };
      const node: Node = { type: "need", ...about, notes: [], causes: [] };
      this.onNew(node, finding);
      return node;
    });
  }

  /** An edge to each need that is unmet, and to those that `also` names, with all the sources that ask for it. */
  edges(namespace: string, results: readonly BindingResult[], also: "met" | "malformed"): Edge[] {
    const edges = new Map<Node, NeedSource[]>();
    for (const { requirement, findings, unmet } of results) {
      const { kind, text: source } = requirement.source;
      const add = (to: Node, via?: string): void => {
        const sources = cached(edges, to, () => []);
        if (!sources.some((each) => each.source === source && each.via === via)) sources.push({ source, via });
      };
      for (const reason of also === "malformed" ? requirement.errors : [])
        add(this.malformed(kind === "policy" ? { title: source } : { title: NEEDS, namespace }, reason));
      // `unmet` leaves out a policy's needs that the workload provides itself, and so must the graph.
      const isShown = (leaf: Finding): boolean => unmet.includes(leaf) || (also === "met" && leaf.state === "ready");
      for (const finding of findings)
        for (const leaf of leavesOf([finding]).filter(isShown))
          add(this.of(namespace, leaf), leaf === finding ? undefined : finding.need.text);
    }
    return [...edges].map(([to, sources]) => ({ to, sources }));
  }

  private malformed(about: Pick<Node, "title" | "namespace">, reason: string): Node {
    const node: Node = { type: "need", ...about, state: "unknown", reason, notes: [], causes: [] };
    return cached(this.nodes, JSON.stringify([about, reason]), () => node);
  }
}
