import { barsOf, formatDuration } from "./bars.ts";
import type { StartUp } from "./types.ts";

/** One link of the critical path: a workload, or first of all a need that no workload provides. */
export interface Link {
  id: string;
  title: string;
  /** Only of a workload. */
  namespace?: string;
  /** The need through which it waited for the link before. */
  via?: string;
  /** In ms. Absent if it `waits` for the link before, or if its end is `unknown`. */
  added?: number;
  state: "ended" | "running" | "waits" | "unknown";
}

/** The workloads that set this one's release, first to last, and then itself. */
export function chainTo(startUp: StartUp, byId: ReadonlyMap<string, StartUp>): StartUp[] {
  const chain = new Set([startUp]);
  for (const each of chain) chain.add(byId.get(each.last?.provider ?? "") ?? each);
  return [...chain].reverse();
}

/** The start-up in which something waited most recently. With all of them, a restart would never be the longest. */
function latestStartUp(ends: readonly StartUp[], now: number): readonly StartUp[] {
  // A long batch Job that nothing waits for sets nobody's start-up time.
  const linked = ends.filter((each) => each.linked);
  const bars = barsOf(linked.length > 0 ? linked : ends, now);
  const waitedUntil = ({ last, released = now }: StartUp): number => (last ? released : 0);
  const [latest] = bars.toSorted((a, b) => waitedUntil(b.startUp) - waitedUntil(a.startUp));
  return bars.filter(({ origin }) => origin === latest?.origin).map(({ startUp }) => startUp);
}

/**
 * The longest chain that leads to one of `ends`, in their latest start-up. Each link runs from the end of the one before until it met the next
 * one's need, so the parts add up to the whole.
 */
export function criticalPath(all: readonly StartUp[], ends: readonly StartUp[], now: number): Link[] {
  const byId = new Map(all.map((each) => [each.id, each]));
  const [longest] = latestStartUp(ends, now)
    .map((end) => {
      const chain = chainTo(end, byId);
      return { chain, length: (end.end ?? now) - (chain[0] ?? end).created };
    })
    .sort((a, b) => b.length - a.length || b.chain.length - a.chain.length);
  const [first] = longest?.chain ?? [];
  if (!longest || !first) return [];

  const links: Link[] = [];
  let from: number | undefined = first.created;
  const add = (link: Omit<Link, "state">, until: number | undefined, isKnown = true): void => {
    if (from === undefined || !isKnown) return void links.push({ ...link, state: isKnown ? "waits" : "unknown" });
    links.push({
      ...link,
      added: Math.max(0, (until ?? now) - from),
      state: until === undefined ? "running" : "ended",
    });
    from = until && Math.max(from, until);
  };
  const isTimed = ({ released, waiting }: StartUp): boolean => released !== undefined || waiting !== undefined;
  if (first.last && !first.last.provider)
    add({ id: first.last.id, title: first.last.name }, first.released, isTimed(first));
  longest.chain.forEach(({ id, title, namespace, last, released, ready, end }, index) => {
    const [link, next] = [{ id, title, namespace, via: last?.name }, longest.chain[index + 1]];
    if (next) add(link, next.released, isTimed(next));
    else add(link, end, ready !== undefined || end === undefined || end > (released ?? end));
  });
  return links;
}

/** `+12s`, `+12s so far`, `waits` or `unknown`. */
export function describeLink({ added, state }: Link): string {
  return added === undefined ? state : `+${formatDuration(added)}${state === "running" ? " so far" : ""}`;
}

/** `45s`, `45s so far` or `at least 45s`. */
export function describePath(path: readonly Link[]): string {
  const length = formatDuration(path.reduce((sum, { added = 0 }) => sum + added, 0));
  if (path.every(({ state }) => state === "unknown")) return "unknown";
  if (path.some(({ state }) => state === "unknown")) return `at least ${length}`;
  return path.every(({ state }) => state === "ended") ? length : `${length} so far`;
}
