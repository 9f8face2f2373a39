import { Graph, layout } from "@dagrejs/dagre";
import { BOX, type Drawing, type Link, passesBehind, type Point, routeKey } from "./geometry.ts";
import { closure } from "./model.ts";

const GAP = { x: 18, y: 22, between: 44 };
const [COLUMN, ROW] = [BOX.width + GAP.x, BOX.height + GAP.y];

export interface Layout extends Drawing {
  /** How many boxes were fitted in since the last full layout. */
  patched: number;
  /** The same object until a full layout moves boxes. */
  epoch: object;
}

function componentsOf(ids: ReadonlySet<string>, links: readonly Link[]): Set<string>[] {
  const neighbours = new Map([...ids].map((id) => [id, [] as string[]]));
  for (const { from, to } of links) {
    neighbours.get(from)?.push(to);
    neighbours.get(to)?.push(from);
  }
  const components: Set<string>[] = [];
  for (const id of ids)
    if (!components.some((each) => each.has(id))) components.push(closure([id], (each) => neighbours.get(each) ?? []));
  return components;
}

function byDagre(members: ReadonlySet<string>, links: readonly Link[]): Drawing {
  const graph = new Graph().setGraph({ nodesep: GAP.x, ranksep: GAP.y, edgesep: 9 });
  // Dagre keeps nodes in a plain object, so it is given numbers and never a user's text.
  const keys = new Map([...members].sort().map((id, index) => [id, `n${index}`]));
  const key = (id: string): string => keys.get(id) ?? "";
  for (const name of keys.values()) graph.setNode(name, { ...BOX });
  for (const { from, to } of links) graph.setEdge(key(to), key(from), {});
  layout(graph);
  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  // Dagre has a point in each gap and in each row. Those in the rows are enough to pass the boxes.
  const routeOf = ({ from, to }: Link): Point[] =>
    (graph.edge(key(to), key(from)) as { points: Point[] }).points.slice(1, -1).filter((_, index) => index % 2 === 1);
  return {
    positions: new Map([...keys].map(([id, name]) => [id, graph.node(name) as Point])),
    routes: new Map(links.map((link) => [routeKey(link), routeOf(link)])),
    width,
    height,
  };
}

/** Breaks each row into several, in dagre's order. One outage can put fifty boxes side by side. */
function wrapped(wide: Drawing, links: readonly Link[], columns: number): Drawing {
  const positions = new Map<string, Point>();
  const sorted = [...wide.positions].sort(([, a], [, b]) => a.y - b.y || b.x - a.x);
  let rows = 0;
  for (const y of new Set(sorted.map(([, position]) => position.y))) {
    const rank = sorted.filter(([, position]) => position.y === y);
    const indent = Math.max(0, (columns - rank.length) >> 1);
    rank.forEach(([id], index) => {
      const [column, row] = [indent + (index % columns), rows + Math.floor(index / columns)];
      positions.set(id, { x: column * COLUMN + BOX.width / 2, y: row * ROW + BOX.height / 2 });
    });
    rows += Math.ceil(rank.length / columns);
  }
  // An arrow runs down the gap to the left of the box that it leads to.
  const routeOf = (link: Link): Point[] => {
    const [start, end] = [positions.get(link.to), positions.get(link.from)] as [Point, Point];
    const between = Math.max(0, (end.y - start.y) / ROW - 1);
    return Array.from({ length: between }, (_, row) => ({ x: end.x - COLUMN / 2, y: start.y + (row + 1) * ROW }));
  };
  const routes = new Map(links.map((link) => [routeKey(link), routeOf(link)]));
  return { positions, routes, width: columns * COLUMN - GAP.x, height: rows * ROW - GAP.y };
}

