import type { BindingResult } from "../core/binding/binding-result.ts";
import { isBlocked, notesOf } from "../core/binding/decide.ts";
import type { Finding } from "../core/binding/finding.ts";
import type { Provider } from "../core/workloads/providers.ts";
import { titleOf, type Workload } from "../core/workloads/workload.ts";
import { formatSelector } from "../needs/selector.ts";
import { addTo, cached } from "../util/maps.ts";
import { eachInSlices } from "../util/timing.ts";
import { findCycles, reportedCycle, type Waits } from "./cycles.ts";
import { type Edge, idOf, isStuck, link, type Node, subjectOf } from "./graph.ts";
import { LastHop } from "./last-hop.ts";
import { NeedNodes } from "./need-nodes.ts";
import type { Standing, TraceReader } from "./trace-reader.ts";

export interface TraceOptions {
  /** Also follows what is in order, into each node's `others`. */
  whole?: boolean;
  /** For the gate: a cycle's path names no workload outside its member's namespace. */
  tenantsOnly?: boolean;
}

/** Workloads of which one must start for a need to be met. With `pods`, any pod that it selects would do. */
interface Runners {
  workloads: Node[];
  pods?: Provider;
}

/**
 * Builds the graph from workloads, through their unmet needs, to whatever would meet those. `why` and the gate both use
 * it, each with its own reader, and each for one question: ask for nodes, then call `complete`.
 */
export class Tracer {
  private readonly lastHop: LastHop;
  private readonly needs: NeedNodes;
  private readonly workloads = new Map<string, Node>();
  private readonly needNodes: Node[] = [];
  private readonly runners = new Map<Node, Runners[]>();
  /** For each need, the held workloads whose own mounts would meet it. */
  private readonly mounters = new Map<Node, Node[]>();
  private readonly standings = new Map<Node, Standing>();
  /** Nodes are filled in after they are made, so a cycle ends by meeting a node that exists. */
  private readonly unfilled: (() => Promise<void>)[] = [];

  constructor(
    private readonly reader: TraceReader,
    private readonly options: TraceOptions = {},
  ) {
    this.lastHop = new LastHop(reader);
    this.needs = new NeedNodes(reader, (node, finding) => {
      this.needNodes.push(node);
      this.unfilled.push(() => this.fillNeed(node, finding));
    });
  }

  workload(namespace: string, workload: Workload): Node {
    return cached(this.workloads, `${namespace}/${workload.uid}`, () => {
      const about = { title: titleOf(workload), namespace, subject: subjectOf(workload, workload.name, namespace) };
      const node: Node = { type: "workload", ...about, state: "not held", reason: "", notes: [], causes: [], workload };
      this.unfilled.push(() => this.fillWorkload(node, namespace, workload));
      return node;
    });
  }

  need(home: string, finding: Finding): Node {
    return this.needs.of(home, finding);
  }

  async complete(): Promise<void> {
    while (this.unfilled.length > 0) {
      const running: Promise<unknown>[] = [];
      const errors: unknown[] = [];
      await eachInSlices(this.unfilled.splice(0), (fill) => running.push(fill().catch((error) => errors.push(error))));
      await Promise.all(running);
      if (errors.length > 0) throw errors[0];
    }
    await Promise.all(this.needNodes.map((need) => this.blameOldPods(need)));
    await this.markCycles();
    for (const need of this.needNodes) this.dropRepeats(need);
  }

  /** For the whole graph: the cycles that would form if every workload had to start again. */
  cyclesOnRestart(): ReturnType<typeof findCycles> {
    const needsOf = (workload: Node): Edge[] => {
      const blocking = this.standings.get(workload)?.declared?.filter(({ requirement }) => requirement.mode !== "warn");
      return this.needs.edges(workload.namespace ?? "", blocking ?? [], "met");
    };
    const runnersOf = (need: Node): Node[][] => (this.runners.get(need) ?? []).map(({ workloads }) => workloads);
    return findCycles(this.workloads.values(), { needsOf, runnersOf }, this.options.tenantsOnly);
  }

  private async fillWorkload(node: Node, namespace: string, workload: Workload): Promise<void> {
    const standing = await this.reader.standing(namespace, workload);
    const { stuck, results, declared } = standing;
    this.standings.set(node, standing);
    if (stuck) Object.assign(node, stuck);
    else await this.lastHop.ofWorkload(node, namespace, workload);
    this.link(node, namespace, results);
    for (const need of stuck ? await this.lastHop.needsOnOwnMounts(node, namespace, workload) : []) {
      link(need, node);
      addTo(this.mounters, need, node);
    }
    if (!declared) return;
    const known = new Set(node.causes.map(({ to }) => idOf(to)));
    node.others = this.needs.edges(namespace, declared, "met").filter(({ to }) => !known.has(idOf(to)));
  }

  private link(node: Node, namespace: string, results: readonly BindingResult[]): void {
    node.causes.unshift(...this.needs.edges(namespace, results, "malformed"));
    node.notes.unshift(...new Set(notesOf(results.filter(isBlocked))));
  }

  private async fillNeed(node: Node, { state, providers = [] }: Finding): Promise<void> {
    // A need that cannot be checked is the cause itself, whatever state its providers are in.
    const broken = state !== "ready" && state !== "unknown";
    if (broken || this.options.whole) for (const provider of providers) await this.follow(node, provider, broken);
    if (broken) await this.lastHop.ofNeed(node, providers);
  }

