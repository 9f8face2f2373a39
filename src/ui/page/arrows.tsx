import type { JSX } from "preact";
import { type Drawing, pathOf, routeKey } from "./geometry.ts";
import type { Arrow } from "./model.ts";

interface Props {
  drawing: Drawing;
  arrows: readonly Arrow[];
  /** The boxes of the chosen node, and those that light up with it. */
  own: readonly string[];
  lit?: ReadonlySet<string>;
}

export function Arrows({ drawing, arrows, own, lit }: Props): JSX.Element {
  const emphasisOf = ({ from, to }: Arrow): string => {
    if (!lit) return "";
    if (own.includes(from) || own.includes(to)) return "direct";
    return lit.has(from) && lit.has(to) ? "lit" : "dim";
  };
  return (
    <svg width={drawing.width} height={drawing.height} aria-hidden="true">
      <marker
        id="head"
        viewBox="0 0 6 6"
        refX="6"
        refY="3"
        markerWidth="6"
        markerHeight="6"
        markerUnits="userSpaceOnUse"
        orient="auto"
      >
        <path d="M0 0l6 3-6 3z" />
      </marker>
      {arrows.map((arrow) => (
        <path
          key={routeKey(arrow)}
          class={`arrow ${arrow.met ? "" : "unmet"} ${emphasisOf(arrow)}`}
          d={pathOf(drawing, arrow)}
        />
      ))}
    </svg>
  );
}
