import PQueue from "p-queue";
import { NEEDS } from "../../api/keys.ts";
import { CLAIMS, nameOf, type Resource, sameType } from "../../api/resource.ts";
import type { Engine } from "../../engine/engine.ts";
import { LastHop } from "../../diagnosis/last-hop.ts";
import { withText } from "../../needs/format.ts";
import type { Need, ObjectNeed } from "../../needs/need.ts";
import { formatSelector } from "../../needs/selector.ts";
import type { BindingResult } from "../../core/binding/binding-result.ts";
import type { Dependent } from "../../core/binding/bindings.ts";
import { isBlocked, notesOf } from "../../core/binding/decide.ts";
import { missingPods } from "../../core/binding/dependents.ts";
import { type Finding, leavesOf, seen } from "../../core/binding/finding.ts";
import { storedMemory } from "../../core/status/needs-status.ts";
import { isOperator } from "../../core/workloads/operators.ts";
import { type Provider, provides } from "../../core/workloads/providers.ts";
import { titleOf, topOf, type Workload } from "../../core/workloads/workload.ts";
import { cached, memoized } from "../../util/maps.ts";
import type { Holding, Place, WorkloadSummary } from "../cluster/place.ts";
import type { Snapshot } from "../cluster/snapshot.ts";
import { type Edge, edgesOf, idOf, isStuck, markCycles, type Node, reach } from "./graph.ts";
import { Inspector } from "./inspector.ts";
import { heldDetails, unreadyPods, verdictOfPods } from "./leaves.ts";
import { noteLostJob, outdatedPodNotes } from "./remedies.ts";

/** A need without its namespace, and that with its type's full name. Many workloads share one parsed need. */
const spellingsOf = memoized((need: ObjectNeed) =>
  memoized((type: Resource): { bare?: ObjectNeed; identity?: string } => {
    const bare = withText({ ...need, namespace: undefined });
    return { bare, identity: withText({ ...bare, type: nameOf(type) }).text };
  }),
);

/** Builds the graph from workloads, through their unmet needs, to whatever would meet those. Use one for one question. */
export class Tracer {
  private readonly inspector: Inspector;
  private readonly lastHop: LastHop;
  private readonly nodes = new Map<string, Node>();
  /** For each need, lists of workloads: one out of each list must start for it to be met. */
  private readonly runners = new Map<Node, Node[][]>();
  /** Nodes are filled in after they are made, so a cycle ends by meeting a node that exists. */
  private readonly unfilled: (() => Promise<void>)[] = [];

  constructor(
    private readonly engine: Engine,
    private readonly snapshot: Snapshot,
    /** `whole` also follows what is in order, into each node's `others`. */
    private readonly options: { whole?: boolean } = {},
  ) {
    this.inspector = new Inspector(engine, snapshot, options.whole);
    this.lastHop = new LastHop(snapshot.client, { everywhere: snapshot.everywhere });
  }

  ofWorkload(namespace: string, workload: Workload): Promise<Node[]> {
    return this.complete([this.workload(namespace, workload, true)]);
  }

  async ofNeed(namespace: string, need: Need): Promise<Node[]> {
    const { statuses } = await this.snapshot.place(namespace);
    const reports = [...statuses.values()].flatMap(({ status }) => status?.needs ?? []);
    const finding = await this.inspector.find(need, { namespace, trust: "caller" }, reports);
    return this.complete(leavesOf([finding]).map((leaf) => this.need(namespace, leaf)));
  }

  /** Every workload whose pods are held or refused, in one namespace or in all. */
  async ofAll(namespace?: string): Promise<Node[]> {
    const tops = await this.snapshot.candidates(namespace);
    const roots = await this.complete(tops.map((top) => this.workload(top.namespace, top.workload)));
    return roots.filter(isStuck);
  }

  /** Every workload in one namespace or in all, or else just the one given, each in its own state. */
  async ofEverything(namespace?: string, only?: Workload): Promise<Node[]> {
    const tops = only && namespace ? [{ namespace, workload: only }] : await this.snapshot.everything(namespace);
    return this.complete(tops.map((top) => this.workload(top.namespace, top.workload)));
  }

  private async complete(roots: Node[]): Promise<Node[]> {
    while (this.unfilled.length > 0) {
      const fills = this.unfilled.splice(0);
      // The queue spares the API server, and a cache does so already.
      if (this.snapshot.client.cache) await Promise.all(fills.map((fill) => fill()));
      else await new PQueue({ concurrency: 128 }).addAll(fills);
    }
    // A provider that is in order, or that only repeats the need, explains nothing.
    const tells = (need: Node, { to }: Edge): boolean =>
      isStuck(to) ||
      to.causes.length > 0 ||
      (to.state !== "not held" && to.state !== "ready" && to.title !== need.title);
    markCycles(roots, (need) => this.runners.get(need) ?? []);
    for (const node of [...reach(roots, edgesOf).keys()]) {
      if (node.type !== "need") continue;
      const quiet = node.causes.filter((edge) => !tells(node, edge));
      node.causes = node.causes.filter((edge) => !quiet.includes(edge));
      if (this.options.whole) node.others = [...(node.others ?? []), ...quiet];
    }
    return roots;
  }

