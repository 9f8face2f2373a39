import { BOX, type Layout, type Link, type Point, routeKey } from "./layout.ts";

/** An SVG path from what is needed to what needs it. */
export function pathOf({ places, routes }: Layout, link: Link): string {
  const [start, end] = [places.get(link.to), places.get(link.from)] as [Point, Point];
  const [halfWidth, halfHeight] = [BOX.width / 2, BOX.height / 2];
  if (Math.abs(end.y - start.y) < BOX.height) {
    const side = Math.sign(end.x - start.x) * halfWidth;
    return `M${start.x + side} ${start.y}L${end.x - side} ${end.y}`;
  }
  const edge = Math.sign(end.y - start.y) * halfHeight;
  const between = routes.get(routeKey(link)) ?? [];
  // Arrows leave and arrive spread along a box's side, each towards where it is going.
  const towards = (box: Point, other: Point): number => box.x + Math.tanh((other.x - box.x) / 260) * (halfWidth - 14);
  let at = { x: towards(start, between[0] ?? end), y: start.y + edge };
  let path = `M${at.x} ${at.y}`;
  const curveTo = (x: number, y: number): void => {
    path += `C${at.x} ${(at.y + y) / 2} ${x} ${(at.y + y) / 2} ${x} ${y}`;
    at = { x, y };
  };
  for (const { x, y } of between) {
    curveTo(x, y - edge * 0.8);
    curveTo(x, y + edge);
  }
  curveTo(towards(end, between.at(-1) ?? start), end.y - edge * 1.25);
  return `${path}V${end.y - edge}`;
}
