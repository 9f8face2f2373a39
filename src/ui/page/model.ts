import type { View, ViewNode } from "../view.ts";

/** From a box to one that it needs. */
export interface Arrow {
  from: string;
  to: string;
  met: boolean;
  stops: boolean;
}

export function isFine({ state }: ViewNode): boolean {
  return state === "ready" || state === "declared" || state === "external";
}

export function closure(start: Iterable<string>, next: (id: string) => Iterable<string>): Set<string> {
  const found = new Set(start);
  for (const id of found) for (const other of next(id)) found.add(other);
  return found;
}

/** The arrows that no longer path implies. In a real application those are about half, and the rest only tangle the picture. */
export function withoutImplied<T extends Pick<Arrow, "from" | "to">>(arrows: readonly T[]): Set<T> {
  const outgoing = new Map<string, T[]>();
  for (const arrow of arrows) if (!outgoing.get(arrow.from)?.push(arrow)) outgoing.set(arrow.from, [arrow]);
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

  constructor(readonly view: View) {
    this.nodes = new Map(view.nodes.map((node) => [node.id, node]));
    for (const node of view.nodes) {
      if (node.type !== "need") continue;
      const providers = node.edges.flatMap(({ to }) => this.nodes.get(to) ?? []);
      const explained =
        isFine(node) || node.edges.some(({ stops }) => stops) || providers.some((each) => !isFine(each));
      const isCause = view.causes.some(({ id }) => id === node.id);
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
    this.boxes = view.nodes.filter(({ id }) => !this.standIns.has(id));
    this.causes = new Set(view.causes.flatMap(({ id }) => this.boxesOf(id)));
    for (const box of this.boxes) this.connect(box);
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
    for (const arrow of arrows.values())
      if (!this.incoming.get(arrow.to)?.push(arrow)) this.incoming.set(arrow.to, [arrow]);
  }
}
