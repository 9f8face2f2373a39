import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ViewNode } from "../view.ts";
import { pathOf } from "./arrow-path.ts";
import { Box } from "./box.tsx";
import type { Drawn } from "./folding.ts";
import { arrange, type Layout, type Point, routeKey } from "./layout.ts";
import { type Model, withoutImplied } from "./model.ts";

const MARGIN = 26;
/** Smaller text than this cannot be read, so a larger graph scrolls. */
const LEGIBLE = 0.8;
const DIRECTIONS = new Map([["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]]]); // prettier-ignore

interface Props {
  model: Model;
  drawn: Drawn;
  chosen: string;
  open(id: string): void;
}

export function focusBox(id: string): void {
  document.querySelector<HTMLElement>(`[data-id="${CSS.escape(id)}"]`)?.focus();
}

/** Moves the focus to the nearest box in an arrow key's direction. */
function moveFocus(event: KeyboardEvent, { places }: Layout): void {
  const [dx, dy] = DIRECTIONS.get(event.key) ?? [];
  const from = places.get((event.target as HTMLElement).dataset.id ?? "");
  if (dx === undefined || dy === undefined || !from) return;
  event.preventDefault();
  const ahead = ({ x, y }: Point): number => (x - from.x) * dx + (y - from.y) * dy;
  const cost = (to: Point): number =>
    ahead(to) + Math.abs((to.x - from.x) * dy) / 4 + 4 * Math.abs((to.y - from.y) * dx);
  const [next] = [...places].filter(([, to]) => ahead(to) > 1).sort(([, a], [, b]) => cost(a) - cost(b));
  if (next) focusBox(next[0]);
}

function dragToScroll({ currentTarget, target, buttons, movementX, movementY }: MouseEvent): void {
  if (buttons === 1 && target !== currentTarget) (currentTarget as HTMLElement).scrollBy(-movementX, -movementY);
}

/** The graph itself. It scrolls natively, so the wheel, touch and the keyboard all work as usual. */
export function Canvas({ model, drawn: { ids, matching }, chosen, open }: Props): JSX.Element {
  const viewport = useRef<HTMLDivElement>(null);
  const previous = useRef<Layout | undefined>(undefined);
  const [tidied, setTidied] = useState(0);
  const [frame, setFrame] = useState({ scale: 1, left: 0 });
  const arrows = useMemo(() => [...ids].flatMap((id) => model.needs(id)).filter(({ to }) => ids.has(to)), [model, ids]);
  const skeleton = useMemo(() => withoutImplied(arrows), [arrows]);
  // A path that is met does not stand for an arrow that stops something.
  const stopping = useMemo(() => withoutImplied(arrows.filter(({ stops }) => stops)), [arrows]);
  const layout = useMemo(
    () => (previous.current = arrange(ids, [...skeleton], Math.max(400, innerWidth - 420) / LEGIBLE, previous.current)),
    [arrows, tidied],
  );
  const [width, height] = [layout.width + 2 * MARGIN, layout.height + 2 * MARGIN];
  const zoom = (scale: number): void =>
    setFrame({ scale, left: Math.max(0, ((viewport.current?.clientWidth ?? 0) - width * scale) / 2) });
  // Only a full layout moves the frame. A change of state must not shift what someone is looking at.
  useLayoutEffect(() => {
    const { clientWidth = 0, clientHeight = 0 } = viewport.current ?? {};
    zoom(Math.max(LEGIBLE, Math.min(1.1, clientWidth / width, clientHeight / height)));
  }, [layout.epoch]);
  useLayoutEffect(() => {
    const box =
      viewport.current?.querySelector(".chosen") ?? (chosen ? undefined : viewport.current?.querySelector(".cause"));
    if (chosen || viewport.current?.scrollTop === 0) box?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [chosen, frame]);

  const own = model.boxesOf(chosen);
  const lit = own.length > 0 ? model.related(chosen) : undefined;
  const emphasisOf = (id: string): "chosen" | "lit" | "dim" | "" =>
    own.includes(id)
      ? "chosen"
      : lit
        ? lit.has(id)
          ? "lit"
          : "dim"
        : matching.has(id) || !model.nodes.get(id)?.namespace
          ? ""
          : "dim";
  const boxes = [...layout.places].sort(([, a], [, b]) => a.y - b.y || a.x - b.x);
  const namespaces = new Set([...ids].flatMap((id) => model.nodes.get(id)?.namespace ?? []));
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
            <svg width={layout.width} height={layout.height} aria-hidden="true">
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
              {arrows.map((arrow) => {
                const direct = own.includes(arrow.from) || own.includes(arrow.to);
                if (!direct && !skeleton.has(arrow) && !stopping.has(arrow)) return null;
                const emphasis = !lit
                  ? ""
                  : direct
                    ? "direct"
                    : lit.has(arrow.from) && lit.has(arrow.to)
                      ? "lit"
                      : "dim";
                return (
                  <path
                    key={routeKey(arrow)}
                    class={`arrow ${arrow.met ? "" : "unmet"} ${emphasis}`}
                    d={pathOf(layout, arrow)}
                  />
                );
              })}
            </svg>
            {boxes.map(([id, place]) => (
              <Box
                key={id}
                node={model.nodes.get(id) as ViewNode}
                place={place}
                emphasis={emphasisOf(id)}
                isCause={model.causes.has(id)}
                showNamespace={namespaces.size > 1}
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
