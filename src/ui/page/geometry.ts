export const BOX = { width: 184, height: 52 };

export interface Point {
  x: number;
  y: number;
}

/** From a box to one that it needs. */
export interface Link {
  from: string;
  to: string;
}

export interface Drawing {
  /** Each box's centre. What is needed lies above what needs it. */
  positions: Map<string, Point>;
  /** The points that an arrow passes between its ends, by `routeKey`. */
  routes: Map<string, Point[]>;
  width: number;
  height: number;
}

export function routeKey({ from, to }: Link): string {
  return `${from}\n${to}`;
}

/** The points that an arrow's curves join, from what is needed to what needs it. */
function pointsOf({ positions, routes }: Drawing, link: Link): Point[] {
  const [start, end] = [positions.get(link.to), positions.get(link.from)] as [Point, Point];
  const [halfWidth, halfHeight] = [BOX.width / 2, BOX.height / 2];
  if (Math.abs(end.y - start.y) < BOX.height) {
    const side = Math.sign(end.x - start.x) * halfWidth;
    return [
      { x: start.x + side, y: start.y },
      { x: end.x - side, y: end.y },
    ];
  }
  const edge = Math.sign(end.y - start.y) * halfHeight;
  const between = routes.get(routeKey(link)) ?? [];
  // Arrows leave and arrive spread along a box's side, each towards where it is going.
  const towards = (box: Point, other: Point): number => box.x + Math.tanh((other.x - box.x) / 260) * (halfWidth - 14);
  const arrival = towards(end, between.at(-1) ?? start);
  return [
    { x: towards(start, between[0] ?? end), y: start.y + edge },
    ...between.flatMap(({ x, y }) => [
      { x, y: y - edge },
      { x, y: y + edge },
    ]),
    { x: arrival, y: end.y - edge * 1.2 },
    { x: arrival, y: end.y - edge },
  ];
}

/** An SVG path from what is needed to what needs it. */
export function pathOf(drawing: Drawing, link: Link): string {
  return pointsOf(drawing, link)
    .map(({ x, y }, index, points) => {
      const at = points[index - 1];
      if (!at) return `M${x} ${y}`;
      return at.y === y ? `H${x}` : `C${at.x} ${(at.y + y) / 2} ${x} ${(at.y + y) / 2} ${x} ${y}`;
    })
    .join("");
}

/** Whether an arrow may pass behind a box, where it would seem to start or end. Each curve stays within the rectangle of its ends. */
export function passesBehind(drawing: Drawing, link: Link): boolean {
  const others = [...drawing.positions].filter(([id]) => id !== link.from && id !== link.to);
  const overlaps = (a: number, b: number, centre: number, size: number): boolean =>
    Math.abs((a + b) / 2 - centre) < (Math.abs(a - b) + size) / 2 - 1;
  return pointsOf(drawing, link).some((b, index, points) => {
    const a = points[index - 1];
    return a && others.some(([, { x, y }]) => overlaps(a.x, b.x, x, BOX.width) && overlaps(a.y, b.y, y, BOX.height));
  });
}
