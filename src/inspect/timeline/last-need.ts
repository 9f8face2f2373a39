import { CONTROLLERS } from "../../api/kinds.ts";
import { edgesOf, idOf, nameFrom, type Node } from "../../diagnosis/graph.ts";
import type { Times } from "./revision.ts";
import type { StartUp } from "./types.ts";

/** A release that follows a need by more than this was waiting for something else. */
const RELEASE_MS = 5000;

export interface Facts {
  times: ReadonlyMap<Node, Times>;
  /** When a need that no workload provides was met, where its object tells. */
  metAt: ReadonlyMap<Node, number>;
}

/** A need, when it was met (Infinity if it is not), and the workload that met it. */
interface Arrival {
  need: Node;
  at?: number;
  provider?: Node;
}

/** Works out which need each workload was last waiting for, and the chains that those make. */
class Chains {
  readonly notes = new Map<Node, string>();
  private readonly lasts = new Map<Node, Arrival | undefined>();

  constructor(private readonly facts: Facts) {}

  last(workload: Node): Arrival | undefined {
    if (!this.lasts.has(workload)) {
      // A cycle ends by meeting this entry.
      this.lasts.set(workload, undefined);
      this.lasts.set(workload, this.findLast(workload));
    }
    return this.lasts.get(workload);
  }

  /** How many workloads its chain has, itself included. */
  depth(workload: Node): number {
    const chain = new Set([workload]);
    for (const each of chain) chain.add(this.last(each)?.provider ?? each);
    return chain.size;
  }

  private findLast(workload: Node): Arrival | undefined {
    const { created, released, wasHeld } = this.facts.times.get(workload) as Times;
    if (released !== undefined && !wasHeld) return undefined;
    const needs = edgesOf(workload).filter(({ to }) => to.type === "need");
    const arrivals = needs.map(({ to }) => this.arrival(to, released));
    const until = released === undefined ? Infinity : released + 1000;
    const depth = ({ provider }: Arrival): number => (provider ? this.depth(provider) : 0);
    // Times are whole seconds. Of two needs met in one second, one that waited for the other came later.
    const [last] = arrivals
      .filter(({ at }) => at !== undefined && at >= created && at <= until)
      .map((arrival) => ({ ...arrival, at: arrival.at ?? 0, depth: depth(arrival) }))
      .sort((a, b) => (a.at === b.at ? b.depth - a.depth : b.at - a.at));
    if (released === undefined || (last && released - last.at <= RELEASE_MS)) return last;

    const untimed = arrivals.filter(({ at }) => at === undefined || at > until);
    const titles = untimed.map(({ need }) => need.title).join(", ");
    if (untimed.length === 0) {
      if (!last)
        this.notes.set(workload, "it was held for a need that has since been removed, or that you may not see");
      return last;
    }
    const guess = untimed.length === 1 ? "no other need explains its release" : "any of them may have come last";
    this.notes.set(workload, `the cluster no longer shows when ${titles} was first met; ${guess}`);
    return untimed.length === 1 ? { need: (untimed[0] as Arrival).need, at: released } : undefined;
  }

  private arrival(need: Node, released: number | undefined): Arrival {
    const { times, metAt } = this.facts;
    const byPods = !CONTROLLERS.some(({ kind }) => kind === need.resource?.kind);
    const providers = edgesOf(need).flatMap(({ to: provider }) => {
      const own = times.get(provider);
      const at = byPods ? own?.serving : own?.ready;
      return own ? { need, provider, at: at ?? (own.over ? undefined : Infinity) } : [];
    });
    const timed = providers.filter(({ at }) => at !== undefined).sort((a, b) => (a.at ?? 0) - (b.at ?? 0) || 0);
    if (need.state !== "ready" && released === undefined)
      return { ...(timed.at(-1) ?? providers[0]), need, at: Infinity };
    // Any one pod gives a Service an endpoint. A selector of workloads takes them all.
    const decisive = byPods ? timed[0] : timed.at(-1);
    // A Service can be made after its pods are ready.
    const own = metAt.get(need);
    if (decisive && (own === undefined || own <= (decisive.at ?? 0))) return decisive;
    return { need, at: providers.length > 0 && !decisive ? undefined : own };
  }
}

/** In the order of release. Workloads that have no times are left out. */
export function startUpsOf(facts: Facts): StartUp[] {
  const chains = new Chains(facts);
  const needsOf = (node: Node): Node[] => edgesOf(node).flatMap(({ to }) => (to.type === "need" ? to : []));
  const needed = new Set([...facts.times.keys()].flatMap(needsOf).flatMap((need) => edgesOf(need).map(({ to }) => to)));
  const rows = [...facts.times].map(([node, { created, released, ready, over, notes }]) => {
    const last = chains.last(node);
    const startUp: StartUp = {
      id: idOf(node),
      title: node.title,
      kind: node.workload?.kind ?? "",
      name: node.workload?.name ?? "",
      namespace: node.namespace ?? "",
      ...{ created, released, ready },
      end: ready ?? (over ? (released ?? created) : undefined),
      last: last && {
        id: idOf(last.need),
        name: nameFrom(node.namespace, last.need),
        metAt: last.at === Infinity ? undefined : last.at,
        provider: last.provider && idOf(last.provider),
      },
      waitingFor: released === undefined ? node.causes.map(({ to }) => nameFrom(node.namespace, to)) : [],
      linked: needed.has(node) || needsOf(node).length > 0,
      notes: [...notes, chains.notes.get(node) ?? []].flat(),
    };
    return { startUp, order: released ?? Number.MAX_SAFE_INTEGER, depth: chains.depth(node) };
  });
  rows.sort((a, b) => a.order - b.order || a.depth - b.depth || (a.startUp.id < b.startUp.id ? -1 : 1));
  return rows.map(({ startUp }) => startUp);
}
