import { groupBy } from "../../util/maps.ts";
import type { ViewNode } from "../view.ts";
import { closure, isFine, type Model } from "./model.ts";
import { boxesFound, type Filters } from "./search.ts";

/** More boxes than this cannot be read, and take too long to lay out. */
export const MAX_BOXES = 80;

/** The workloads of one namespace that are not drawn. */
export interface Fold {
  namespace: string;
  healthy: number;
  unhealthy: number;
}

export interface Drawn {
  /** In the order to draw them, so that the largest cause is at the top. */
  ids: Set<string>;
  /** What the filters ask for. The other boxes are drawn for their sake. */
  matching: Set<string>;
  folds: Fold[];
  /** Healthy workloads that neither need anything nor are needed. */
  unrelated: number;
}

/**
 * Chooses the boxes to draw: what is wrong first, nearest to its cause first, and then whole healthy namespaces while
 * there is room. `kept` were drawn before under the same filters, and stay, so that recovering moves nothing.
 */
export function chooseBoxes(
  model: Model,
  filters: Filters,
  chosen: string,
  kept: ReadonlySet<string> = new Set(),
): Drawn {
  const nodeOf = (id: string): ViewNode => model.nodes.get(id) as ViewNode;
  const needs = (id: string): string[] => model.needs(id).map(({ to }) => to);
  const dependents = (id: string): string[] => model.dependents(id).map(({ from }) => from);
  const asked = Boolean(filters.q || filters.state);
  const all = boxesFound(model, filters);
  const isUnrelated = (id: string): boolean => isFine(nodeOf(id)) && needs(id).length + dependents(id).length === 0;
  const matching = new Set([...all].filter((id) => asked || kept.has(id) || !isUnrelated(id)));

  const stoppers = (id: string): string[] => model.needs(id).flatMap(({ to, stops }) => (stops ? to : []));
  // Someone who searches for a stuck workload wants its root cause too, however far away that is.
  const context = filters.state
    ? []
    : filters.q
      ? [...closure(matching, stoppers), ...[...matching].flatMap((id) => [...needs(id), ...dependents(id)])]
      : closure(matching, needs);
  const wanted = new Set([...matching, ...context]);
  const ids = new Set([...model.boxesOf(chosen), ...[...kept].filter((id) => wanted.has(id))]);
  const take = (some: Iterable<string>, limit = MAX_BOXES): void => {
    for (const id of some) if (ids.size < limit && wanted.has(id)) ids.add(id);
  };
  if (wanted.size <= MAX_BOXES) take([...model.causes, ...wanted], Infinity);
  else {
    // What goes wrong later must show, even though the boxes that are kept fill the usual room.
    const limit = kept.size > 0 ? 1.5 * MAX_BOXES : MAX_BOXES;
    const unhealthy = [...matching].filter((id) => !isFine(nodeOf(id)));
    if (chosen) take(model.related(chosen), 2 * MAX_BOXES);
    const stopped = (id: string): string[] => model.dependents(id).flatMap(({ from, stops }) => (stops ? from : []));
    // The first dozen causes each get a share of the room, before the largest takes the rest.
    const causes = [...model.causes].filter((id) => wanted.has(id)).slice(0, MAX_BOXES);
    const share = Math.floor(MAX_BOXES / Math.min(12, causes.length));
    const trees = causes.map((cause) => [...closure([cause], stopped)].filter((id) => wanted.has(id)));
    for (const tree of trees) take(tree.slice(0, share), limit);
    for (const tree of trees) take(tree);
    take(unhealthy);
    if (asked) take(matching);
    else if (unhealthy.length > 0) take(unhealthy.filter((id) => ids.has(id)).flatMap(needs));
    else if (kept.size === 0) {
      for (const members of byNamespace([...matching].map(nodeOf)).values()) {
        const whole = closure(
          members.map(({ id }) => id),
          needs,
        );
        if (ids.size === 0 || ids.size + whole.size <= MAX_BOXES / 2) take(whole);
      }
    }
  }

  const hidden = [...matching].map(nodeOf).filter(({ id, type }) => type === "workload" && !ids.has(id));
  const folds = [...byNamespace(hidden)].map(([namespace, members]) => {
    const healthy = members.filter(isFine).length;
    return { namespace, healthy, unhealthy: members.length - healthy };
  });
  const unrelated = [...all].filter((id) => !matching.has(id) && !ids.has(id)).length;
  return { ids, matching, folds: folds.sort((a, b) => b.unhealthy - a.unhealthy), unrelated };
}

function byNamespace(nodes: readonly ViewNode[]): Map<string, ViewNode[]> {
  const groups = groupBy(
    nodes.filter(({ namespace }) => namespace),
    ({ namespace = "" }) => namespace,
  );
  return new Map([...groups].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })));
}