/** Lays out each component, and puts them in rows under what is there. */
function append(result: Layout, components: readonly Set<string>[], links: readonly Link[], room: number): void {
  let [left, top] = [0, result.height && result.height + GAP.between];
  for (const members of components) {
    const own = links.filter(({ from }) => members.has(from));
    const free = byDagre(members, own);
    const { positions, routes, width, height } =
      free.width > 1.2 * room ? wrapped(free, own, Math.max(2, Math.floor(room / COLUMN))) : free;
    if (left > 0 && left + width > Math.max(room, result.width)) [left, top] = [0, result.height + GAP.between];
    const moved = ({ x, y }: Point): Point => ({ x: x + left, y: y + top });
    for (const [id, position] of positions) result.positions.set(id, moved(position));
    for (const [key, route] of routes) result.routes.set(key, route.map(moved));
    result.width = Math.max(result.width, left + width);
    result.height = Math.max(result.height, top + height);
    left += width + GAP.between;
  }
}

/** Puts a box in the free spot nearest to where its neighbours would have it. False if none of them is placed yet. */
function fitIn(result: Layout, id: string, links: readonly Link[]): boolean {
  const { positions } = result;
  const need = links.flatMap(({ from, to }) => (from === id && positions.get(to)) || []).sort((a, b) => b.y - a.y)[0];
  const dependent = links
    .flatMap(({ from, to }) => (to === id && positions.get(from)) || [])
    .sort((a, b) => a.y - b.y)[0];
  const near = need ?? dependent;
  if (!near) return false;
  const y = Math.max(BOX.height / 2, near.y + (need ? ROW : -ROW));
  const isClear = (x: number, points: Point[], gap: number): boolean =>
    points.every((other) => Math.abs(other.x - x) >= gap || Math.abs(other.y - y) >= ROW);
  const isFree = (x: number): boolean =>
    x >= BOX.width / 2 &&
    isClear(x, [...positions.values()], COLUMN) &&
    isClear(x, [...result.routes.values()].flat(), COLUMN / 2);
  let step = 0;
  while (!isFree(near.x + (step * COLUMN) / 2)) step = step > 0 ? -step : 1 - step;
  const x = near.x + (step * COLUMN) / 2;
  positions.set(id, { x, y });
  result.width = Math.max(result.width, x + BOX.width / 2);
  result.height = Math.max(result.height, y + BOX.height / 2);
  result.patched++;
  return true;
}

/** Whether an arrow points upwards, which the reader takes for a cycle, although it is part of none. */
function feignsCycle({ positions }: Layout, { from, to }: Link, links: readonly Link[]): boolean {
  const needs = (id: string): string[] => links.flatMap((link) => (link.from === id ? link.to : []));
  return (positions.get(to) as Point).y > (positions.get(from) as Point).y && !closure([to], needs).has(from);
}

/** With `previous`, boxes stay where they were, unless many have joined them or the picture would mislead. */
export function arrange(ids: ReadonlySet<string>, links: readonly Link[], room: number, previous?: Layout): Layout {
  const positions = new Map([...(previous?.positions ?? [])].filter(([id]) => ids.has(id)));
  const fresh = { routes: new Map(), width: 0, height: 0, patched: 0, epoch: {} };
  const result: Layout = { ...(previous && positions.size > 0 ? previous : fresh), positions };
  result.routes = new Map(links.map(routeKey).map((key) => [key, result.routes.get(key) ?? []]));
  for (const id of ids)
    if (!positions.has(id))
      for (const link of links) if (link.from === id || link.to === id) result.routes.set(routeKey(link), []);

  const components = componentsOf(ids, links);
  const apart = components.filter((members) => ![...members].some((id) => positions.has(id)));
  const joining = [...ids].filter((id) => !positions.has(id) && !apart.some((members) => members.has(id)));
  if (
    joining.length > Math.max(4, positions.size / 3) ||
    (joining.length > 0 && result.patched > Math.max(12, positions.size))
  )
    return arrange(ids, links, room);
  // A box whose neighbours are all new too is placed in a later round, once one of them has a position.
  for (let rest = joining; rest.length > 0;) rest = rest.filter((id) => !fitIn(result, id, links));
  append(result, apart, links, room);
  if (result.epoch !== previous?.epoch) return result;
  const misleads = (link: Link): boolean =>
    feignsCycle(result, link, links) ||
    (passesBehind(result, link) && !(previous.routes.has(routeKey(link)) && passesBehind(previous, link)));
  return links.some(misleads) ? arrange(ids, links, room) : result;
}
