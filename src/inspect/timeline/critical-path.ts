import type { StartUp } from "./types.ts";

/** One link of the critical path: a workload, or first of all a need that no workload provides. */
export interface Link {
  id: string;
  title: string;
  /** Only of a workload. */
  namespace?: string;
  /** The need through which it waited for the link before. */
  via?: string;
  /** In ms. Absent if the link before has not ended. */
  added?: number;
  ended: boolean;
}

/** The workloads that set this one's release, first to last, and then itself. */
export function chainTo(startUp: StartUp, byId: ReadonlyMap<string, StartUp>): StartUp[] {
  const chain = new Set([startUp]);
  for (const each of chain) chain.add(byId.get(each.last?.provider ?? "") ?? each);
  return [...chain].reverse();
}

/**
 * The longest chain that leads to one of `ends`. Each link runs from the end of the one before until it met the next
 * one's need, so the parts add up to the whole.
 */
export function criticalPath(all: readonly StartUp[], ends: readonly StartUp[], now: number): Link[] {
  const byId = new Map(all.map((each) => [each.id, each]));
  // A long batch Job that nothing waits for sets nobody's start-up time.
  const linked = ends.filter((each) => each.linked);
  const [longest] = (linked.length > 0 ? linked : ends)
    .map((end) => {
      const chain = chainTo(end, byId);
      return { chain, length: (end.end ?? now) - (chain[0] ?? end).created };
    })
    .sort((a, b) => b.length - a.length || b.chain.length - a.chain.length);
  const [first] = longest?.chain ?? [];
  if (!longest || !first) return [];

  const links: Link[] = [];
  let from: number | undefined = first.created;
  const add = (link: Omit<Link, "ended">, until: number | undefined): void => {
    const added = from === undefined ? undefined : Math.max(0, (until ?? now) - from);
    from = from === undefined || until === undefined ? undefined : Math.max(from, until);
    links.push({ ...link, added, ended: from !== undefined });
  };
  if (first.last && !first.last.provider) add({ id: first.last.id, title: first.last.name }, first.last.metAt);
  longest.chain.forEach(({ id, title, namespace, last, end }, index) => {
    const next = longest.chain[index + 1];
    add({ id, title, namespace, via: last?.name }, next ? next.last?.metAt : end);
  });
  return links;
}

export function lengthOf(path: readonly Link[]): number {
  return path.reduce((sum, { added = 0 }) => sum + added, 0);
}
