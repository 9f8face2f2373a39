import { addTo } from "../../util/maps.ts";
import type { View, ViewCause, ViewNode } from "../view.ts";
import type { Link } from "./geometry.ts";

export interface Arrow extends Link {
  met: boolean;
  stops: boolean;
}

export function isFine({ state }: ViewNode): boolean {
  return state === "ready" || state === "declared" || state === "external";
}

export function isStuck({ state }: ViewNode): boolean {
  return state === "held" || state === "refused";
}

export function closure(start: Iterable<string>, next: (id: string) => Iterable<string>): Set<string> {
  const found = new Set(start);
  for (const id of found) for (const other of next(id)) found.add(other);
  return found;
}

/** Drops an arrow from A to C if others lead from A to B to C. In a real application about half are of that sort. */
export function withoutImplied<T extends Link>(arrows: readonly T[]): Set<T> {
  const outgoing = new Map<string, T[]>();
  for (const arrow of arrows) addTo(outgoing, arrow.from, arrow);
  const kept = new Set(arrows);
  const next = (id: string): string[] => (outgoing.get(id) ?? []).flatMap((arrow) => (kept.has(arrow) ? arrow.to : []));
  // One at a time, or the arrows of a cycle would each imply another and all be dropped.
  for (const arrow of arrows) {
    kept.delete(arrow);
    if (!closure([arrow.from], next).has(arrow.to)) kept.add(arrow);
  }
  return kept;
}

/** A view's graph as it is drawn. A need that only leads on to its providers, as a Service does, becomes the arrow to them. */
export class Model {
  readonly nodes: ReadonlyMap<string, ViewNode>;
  readonly boxes: readonly ViewNode[];
  /** The boxes that stand for root causes. */
  readonly causes: ReadonlySet<string>;
  private readonly standIns = new Map<string, string[]>();
  private readonly outgoing = new Map<string, Arrow[]>();
  private readonly incoming = new Map<string, Arrow[]>();
  private readonly stopped = new Map<string, string[]>();

  constructor(readonly view: View) {
    this.nodes = new Map(view.nodes.map((node) => [node.id, node]));
    const causeIds = new Set(view.causes.map(({ id }) => id));
    for (const node of view.nodes) {
      for (const { to, stops } of node.edges) if (stops) addTo(this.stopped, to, node.id);
      if (node.type !== "need") continue;
      const providers = node.edges.flatMap(({ to }) => this.nodes.get(to) ?? []);
      const explained =
        isFine(node) || node.edges.some(({ stops }) => stops) || providers.some((each) => !isFine(each));
      const isCause = causeIds.has(node.id);
      const same = providers.some(({ title }) => title === node.title);
      if (
        providers.length > 0 &&
        providers.every(({ type }) => type === "workload") &&
        (same || (explained && !isCause))
      )
        this.standIns.set(
          node.id,
          providers.map(({ id }) => id),
        );
    }
    // One broken object is one box, whether it was reached as a need or by a mount.
    for (const { id, nodes, cycle } of view.causes) {
      const [box = id] = this.boxesOf(id);
      for (const other of cycle ? [] : nodes)
        if (other !== id && other !== box && this.nodes.get(other)?.type !== "workload")
          this.standIns.set(other, [box]);
    }
    this.boxes = view.nodes.filter(({ id }) => !this.standIns.has(id));
    this.causes = new Set(view.causes.flatMap(({ id }) => this.boxesOf(id)));
    for (const box of this.boxes) this.connect(box);
  }

  /** The nodes of these ids, less those that have left the graph. */
  nodesOf(ids: Iterable<string>): ViewNode[] {
    return [...ids].flatMap((id) => this.nodes.get(id) ?? []);
  }

  /** The root cause that a node stands for. Which of its nodes gives a cause its id can change from view to view. */
  causeOf(id: string): ViewCause | undefined {
    return this.view.causes.find(({ nodes }) => nodes.includes(id));
  }

  /** A root cause, and every node that waits for it, directly or through others. That includes the rest of a cycle. */
  behind({ nodes }: ViewCause): Set<string> {
    return closure(nodes, (each) => this.stopped.get(each) ?? []);
  }

  /** Where a node is drawn. */
  boxesOf(id: string): string[] {
    return this.standIns.get(id) ?? (this.nodes.has(id) ? [id] : []);
  }

  needs(id: string): Arrow[] {
    return this.outgoing.get(id) ?? [];
  }

  dependents(id: string): Arrow[] {
    return this.incoming.get(id) ?? [];
  }

  /** The boxes that light up with a node: all that it stops, and all that stops it. For a healthy one, all its relations. */
  related(id: string): Set<string> {
    const node = this.nodes.get(id);
    const all = !node || isFine(node) || !this.view.timeline;
    const follow = (arrows: Arrow[]): Arrow[] => arrows.filter(({ stops }) => all || stops);
    return new Set([
      ...this.boxesOf(id).flatMap((box) => this.needs(box).map(({ to }) => to)),
      ...closure(this.boxesOf(id), (box) => follow(this.dependents(box)).map(({ from }) => from)),
      ...closure(this.boxesOf(id), (box) => follow(this.needs(box)).map(({ to }) => to)),
    ]);
  }

  private connect({ id: from, edges }: ViewNode): void {
    const arrows = new Map<string, Arrow>();
    for (const edge of edges) {
      const need = this.nodes.get(edge.to);
      if (!need) continue;
      const blamed = need.edges.filter(({ stops }) => stops).map(({ to }) => to);
      for (const to of this.boxesOf(edge.to)) {
        const stops = Boolean(edge.stops) && (to === edge.to || blamed.length === 0 || blamed.includes(to));
        if (to !== from && !arrows.get(to)?.stops) arrows.set(to, { from, to, met: isFine(need), stops });
      }
    }
    this.outgoing.set(from, [...arrows.values()]);
    for (const arrow of arrows.values()) addTo(this.incoming, arrow.to, arrow);
  }
}