  private node(key: string, start: Omit<Node, "notes" | "causes">, fill?: (node: Node) => Promise<void>): Node {
    return cached(this.nodes, key, () => {
      const node: Node = Object.assign(start, { notes: [], causes: [] });
      if (fill) this.unfilled.push(() => fill(node));
      return node;
    });
  }

  private workload(namespace: string, workload: Workload, asked = false): Node {
    const title = titleOf(workload);
    const start = { type: "workload", title, namespace, state: "not held", reason: "", workload } as const;
    return this.node(`${namespace}/${workload.uid}`, start, async (node) => {
      const place = await this.snapshot.place(namespace);
      const held = place.held.get(workload.uid);
      if (held) await this.fillHeld(node, place, workload, held);
      else await this.fillFree(node, place, workload, asked);
      if (!this.options.whole) return;
      const results = await this.inspector.ofNewRevision(namespace, place.lineage(workload).chain);
      const known = new Set(node.causes.map(({ to }) => idOf(to)));
      node.others = this.edges(namespace, results, "met").filter(({ to }) => !known.has(idOf(to)));
    });
  }

  private async fillHeld(node: Node, place: Place, self: Workload, held: readonly Holding[]): Promise<void> {
    const { namespace } = place;
    const [first] = held as [Holding];
    const status = place.statuses.get(place.top(first.pod.group.self).uid)?.status;
    // An owner that the caller may not read is not lost.
    const visible = held.filter(({ lineage }) => !(lineage.lost && place.partial));
    const results = await this.inspector.ofHeld(visible);
    Object.assign(node, heldDetails(held, results, visible.length < held.length));
    // One revision's pods may be held while another's are refused.
    const refusals = (await this.inspector.ofMissing(lackedPods(place, self).refused)).filter(isBlocked);
    this.link(node, namespace, [...results, ...refusals]);
    if (refusals.length > 0) node.notes.push("its controller's new pods are refused");
    node.notes.push(...outdatedPodNotes(namespace, held));
    // The rest of the way may lie where the caller cannot look.
    const hidden = node.causes.some(({ to }) => to.fromGate) || status?.cycleLeavesNamespace;
    if (status?.cycle && hidden) node.cycle = { path: status.cycle, key: `${namespace} ${status.cycle}` };
  }

  private async fillFree(node: Node, place: Place, self: Workload, asked: boolean): Promise<void> {
    const { namespace } = place;
    const pods = (await this.snapshot.podsByOwner(namespace)).get(self.uid) ?? [];
    const summary = self.kind === "Pod" ? pods[0] : place.workloads.get(self.uid);
    if (await this.fillRefused(node, place, self)) return;
    const verdict = summary?.verdict ?? (isOperator(self) ? verdictOfPods(pods) : undefined);
    if (!asked && verdict) Object.assign(node, { state: verdict.state, reason: seen(verdict) });
    // A Job that completed has made up for the pods that failed.
    if (!summary?.complete) await this.fillOwnTrouble(node, place, self, pods);
    if (!asked) return;
    const declared = await this.inspector.ofDeclared(namespace, place.lineage(self).chain);
    this.link(node, namespace, declared);
    const needs = declared.some(isBlocked) ? "a need is unmet" : "its needs are met";
    node.reason = declared.length > 0 ? needs : "it declares no needs";
    if (summary && summary.verdict.state !== "ready") node.notes.push(seen(summary.verdict));
  }

  /** What keeps a workload unready when no need does. */
  private async fillOwnTrouble(node: Node, place: Place, self: Workload, pods: WorkloadSummary[]): Promise<void> {
    const { namespace, workloads, children } = place;
    if (self.kind === "Pod") {
      if (pods[0] && pods[0].verdict.state !== "ready") await this.lastHop.ofPod(node, namespace, self.name);
      return;
    }
    for (const { node: to, name } of unreadyPods(pods, self)) {
      node.causes.push({ to });
      await this.lastHop.ofPod(to, namespace, name);
    }
    const family = [workloads.get(self.uid)?.workload ?? [], children.get(self.uid) ?? []].flat();
    await this.lastHop.ofMissingPods(node, namespace, family);
  }

  /** Says whether its controller lacks pods because they are refused, or were. */
  private async fillRefused(node: Node, place: Place, self: Workload): Promise<boolean> {
    const { namespace } = place;
    const { missing, refused } = lackedPods(place, self);
    const results = await this.inspector.ofMissing(missing);
    const maker = refused[0]?.chain[1];
    if (results.some(isBlocked)) {
      Object.assign(node, { state: "refused", reason: "its new pods are refused" });
      this.link(node, namespace, results);
    } else if (maker) {
      Object.assign(node, {
        state: "refused",
        reason: "its needs are met now, and its controller is backing off after a refusal",
      });
      node.notes.push(
        `to make it try now: kubectl annotate ${titleOf(maker)} -n ${namespace} --overwrite retry=$(date +%s)`,
      );
    }
    return isStuck(node);
  }

