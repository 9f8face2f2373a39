import { ANNOTATION } from "../api/keys.ts";
import type { Resource } from "../api/resource.ts";
import type { Way } from "../core/held/held-pod.ts";
import { operatorKind } from "../core/workloads/operators.ts";
import { titleOf, type Workload } from "../core/workloads/workload.ts";
import type { Need } from "../needs/need.ts";
import type { State } from "../readiness/verdict.ts";
import type { Command } from "./commands.ts";

/** A workload, one of its needs, a pod that is unready for a reason of its own, or any other object that is at fault. */
export interface Node {
  type: "workload" | "need" | "pod" | "object";
  title: string;
  /** Absent for what is cluster-scoped. */
  namespace?: string;
  /** `held` and `refused` speak of a workload's pods, or of its rollout. */
  state: State | "held" | "refused" | "not held";
  reason: string;
  /** The state is the gate's last report, since the caller or the gate may not read the object. */
  fromGate?: boolean;
  heldAs?: Way[];
  /** 0 for a rollout that waits before it has made a pod. */
  heldPods?: number;
  /** When its oldest hold began. */
  heldSince?: string;
  /** When its controller was refused the pod that it still lacks. */
  refusedSince?: string;
  /** Policies' messages, and other things worth a line. */
  notes: string[];
  cycle?: Cycle;
  causes: Edge[];
  commands?: Command[];
  /** Only in the whole graph: a workload's needs that stop none of its pods, and a need's providers that are in order. */
  others?: Edge[];
  /** The one object that the node is about, from `subjectOf`. Nodes with the same subject are one root cause. */
  subject?: string;
  workload?: Workload;
  need?: Need;
  resource?: Resource;
}

export interface Cycle {
  /** From this member back to itself. */
  path: string;
  /** The same for all members. */
  key: string;
  /** Part of the path is in another namespace, and is left out of it. */
  leavesNamespace?: boolean;
}

/** Who asks a workload for a need: `annotation` or `policy/NAME`, and the NeedSet that lists it. */
export interface NeedSource {
  source: string;
  via?: string;
}

export interface Edge {
  to: Node;
  /** Only from a workload to a need. */
  sources?: NeedSource[];
}

export function isStuck({ state }: Node): boolean {
  return state === "held" || state === "refused";
}

/** `certificate.cert-manager.io/web`, or `job/migrate`. A workload has its group in its kind already. */
export function objectTitle({ kind, group = "" }: { kind: string; group?: string }, name: string): string {
  const isCustom = group.includes(".") && !group.endsWith(".k8s.io");
  return titleOf({ kind: isCustom ? operatorKind({ kind, group }) : kind, name });
}

/** Identifies an object, however its type was spelt. */
export function subjectOf(type: { kind: string; group?: string }, name: string, namespace = ""): string {
  const { kind, group = "" } = type;
  return `${namespace}/${titleOf({ kind: group.includes(".") ? operatorKind({ kind, group }) : kind, name })}`;
}

/** `service/db`, or `service/db -n data` when seen from another namespace. */
export function nameFrom(home: string | undefined, { title, namespace }: Pick<Node, "title" | "namespace">): string {
  return namespace === undefined || namespace === home ? title : `${title} -n ${namespace}`;
}

/** The policies and NeedSets that a need comes from. Empty if the workload's own annotation is all there is. */
export function labelOf({ sources = [] }: Pick<Edge, "sources">): string {
  const label = ({ source, via }: NeedSource): string =>
    [source === ANNOTATION && sources.length === 1 ? undefined : source, via].filter(Boolean).join(", ");
  return sources.map(label).join("; ");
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
  limit = Infinity,
): Map<Node, Node | undefined> {
  const reached = new Map<Node, Node | undefined>(roots.map((root) => [root, undefined]));
  for (const from of reached.keys()) {
    if (reached.size >= limit) break;
    for (const { to } of edges(from)) if (!reached.has(to)) reached.set(to, from);
  }
  return reached;
}

/** Adds a cause, unless the node has it already. */
export function link(from: Node, to: Node | undefined): void {
  if (to && !from.causes.some((edge) => edge.to === to)) from.causes.push({ to });
}

/** Orders nodes the same way on every machine. */
export function byName(a: Node, b: Node): number {
  const [first, second] = [nameFrom(undefined, a), nameFrom(undefined, b)];
  return first < second ? -1 : Number(first > second);
}
