// Calls the gate's pure functions as its webhook and controllers do, with maps in place of caches and NeedsStatus.
import { GATE, HELD, RECORD } from "../../../src/api/keys.ts";
import type { Need } from "../../../src/needs/need.ts";
import { type BindingResult, resultOf } from "../../../src/core/binding/binding-result.ts";
import { type Binding, bindings, type Policies, recordOf } from "../../../src/core/binding/bindings.ts";
import type { Dependent } from "../../../src/core/binding/dependent.ts";
import { needsAsked, needsReleasedUnder } from "../../../src/core/binding/started-under.ts";
import type { Revision } from "../../../src/core/status/revision.ts";
import { type Evidence, next as transition } from "../../../src/revisions/transitions.ts";
import { decide, isBlocked } from "../../../src/core/binding/decide.ts";
import {
  adoptersNextPod,
  heldDependent,
  newPod,
  nextPod,
  recordInPlaceOf,
} from "../../../src/core/binding/dependents.ts";
import type { Finding } from "../../../src/core/binding/finding.ts";
import { heldJobOf, heldPodOf } from "../../../src/core/held/held-pod.ts";
import {
  annotationsOf,
  currentRecord,
  jobRecord,
  type Marks,
  parseRecord,
} from "../../../src/core/held/hold-record.ts";
import { heldBy, isGated } from "../../../src/core/workloads/pod.ts";
import { decideRelease } from "../../../src/core/held/release-decision.ts";
import { isPolicy } from "../../../src/core/declarations/requirement.ts";
import {
  asItWasMade,
  observedWorkload,
  partsOf,
  revisionOf,
  revisionUnder,
} from "../../../src/core/workloads/rollout.ts";
import { maySuspend } from "../../../src/core/workloads/suspension.ts";
import { type Lineage, type Workload, workloadOf } from "../../../src/core/workloads/workload.ts";
import type { Json } from "../../sandbox/api.ts";
import type { Kubernetes } from "./kubernetes.ts";

export const NAMESPACE = "model";

export interface Deps {
  kubernetes: Kubernetes;
  policies: Policies;
  find(need: Need, binding: Binding): Finding;
}

/** Takes a pod, or a Job to suspend. Without marks, it is free. */
export function mark(pod: Json, marks?: Marks): void {
  const present = (map: object) => Object.fromEntries(Object.entries(map).filter(([, value]) => value !== undefined));
  const stop = pod.kind === "Job" ? { suspend: Boolean(marks) } : { schedulingGates: marks && [{ name: GATE }] };
  pod.spec = { ...pod.spec, ...stop };
  pod.metadata.labels = present({ ...pod.metadata.labels, [HELD]: marks && "true" });
  pod.metadata.annotations = present({ ...pod.metadata.annotations, ...annotationsOf(marks) });
}

export class Gate {
  /** By revision. An heir takes over its namesake's, in `inherit`. */
  private readonly histories = new Map<string, Revision>();

  constructor(private readonly deps: Deps) {}

  /** Gives the message if it refuses or delays the request. It marks a pod that it holds. */
  review(
    object: Json,
    request: { madeBy: "user" | "operator" | "controller"; update?: boolean; sameTemplate?: boolean },
  ) {
    const { madeBy, update = false, sameTemplate } = request;
    const { kind } = object;
    const self = workloadOf(object);
    const situation = {
      title: kind,
      kind,
      extraKind: false,
      update,
      dryRun: false,
      madeBy,
      gateable: kind === "Pod" && !update,
    };
    const revision = madeBy === "controller" ? revisionOf(self) : undefined;
    const lineage: Lineage = kind === "Pod" ? this.lineageOf(object, self) : { chain: [self] };
    const record = situation.gateable && isGated(object) ? this.carriedRecord(object) : undefined;
    const dependent = {
      stage: "review",
      ...lineage,
      namespace: NAMESPACE,
      situation,
      revision,
      record,
      born: this.birthOf(lineage, revision),
    };
    const policies = sameTemplate ? { ...this.deps.policies, all: [] } : this.deps.policies;
    const results = this.evaluate(dependent, policies);
    const { outcome, message, heldBy } = decide(results, situation);
    const holding = results.filter(isBlocked).map(({ binding }) => binding);
    if (outcome !== "admit") {
      if (holding.some(({ started }) => !started)) this.record(revision, { type: "held" });
      return message;
    }
    if (kind === "Job" && !update && maySuspend(object)) this.suspend(object);
    if (situation.gateable)
      mark(
        object,
        heldBy.length > 0 ? { heldBy, revision, record: recordOf(dependent, policies, holding) } : undefined,
      );
  }

