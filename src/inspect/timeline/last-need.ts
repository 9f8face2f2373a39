import { CONTROLLERS } from "../../api/kinds.ts";
import { type Resource, sameType } from "../../api/resource.ts";
import { edgesOf, idOf, nameFrom, type Node } from "../../diagnosis/graph.ts";
import { withText } from "../../needs/format.ts";
import { parseNeeds } from "../../needs/parse.ts";
import { SLOW_PROBE_MS } from "./readiness.ts";
import { REACTION_MS } from "./stamps.ts";
import type { Times } from "./times.ts";
import type { StartUp } from "./types.ts";

export interface Facts {
  times: ReadonlyMap<Node, Times>;
  resolve(type: string): Resource | undefined;
  now: number;
}

/** A need that a workload waited for, and the workload whose start-up it was thereby waiting for. */
interface Wait {
  /** Only a title, if the workload no longer has that need. */
  need: Pick<Node, "type" | "title" | "namespace">;
  provider?: Node;
}

function needsOf(workload: Node): Node[] {
  return edgesOf(workload).flatMap(({ to }) => (to.type === "need" ? to : []));
}

/** Works out which need each workload was last waiting for, and the chains that those make. */
class Chains {
  private readonly lasts = new Map<Node, Wait | undefined>();

  constructor(private readonly facts: Facts) {}

  last(workload: Node): Wait | undefined {
    if (!this.lasts.has(workload)) {
      // The search for a member of a cycle comes back to it, and ends at this entry.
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

  private findLast(workload: Node): Wait | undefined {
    const own = this.facts.times.get(workload) as Times;
    if (!own.wasHeld) return undefined;
    const needs = needsOf(workload);
    const waitFor = (need: Node): Wait => ({ need, provider: this.providerOf(need, own) });
    const recorded = own.waitedFor?.map((text): Wait => {
      const need = needs.find((each) => this.isWritten(each, text, workload.namespace));
      return need ? waitFor(need) : { need: { type: "need", title: text } };
    });
    const waits = own.waiting
      ? needs.filter(({ state }) => state !== "ready").map(waitFor)
      : (recorded ?? (needs.length === 1 ? needs.map(waitFor) : []));
    // Of needs that were met together, one whose provider had to wait itself says most about the delay.
    const depth = ({ provider }: Wait): number => (provider ? this.depth(provider) : 0);
    return waits.sort((a, b) => depth(b) - depth(a))[0];
  }

  /** The record has a need as the workload wrote it, and the graph has one node for all its spellings. */
  private isWritten({ need: known, resource, title, namespace }: Node, text: string, home?: string): boolean {
    if (title === text) return (namespace ?? home) === home;
    const [need] = parseNeeds(text).needs;
    if (need?.kind !== "object" || known?.kind !== "object" || !resource) return false;
    const type = this.facts.resolve(need.type);
    const isHere = namespace === undefined || namespace === (need.namespace ?? home);
    const bare = withText({ ...need, type: known.type, namespace: undefined });
    return isHere && type !== undefined && sameType(type, resource) && bare.text === title;
  }

  /** A provider counts only if it was starting until the need was met. One that was ready before had merely lapsed. */
  private providerOf(need: Node, { created, released = this.facts.now }: Times): Node | undefined {
    const starting = edgesOf(need).flatMap(({ to: provider }) => {
      const own = this.facts.times.get(provider);
      if (!own || own.created > released) return [];
      const end = own.end ?? Infinity;
      const counts = own.unknown
        ? own.created >= created - SLOW_PROBE_MS
        : end >= Math.max(created, released - REACTION_MS);
      return counts ? { provider, end } : [];
    });
    starting.sort((a, b) => (a.end === b.end ? 0 : a.end - b.end));
    // Any one pod gives a Service an endpoint. A selector of workloads takes them all.
    return starting.at(CONTROLLERS.some(({ kind }) => kind === need.resource?.kind) ? -1 : 0)?.provider;
  }
}

/** In the order of release. Workloads that have no times are left out. */
export function startUpsOf(facts: Facts): StartUp[] {
  const chains = new Chains(facts);
  const needed = new Set([...facts.times.keys()].flatMap(needsOf).flatMap((need) => edgesOf(need).map(({ to }) => to)));
  const confirmed = new Map<Node, number>();
  for (const [node, { released = Infinity }] of facts.times) {
    const provider = chains.last(node)?.provider;
    const said = provider && facts.times.get(provider)?.unconfirmed;
    if (provider && said && Math.abs(said - released) <= REACTION_MS) confirmed.set(provider, said);
  }

  const rows = [...facts.times].map(([node, times]) => {
    const { created, released, waiting, wasHeld, unknown } = times;
    const last = chains.last(node);
    const ready = times.ready ?? confirmed.get(node);
    const notes = [...times.notes];
    if (wasHeld && !waiting && !last) notes.push("which need came last is unknown: the gate has no record of it");
    if (unknown && !ready) notes.push(`when it was ${released ? "first ready" : "released"} is unknown: ${unknown}`);
    const startUp: StartUp = {
      id: idOf(node),
      title: node.title,
      kind: node.workload?.kind ?? "",
      name: node.workload?.name ?? "",
      namespace: node.namespace ?? "",
      ...{ created, released, ready, waiting, notes },
      end: ready ?? times.end,
      last: last && {
        id: idOf(last.need),
        name: nameFrom(node.namespace, last.need),
        provider: last.provider && idOf(last.provider),
      },
      waitingFor: waiting ? node.causes.map(({ to }) => nameFrom(node.namespace, to)) : [],
      linked: wasHeld || needed.has(node) || needsOf(node).length > 0,
    };
    return { startUp, order: released ?? Number.MAX_SAFE_INTEGER, depth: chains.depth(node) };
  });
  rows.sort((a, b) => a.order - b.order || a.depth - b.depth || (a.startUp.id < b.startUp.id ? -1 : 1));
  return rows.map(({ startUp }) => startUp);
}
