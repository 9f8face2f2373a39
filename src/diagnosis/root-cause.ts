import type { State } from "../readiness/verdict.ts";
import { printable } from "../util/text.ts";
import { worst } from "../core/binding/finding.ts";
import type { Provider } from "../core/workloads/providers.ts";

/** One trace looks at no more causes than this. */
const MAX_CAUSES = 200;
const MAX_VIA = 10;

/** An unmet need, an unready pod or what that lacks, in words that the tenant of its namespace may read. */
export interface Cause {
  need: string;
  state: State;
  text: string;
  providers?: readonly Provider[];
  /** What Kubernetes itself is waiting for, such as a pod's claim. */
  blockers?: readonly Cause[];
}

export interface RootCause {
  text: string;
  /** The needs that lead to it, starting with the workload's own. */
  via: string[];
}

export function worstCause<T extends Cause>(causes: readonly T[]): T | undefined {
  const cause = worst(causes);
  return cause && { ...cause, text: printable(cause.text, 500) };
}

/**
 * The worst of the causes that have nothing behind them, and of those the furthest. Only providers in `home` are
 * followed. Undefined if that is one of `own`, or if every way ends in a cycle.
 */
export async function traceRootCause(
  home: string,
  own: readonly Cause[],
  behind: (provider: Provider) => Promise<readonly Cause[]>,
): Promise<RootCause | undefined> {
  const reached = new Map(own.map((cause) => [cause.text, { ...cause, via: [] as string[] }]));
  const roots: (Cause & { via: string[] })[] = [];
  for (const cause of reached.values()) {
    const { need, state, providers = [], via } = cause;
    const pending = (state === "waiting" || state === "missing") && reached.size < MAX_CAUSES;
    const here = pending ? providers.filter(({ namespace }) => namespace === home) : [];
    const found = cause.blockers ?? (await Promise.all(here.map(behind))).flat();
    // A need that names a pod says all that the pod would.
    const next = found.flatMap((each) => (each.providers || each.need !== need ? each : (each.blockers ?? [])));
    if (next.length === 0) roots.unshift(cause);
    for (const each of next) if (!reached.has(each.text)) reached.set(each.text, { ...each, via: [...via, need] });
  }
  const root = worstCause(roots);
  return root?.via.length ? { text: root.text, via: root.via.slice(0, MAX_VIA) } : undefined;
}
