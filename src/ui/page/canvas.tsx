import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ViewNode } from "../view.ts";
import { Arrows } from "./arrows.tsx";
import { Box } from "./box.tsx";
import type { Drawn } from "./folding.ts";
import type { Point } from "./geometry.ts";
import { arrange, type Layout } from "./layout.ts";
import { type Model, withoutImplied } from "./model.ts";
import { shortNames, splitTitle } from "./names.ts";
import { controlOf } from "./focus.ts";

const MARGIN = 26;
/** Smaller text than this cannot be read, so a larger graph scrolls. */
const LEGIBLE = 0.8;
/** How many characters of a name fit in a box, in the widest of the usual fonts. */
const NAME_ROOM = 15;
const DIRECTIONS = new Map([["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]]]); // prettier-ignore

interface Props {
  model: Model;
  drawn: Drawn;
  chosen: string;
  open(id: string): void;
}

/** Moves the focus to the nearest box in an arrow key's direction. */
function moveFocus(event: KeyboardEvent, { positions }: Layout): void {
  const [dx, dy] = DIRECTIONS.get(event.key) ?? [];
  const from = positions.get((event.target as HTMLElement).dataset.id ?? "");
  if (dx === undefined || dy === undefined || !from) return;
  event.preventDefault();
  const ahead = ({ x, y }: Point): number => (x - from.x) * dx + (y - from.y) * dy;
  const cost = (to: Point): number =>
    ahead(to) + Math.abs((to.x - from.x) * dy) / 4 + 4 * Math.abs((to.y - from.y) * dx);
  const [next] = [...positions].filter(([, to]) => ahead(to) > 1).sort(([, a], [, b]) => cost(a) - cost(b));
  if (next) controlOf(next[0])?.focus();
}

function dragToScroll({ currentTarget, target, buttons, movementX, movementY }: MouseEvent): void {
  if (buttons === 1 && target !== currentTarget) (currentTarget as HTMLElement).scrollBy(-movementX, -movementY);
}

function isInView(box: Element, viewport: Element): boolean {
  const [inner, outer] = [box.getBoundingClientRect(), viewport.getBoundingClientRect()];
  return (
    inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top && inner.bottom <= outer.bottom
  );
}

/** The graph itself. It scrolls natively, so the wheel, touch and the keyboard all work as usual. */
export function Canvas({ model, drawn: { ids, matching }, chosen, open }: Props): JSX.Element {
  const viewport = useRef<HTMLDivElement>(null);
  const previous = useRef<Layout | undefined>(undefined);
  const [tidied, setTidied] = useState(0);
  const [frame, setFrame] = useState({ scale: 1, left: 0 });
  const arrows = useMemo(() => [...ids].flatMap((id) => model.needs(id)).filter(({ to }) => ids.has(to)), [model, ids]);
  // A path of needs that are met does not stand for an arrow that stops something.
  const skeleton = useMemo(
    () => new Set([...withoutImplied(arrows), ...withoutImplied(arrows.filter(({ stops }) => stops))]),
    [arrows],
  );
  const layout = useMemo(
    () => (previous.current = arrange(ids, [...skeleton], Math.max(400, innerWidth - 420) / LEGIBLE, previous.current)),
    [arrows, tidied],
  );
  const [width, height] = [layout.width + 2 * MARGIN, layout.height + 2 * MARGIN];
  const zoom = (scale: number): void =>
    setFrame({ scale, left: Math.max(0, ((viewport.current?.clientWidth ?? 0) - width * scale) / 2) });
  const fit = (): void => {
    const { clientWidth = 0, clientHeight = 0 } = viewport.current ?? {};
    zoom(Math.max(LEGIBLE, Math.min(1.1, clientWidth / width, clientHeight / height)));
  };
  // A change of state must not shift what someone is looking at. Only a full layout or a new root cause does that.
  useLayoutEffect(fit, [layout.epoch]);
  const causes = [...model.causes].filter((id) => ids.has(id));
  const known = useRef(causes);
  const wanted = useRef(causes[0]);
  useLayoutEffect(() => {
    const fresh = causes.find((id) => !known.current.includes(id));
    known.current = causes;
    const box = fresh && !chosen && controlOf(fresh);
    if (!box || !viewport.current) return;
    wanted.current = fresh;
    if (!isInView(box, viewport.current)) fit();
  }, [layout]);
  useLayoutEffect(() => {
    const box = chosen ? viewport.current?.querySelector(".chosen") : controlOf(wanted.current ?? "");
    box?.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (chosen) wanted.current = undefined;
  }, [chosen, frame]);

  const own = model.boxesOf(chosen);
  const lit = own.length > 0 ? model.related(chosen) : undefined;
  const emphasisOf = (id: string): "chosen" | "lit" | "dim" | "" => {
    if (own.includes(id)) return "chosen";
    if (lit) return lit.has(id) ? "lit" : "dim";
    return matching.has(id) || model.causes.has(id) || !model.nodes.get(id)?.namespace ? "" : "dim";
  };
  const boxes = [...layout.positions].sort(([, a], [, b]) => a.y - b.y || a.x - b.x);
  const nodes = model.nodesOf(ids);
  const names = shortNames(
    nodes.map(({ title }) => splitTitle(title)[1]),
    NAME_ROOM,
  );
  const namespaces = shortNames(
    nodes.flatMap(({ namespace }) => namespace ?? []),
    NAME_ROOM,
  );
  const labelOf = ({ title, namespace = "" }: ViewNode): { name?: string; namespace?: string } => ({
    name: names.get(splitTitle(title)[1]),
    namespace: namespaces.size > 1 ? namespaces.get(namespace) : undefined,
  });
  const shown = arrows.filter((arrow) => skeleton.has(arrow) || own.includes(arrow.from) || own.includes(arrow.to));
  const tidy = (): void => {
    previous.current = undefined;
    setTidied(tidied + 1);
  };
  return (
    <div class="canvas">
      <div class="viewport" ref={viewport} onMouseMove={dragToScroll} onKeyDown={(event) => moveFocus(event, layout)}>
        <div
          class="extent"
          style={{ width: `${frame.left + width * frame.scale}px`, height: `${height * frame.scale}px` }}
        >
          <div
            class="plane"
            role="group"
            aria-label="Dependency graph. Arrow keys move between boxes."
            style={{
              transform: `translateX(${frame.left}px) scale(${frame.scale}) translate(${MARGIN}px, ${MARGIN}px)`,
            }}
          >
            <Arrows drawing={layout} arrows={shown} own={own} lit={lit} />
            {boxes.map(([id, position]) => (
              <Box
                key={id}
                node={model.nodes.get(id) as ViewNode}
                position={position}
                emphasis={emphasisOf(id)}
                isCause={model.causes.has(id)}
                label={labelOf(model.nodes.get(id) as ViewNode)}
                open={() => open(id)}
              />
            ))}
          </div>
        </div>
      </div>
      <div class="tools" role="group" aria-label="Zoom">
        <button type="button" aria-label="Zoom out" onClick={() => zoom(Math.max(0.3, frame.scale / 1.2))}>
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => zoom(Math.min(2, frame.scale * 1.2))}>
          +
        </button>
        <button type="button" title="Lay the graph out afresh" onClick={tidy}>
          Tidy
        </button>
      </div>
    </div>
  );
}