  /** Goes on to a provider's workloads. They are causes only of a need that is `broken`. */
  private async follow(node: Node, provider: Provider, broken: boolean): Promise<void> {
    const { namespace, kind, selector } = provider;
    const index = await this.reader.workloads(namespace);
    const pods = kind === "Pod" && this.reader.diagnoses(namespace) ? await this.lastHop.podsFor(provider) : [];
    const providing = [...index.providing(provider), ...pods.map(({ workload }) => workload)];
    const shown = providing.map((workload) => (kind === "Pod" ? index.top(workload) : workload));
    const workloads = [...new Set(shown.map((workload) => this.workload(namespace, workload)))];
    const edges = broken ? node.causes : (node.others ??= []);
    for (const to of workloads) if (!edges.some((edge) => edge.to === to)) edges.push({ to });

    const need = node.need?.kind === "object" ? node.need : undefined;
    // A workload exists as soon as it is applied, so `--for create` does not wait for its pods.
    if (kind !== "Pod" && need?.tests.length && need.tests.every((test) => test.kind === "create")) return;
    if (kind === "Pod") addTo(this.runners, node, { workloads, pods: provider });
    else
      for (const some of need?.min ? [workloads] : workloads.map((each) => [each]))
        addTo(this.runners, node, { workloads: some });
    const isComplete = !index.partial && this.reader.diagnoses(namespace);
    if (workloads.length === 0 && kind === "Pod" && selector && node.state === "waiting" && isComplete)
      node.notes.push(`no workload makes pods with the labels ${formatSelector(selector)}`);
  }

  /** While a new release waits, the old pods are the ones that should serve. If they do not, they are a cause too. */
  private async blameOldPods(need: Node): Promise<void> {
    for (const { workloads, pods: provider } of need.causes.length > 0 ? (this.runners.get(need) ?? []) : []) {
      if (!provider || !this.reader.diagnoses(provider.namespace) || !workloads.some(isStuck)) continue;
      const { namespace } = provider;
      const index = await this.reader.workloads(namespace);
      const old = (await this.lastHop.podsFor(provider)).filter(
        (pod) => !index.isHeld(pod) && isStuck(this.workload(namespace, index.top(pod.workload))),
      );
      await this.lastHop.ofPods(need, namespace, old);
    }
  }

  private async markCycles(): Promise<void> {
    const stuck = [...this.workloads.values()].filter(isStuck);
    const lists = new Map<Node, Node[][]>();
    const starting = new Set<Runners>();
    const runnersOf = (need: Node): Node[][] => {
      const own = need.causes.length > 0 ? (this.runners.get(need) ?? []).filter((each) => !starting.has(each)) : [];
      // Where pods would do, `isStarting` speaks for the workloads that are not stuck: one scaled to zero is no help.
      const waitedFor = own.map(({ workloads, pods }) => (pods ? workloads.filter(isStuck) : workloads));
      return [...waitedFor, this.mounters.get(need) ?? []];
    };
    const waits: Waits = {
      needsOf: (workload) => (isStuck(workload) ? workload.causes : []),
      runnersOf: (need) => cached(lists, need, () => runnersOf(need)),
    };
    // Listing pods is dear, so only the needs of what looks like a cycle are checked for a pod that is free to start.
    const suspects = [...findCycles(stuck, waits).keys()].flatMap(({ causes }) => causes);
    for (const runners of new Set(suspects.flatMap(({ to }) => this.runners.get(to) ?? [])))
      if (runners.pods && (await this.isStarting(runners.pods))) starting.add(runners);
    lists.clear();
    for (const [member, cycle] of findCycles(stuck, waits, this.options.tenantsOnly)) member.cycle = cycle;

    for (const [node, { reported }] of this.standings) {
      const isHidden = reported?.leavesNamespace || node.causes.some(({ to }) => to.fromGate);
      if (reported && isHidden) node.cycle ??= reportedCycle(node.namespace ?? "", reported.cycle);
    }
  }

  /** Whether a pod that the provider selects is free to become ready, or a controller is free to make one. */
  private async isStarting(provider: Provider): Promise<boolean> {
    const index = await this.reader.workloads(provider.namespace);
    const isFree = (maker: Workload): boolean => !isStuck(this.workload(provider.namespace, index.top(maker)));
    if (index.providing(provider).some((maker) => maker.lacksPods && isFree(maker))) return true;
    return (await this.lastHop.podsFor(provider)).some((pod) => !pod.pod?.finished && !index.isHeld(pod));
  }

  /** Takes out of a need's causes the providers that are in order, and the one that is the need's own object. */
  private dropRepeats(node: Node): void {
    const isQuiet = ({ to }: Edge): boolean => {
      if (isStuck(to) || to.type !== "workload") return false;
      // A need that still waits is waiting for another run, as with `--same-image`, and not for this failed Job.
      const isFailedJob = to.workload?.kind === "Job" && to.state === "failed";
      if (isFailedJob && node.state !== "failed" && !(node.need?.kind === "object" && node.need.min)) return true;
      return to.causes.length === 0 && (to.state === "not held" || to.state === "ready" || to.subject === node.subject);
    };
    const quiet = node.causes.filter(isQuiet);
    node.causes = node.causes.filter((edge) => !isQuiet(edge));
    if (this.options.whole) node.others = [...(node.others ?? []), ...quiet];
    const same = quiet.find(({ to }) => to.subject === node.subject && to.state === node.state && to.commands)?.to;
    if (same)
      Object.assign(node, { reason: same.reason, commands: same.commands, notes: [...node.notes, ...same.notes] });
  }
}