  private link(node: Node, namespace: string, results: readonly BindingResult[]): void {
    const edges = this.edges(namespace, results, "malformed");
    for (const { to } of edges) noteLostJob(to, node.workload);
    node.causes.unshift(...edges);
    node.notes.push(...new Set(notesOf(results.filter(isBlocked))));
  }

  /** An edge to each need that is unmet, and to those that `also` names. Of several sources, the first is shown. */
  private edges(namespace: string, results: readonly BindingResult[], also: "met" | "malformed"): Edge[] {
    const edges = new Map<Node, Edge>();
    for (const { requirement, findings, unmet } of results) {
      const { kind, text: source } = requirement.source;
      const add = (to: Node, via?: string): Edge => cached(edges, to, () => ({ to, source, via }));
      const about = kind === "policy" ? { title: source } : { title: NEEDS, namespace };
      for (const reason of also === "malformed" ? requirement.errors : [])
        add(this.node(JSON.stringify([about, reason]), { type: "need", ...about, state: "unknown", reason }));
      // A policy does not ask a workload for what it provides itself.
      const isShown = (leaf: Finding): boolean => unmet.includes(leaf) || (also === "met" && leaf.state === "ready");
      for (const finding of findings)
        for (const leaf of leavesOf([finding]).filter(isShown))
          add(this.need(namespace, leaf), leaf === finding ? undefined : finding.need.text);
    }
    return [...edges.values()];
  }

  /** One node for one object, however its type is spelt and from wherever it is needed. */
  private need(home: string, finding: Finding): Node {
    const { need, state, fromGate, providers = [] } = finding;
    const type = need.kind === "object" ? this.engine.types.discovery.served?.resolve(need.type).resource : undefined;
    const namespace = need.kind === "object" && type?.namespaced ? (need.namespace ?? home) : undefined;
    const { bare, identity = need.text } = need.kind === "object" && type ? spellingsOf(need)(type) : {};
    const start = {
      type: "need",
      title: (bare ?? need).text,
      namespace,
      state,
      reason: seen(finding),
      fromGate,
      need,
      resource: type,
    } as const;
    return this.node(JSON.stringify([identity, namespace, state, start.reason]), start, async (node) => {
      const pending = state === "waiting" || state === "missing";
      if (pending || this.options.whole) for (const provider of providers) await this.follow(node, provider, pending);
      if (pending && type && sameType(type, CLAIMS) && namespace && bare?.name)
        await this.lastHop.ofClaim(node, namespace, bare.name);
    });
  }

  /** Goes on to a provider's workloads. They are causes only of a need that is `pending`. */
  private async follow(node: Node, provider: Provider, pending: boolean): Promise<void> {
    const { namespace, kind, selector } = provider;
    const place = await this.snapshot.place(namespace);
    const pods = kind === "Pod" ? await this.snapshot.pods(namespace) : [];
    const providing = [...place.workloads.values(), ...(pods ?? [])].filter(({ workload }) =>
      provides(provider, namespace, [workload]),
    );
    const shown = providing.map(({ workload }) => (kind === "Pod" ? place.top(workload) : workload));
    const byUid = new Map(shown.map((workload) => [workload.uid, workload]));
    const runners = [...byUid.values()].map((workload) => this.workload(namespace, workload));
    (pending ? node.causes : (node.others ??= [])).push(...runners.map((to) => ({ to })));
    if (!pending) return;
    // A workload with held pods may also have one that is free, and starting.
    if (!providing.some(({ uid, pod }) => pod && !pod.finished && !place.held.has(uid)))
      cached(this.runners, node, () => []).push(...(kind === "Pod" ? [runners] : runners.map((runner) => [runner])));
    if (runners.length === 0 && kind === "Pod" && selector && node.state === "waiting" && !place.partial)
      node.notes.push(`no workload makes pods with the labels ${formatSelector(selector)}`);
  }
}

/** The next pod of each of a workload's revisions that lacks pods, and those of them that the gate has refused. */
function lackedPods(place: Place, self: Workload): { missing: Dependent[]; refused: Dependent[] } {
  const top = topOf(place.lineage(place.workloads.get(self.uid)?.workload ?? self).chain);
  const memory = storedMemory(place.statuses.get(top.uid)?.status);
  const missing = missingPods(place.namespace, top, place.children.get(top.uid) ?? [], memory).filter(({ chain }) =>
    chain.some(({ uid }) => uid === self.uid),
  );
  return { missing, refused: missing.filter(({ revision = "" }) => memory.get("refused", revision)) };
}
