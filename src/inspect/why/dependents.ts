import { SERVICES, sameType, type Resource } from "../../api/resource.ts";
import { findDeadlocks } from "../../diagnosis/deadlock.ts";
import { byName, type Edge, edgesOf, type Node, reach, subjectOf } from "../../diagnosis/graph.ts";
import type { Labels, Need } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { addTo } from "../../util/maps.ts";

/** What `--dependents` was asked about. */
export interface Target {
  need: Need;
  resource?: Resource;
  /** Absent for what is cluster-scoped. */
  namespace?: string;
  /** The objects that it names or selects. A named one is here even if it does not exist. */
  objects: readonly { name: string; labels?: Labels }[];
}

export interface Dependent {
  node: Node;
  /** From 1. Workloads of one step can be stopped together, once those of all earlier steps have stopped. */
  step: number;
  /** Its needs that lead to the target. */
  needs: Edge[];
  /** One of those is on the target itself. */
  direct: boolean;
  /** It and another of its step need each other, so no order is right. */
  inCycle: boolean;
}

export interface Dependents {
  /** In the order in which to stop them. */
  list: Dependent[];
  /** A copy of the graph that has only the ways to the target, as `causes`. */
  roots: Node[];
}

/** Whether a node stands for the target: the object itself, or a need that names it, selects it or dials it. */
function matcher({ need: asked, resource, namespace, objects }: Target): (node: Node) => boolean {
  if (asked.kind !== "object" || !resource) return ({ need }) => need?.text === asked.text;
  const subjects = new Set(objects.map(({ name }) => subjectOf(resource, name, namespace)));
  const hosts = sameType(resource, SERVICES) ? objects.map(({ name }) => `${name}.${namespace}.svc.`) : [];
  return (node) => {
    const { need, subject = "" } = node;
    if (need?.kind === "tcp" || need?.kind === "http")
      return hosts.some((host) => `${need.host}.`.startsWith(host) || `${need.host}.svc.` === host);
    if (need?.kind !== "object" || need.name !== undefined) return subjects.has(subject);
    const alike = node.resource && sameType(node.resource, resource) && node.namespace === namespace;
    return Boolean(alike) && objects.some(({ labels }) => matches(need.selector ?? [], labels));
  };
}

/** The workloads in a whole graph that need the target, directly or through others. */
export function dependentsOf(workloads: readonly Node[], target: Target): Dependents {
  const nodes = [...reach(workloads, edgesOf).keys()];
  // Only a need leads on to what it needs. A workload's other edges lead to its own unready pods.
  const edgesFrom = (node: Node): Edge[] =>
    edgesOf(node).filter(({ to }) => to.type === (node.type === "workload" ? "need" : "workload"));
  const isTarget = matcher(target);
  const viaSet = ({ sources = [] }: Edge): boolean => sources.some(({ via }) => via === target.need.text);
  const ends = new Set(nodes.filter((node) => (node.type === "need" || node.type === "workload") && isTarget(node)));
  const waiters = new Map<Node, Edge[]>();
  for (const node of nodes) for (const { to } of edgesFrom(node)) addTo(waiters, to, { to: node });
  const users = nodes.filter((node) => edgesFrom(node).some(viaSet));
  const behind = reach([...ends, ...users], (node) => waiters.get(node) ?? []);

  const ways = (node: Node): Edge[] =>
    ends.has(node) && node.type === "workload"
      ? []
      : edgesFrom(node).filter((edge) => behind.has(edge.to) || viaSet(edge));
  const found = [...behind.keys()].filter((node) => node.type === "workload" && !ends.has(node));
  const providersOf = (node: Node): Node[] => ways(node).flatMap(({ to }) => ways(to).map((edge) => edge.to));
  const steps = stopOrder(found, providersOf);
  const list = found
    .map((node): Dependent => {
      const needs = ways(node);
      const direct = needs.some((edge) => ends.has(edge.to) || viaSet(edge));
      return { node, needs, direct, step: 1, inCycle: false, ...steps.get(node) };
    })
    .sort((a, b) => a.step - b.step || byName(a.node, b.node));

  const stopped = list.map(({ node }) => node);
  const copies = new Map([...reach(stopped, ways).keys()].map((node) => [node, { ...node, others: undefined }]));
  for (const [node, copy] of copies)
    copy.causes = ways(node).map((edge) => ({ ...edge, to: copies.get(edge.to) ?? edge.to }));
  return { list, roots: stopped.flatMap((node) => copies.get(node) ?? []) };
}

/** Puts each workload one step after the last that needs it. The members of a cycle share a step. */
function stopOrder(
  workloads: readonly Node[],
  providersOf: (node: Node) => Node[],
): Map<Node, Pick<Dependent, "step" | "inCycle">> {
  const known = new Set(workloads);
  const providers = new Map(workloads.map((node) => [node, providersOf(node).filter((each) => known.has(each))]));
  const { groups } = findDeadlocks(workloads, (node) =>
    (providers.get(node) ?? []).map((each) => ({ via: "", runners: [each] })),
  );
  const units = new Map(workloads.map((node) => [node, { members: [node], step: 1, inCycle: false, waiters: 0 }]));
  for (const members of groups) {
    const unit = { members, step: 1, inCycle: true, waiters: 0 };
    for (const member of members) units.set(member, unit);
  }
  const all = new Set(units.values());
  const nextOf = (unit: { members: Node[] }) =>
    unit.members
      .flatMap((member) => providers.get(member) ?? [])
      .flatMap((each) => units.get(each) ?? [])
      .filter((other) => other !== unit);
  for (const unit of all) for (const next of nextOf(unit)) next.waiters++;
  const free = [...all].filter(({ waiters }) => waiters === 0);
  for (const unit of free) {
    for (const next of nextOf(unit)) {
      next.step = Math.max(next.step, unit.step + 1);
      if (--next.waiters === 0) free.push(next);
    }
  }
  return new Map([...units].map(([node, { step, inCycle }]) => [node, { step, inCycle }]));
}