  /** The watch shows a new pod. */
  created(pod: Json): void {
    const self = workloadOf(pod);
    const revision = revisionOf(self);
    if (!revision || isGated(pod)) return;
    const lineage = this.lineageOf(pod, self);
    const dependent = { ...newPod(NAMESPACE, lineage.chain, revision), born: this.birthOf(lineage, revision) };
    const results = this.evaluate({ ...dependent, chain: asItWasMade(lineage.chain) });
    if (results.length > 0 || this.histories.get(revision)?.held || self.marked)
      this.record(revision, { type: "created", needs: needsAsked(results), unchecked: false });
  }

  /** Frees the pod or suspended Job, or brings its marks up to date. Says whether it freed it. */
  reconcile(pod: Json, { byHand = false } = {}): boolean {
    const { group, created } = (pod.kind === "Job" ? heldJobOf : heldPodOf)(pod)!;
    const { dependent } = heldDependent(group, this.lineageOf(pod, group.self));
    const results = this.evaluate(dependent);
    const { release, heldBy } = decideRelease(results, created, this.deps.kubernetes.now);
    const next = adoptersNextPod(dependent);
    if (release || byHand) {
      const ofNext = next && !byHand ? this.evaluate({ ...next, born: undefined }) : [];
      if (ofNext.length > 0 && !ofNext.some(isBlocked)) this.start(next?.revision, ofNext);
      this.start(dependent.revision, results);
      mark(pod);
      return true;
    }
    if (next && this.evaluate(next).some(({ binding }) => !binding.started))
      this.record(next.revision, { type: "held" });
    if (group.record?.started) this.start(dependent.revision, []);
    else this.record(dependent.revision, { type: "held" });
    const current = currentRecord(dependent, dependent.record!);
    const record = pod.kind === "Job" ? jobRecord(current) : current;
    mark(pod, { heldBy: heldBy.map(({ text }) => text), revision: group.revision, record });
    return false;
  }

  /** A marked revision that runs, though the gate had no say in its start, keeps the needs that it has now. */
  noteRunning(maker: Json): void {
    const [self, top] = this.deps.kubernetes.snapshot.chainOf(maker).map(observedWorkload) as [Workload, Workload?];
    const revision = top ? self.uid : `${self.uid}.${self.template}`;
    if (!self.running || !self.marked) return;
    const pod = nextPod(NAMESPACE, top && self.template === top.template ? [self, top] : [self], self.uid);
    const own = this.evaluate({ ...pod, revision: "" }).filter(({ requirement }) => !isPolicy(requirement));
    if (own.length > 0) this.record(revision, { type: "running", needs: needsAsked(own) });
  }

  /** A StatefulSet or DaemonSet has adopted what the one with the uid `former` orphaned. */
  inherit(former: string, heir: string): void {
    for (const [revision, history] of [...this.histories])
      if (partsOf(revision).uid === former) this.histories.set(revisionUnder(heir, revision), { ...history });
  }

  private suspend(job: Json): void {
    const { chain } = this.lineageOf(job, workloadOf(job));
    const next = nextPod(NAMESPACE, chain);
    const holding = this.evaluate(next).filter((result) => result.binding.action === "hold" && isBlocked(result));
    const heldBy = holding.map(({ requirement }) => requirement.source.text);
    if (heldBy.length > 0) mark(job, { heldBy, record: jobRecord(recordOf(next, this.deps.policies, [])) });
  }

  private start(revision: string | undefined, results: BindingResult[]): void {
    this.record(revision, { type: "released", needs: needsReleasedUnder(results) });
  }

  private evaluate(dependent: Dependent, policies = this.deps.policies): BindingResult[] {
    const memory = { get: (field, name) => this.histories.get(name)?.[field], keys: () => [] };
    return bindings(dependent, policies, memory).map((binding) =>
      resultOf(
        binding,
        binding.needs.map((need) => this.deps.find(need, binding)),
      ),
    );
  }

  private record(revision: string | undefined, evidence: Evidence): void {
    const now = new Date(this.deps.kubernetes.now).toISOString();
    if (revision) this.histories.set(revision, transition(this.histories.get(revision) ?? {}, evidence, now));
  }

  private lineageOf(pod: Json, self: Workload): Lineage {
    const chain = this.deps.kubernetes.snapshot.chainOf(pod);
    // A suspended Job is the owner of the pod that it stands for.
    return { chain: [self, ...chain.slice(self.kind === pod.kind ? 1 : 0).map(observedWorkload)] };
  }

  private birthOf({ chain: [, owner] }: Lineage, revision = ""): number | undefined {
    const { hash } = partsOf(revision);
    return hash ? this.deps.kubernetes.births.get(`${owner?.kind} ${hash}`) : owner?.created;
  }

  private carriedRecord(pod: Json) {
    const own = parseRecord(pod.metadata.annotations[RECORD]);
    const { selectedBy = [], ...rest } = recordInPlaceOf(workloadOf(pod), heldBy(pod));
    return { ...rest, ...own, selectedBy: [...selectedBy, ...(own?.selectedBy ?? [])] };
  }
}
