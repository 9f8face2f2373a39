import type { Policies } from "../core/binding/bindings.ts";
import { isBlocked } from "../core/binding/decide.ts";
import type { Planned } from "../core/binding/dependent.ts";
import {
  appliedDependent,
  type BornOf,
  heldDependent,
  missingPods,
  podAfterKeptRollout,
} from "../core/binding/dependents.ts";
import { needsAsked } from "../core/binding/started-under.ts";
import { isPolicy, stopsFirst } from "../core/declarations/requirement.ts";
import type { HeldPod, PodGroup, PodGroupKey } from "../core/held/held-pod.ts";
import { decideRelease, type ReleaseDecision } from "../core/held/release-decision.ts";
import { isAhead } from "../core/status/needs-status.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { isSuperseded } from "../core/workloads/rollout.ts";
import { type Lineage, reportedAs, topOf, type Workload, type WorkloadRef } from "../core/workloads/workload.ts";
import type { Check } from "../engine/evaluation/checks.ts";
import type { Evidence } from "../revisions/transitions.ts";
import { evaluateDependent, type Evaluation, type Informers, presentPodOf, refOf } from "../verdicts/evaluation.ts";

// Reconcilers keep nothing of this between runs: each works it out again from the caches.

/** Alike held pods. */
export interface Hold extends Evaluation {
  pods: HeldPod[];
}

/** A topmost workload. */
export interface WorkloadState {
  ref: WorkloadRef;
  top: Workload;
  /** What it declares itself, whether or not a pod waits. */
  declared: Evaluation;
  /** The needs that its present revision started under. */
  startedUnder?: readonly string[];
  holds: Hold[];
  /** What would hold the new pods of its kept rollout, although it does not keep the old ones. */
  afterKept: Evaluation[];
  /** The pods that its controller has yet to make, with only the sources that would refuse them. */
  missing: Evaluation[];
  /** The next pod of its present template, with only the sources for which that revision has not started. */
  unstarted?: Evaluation;
}

function bornIn({ workloads }: Informers, namespace: string): BornOf {
  return (top, revision) => {
    const { name, born } = workloads.madeRevision(namespace, top);
    return name === revision ? born : undefined;
  };
}

export function evaluateGroup(caches: Informers, group: PodGroup, lineage?: Lineage, policies?: Policies): Evaluation {
  const { namespace, self } = group;
  const owners = lineage ?? caches.workloads.lineage(namespace, self);
  const { dependent, owner } = heldDependent(group, owners, bornIn(caches, namespace));
  return evaluateDependent(caches, dependent, refOf(namespace, owner), undefined, policies);
}

/**
 * The start of a revision that runs on pods which its controller did not make. A tenant can supply such a pod, so it
 * counts only at a moment when `next`, the revision's own next pod, would be let through.
 */
export function startIfFree(caches: Informers, next: Planned): [WorkloadRef, string, Evidence] | undefined {
  const owner = refOf(next.namespace, topOf(next.chain));
  const { results } = evaluateDependent(caches, { ...next, born: undefined }, owner);
  // What held the revision may no longer apply to it. It must not stay on record as waiting.
  const matters = results.length > 0 || caches.revisions.revision(owner, next.revision).held;
  if (!next.revision || !matters || results.some(isBlocked)) return undefined;
  return [owner, next.revision, { type: "created", needs: needsAsked(results), unchecked: false }];
}

/** Undefined if no pod of that group waits, or if its rollout was kept for an update that has yet to arrive here. */
export function holdAt(caches: Informers, key: PodGroupKey): Hold | undefined {
  const pods = caches.heldPods.byGroup.get(key);
  const [first] = pods;
  if (!first?.gated) return undefined;
  const { rollout } = first.group;
  if (rollout && isAhead(rollout, caches.workloads.get(first.namespace, first), caches.clock.now())) return undefined;
  return { ...evaluateGroup(caches, first.group), pods };
}

/** When a hold began. A pod of a kept rollout, or of a run that replaced a held one, continues an earlier hold. */
export function heldSince({ statuses }: Informers, { owner, dependent: { chain } }: Evaluation, pod: HeldPod): number {
  const { keptRollout, heldRuns } = statuses.of(owner)?.status ?? {};
  const top = topOf(chain);
  const earlier = top.replacesRuns ? heldRuns : keptRollout?.template === top.digest ? keptRollout : undefined;
  return earlier && !isSuperseded(chain) ? Math.min(pod.created, Date.parse(earlier.since)) : pod.created;
}

export function decideHold(caches: Informers, hold: Evaluation, pod: HeldPod): ReleaseDecision {
  return decideRelease(hold.results, heldSince(caches, hold, pod), caches.clock.now());
}

/** The groups of held pods that a workload owns, itself or through its ReplicaSets or Jobs. */
export function groupsUnder({ workloads, heldPods }: Informers, workload: WorkloadRef): Set<PodGroupKey> {
  const keys = new Set<PodGroupKey>();
  if (heldPods.size === 0) return keys;
  if (isOperator(workload)) return new Set(heldPods.byOperator.get(workloadKey(workload)).map(({ key }) => key));
  for (const { uid } of [workload, ...workloads.childrenOf(workload.namespace, workload)])
    for (const pod of heldPods.byOwner.get(uid)) if (pod.namespace === workload.namespace) keys.add(pod.key);
  return keys;
}

export function holdsUnder(caches: Informers, workload: WorkloadRef): Hold[] {
  return [...groupsUnder(caches, workload)].flatMap((group) => holdAt(caches, group) ?? []);
}

/** `namespace/Kind/name` */
export type WorkloadKey = string;

export function workloadKey({ namespace, kind, name }: Omit<WorkloadRef, "uid">): WorkloadKey {
  return `${namespace}/${kind}/${name}`;
}

export function parseWorkloadKey(key: WorkloadKey): Omit<WorkloadRef, "uid"> {
  const [namespace = "", kind = "", name = ""] = key.split("/");
  return { namespace, kind, name };
}

/** The workload of that name, if it has no owner. A bare pod, or an operator's resource, counts only while a pod is held. */
export function topAt({ workloads, heldPods }: Informers, key: WorkloadKey): Workload | undefined {
  const { namespace, kind, name } = parseWorkloadKey(key);
  if (isOperator({ kind })) {
    // The pods of a resource that was deleted and made again may overlap.
    const held = heldPods.byOperator.get(key).filter(({ gated }) => gated);
    const [newest] = held.sort((a, b) => b.created - a.created || a.name.localeCompare(b.name));
    return newest && reportedAs(newest.group.self);
  }
  const pod = kind === "Pod" ? heldPods.pod(name, namespace) : undefined;
  const found = pod?.gated ? pod.group.self : workloads.get(namespace, { kind, name });
  return (found?.owner ?? found?.operator) ? undefined : found;
}

export function stateAt(caches: Informers, key: WorkloadKey): WorkloadState | undefined {
  const top = topAt(caches, key);
  if (!top) return undefined;
  const ref = refOf(parseWorkloadKey(key).namespace, top);
  const { namespace } = ref;
  // A policy's needs count only where they stop a pod, or one outage would rewrite every tenant's status.
  const isOwn = ({ binding }: Check): boolean =>
    top.kind !== "Pod" && !isOperator(top) && !isPolicy(binding.requirement);
  const present = top.kind === "Pod" || isOperator(top) ? undefined : presentPodOf(caches, namespace, top);
  const { started, startedUnder } = caches.revisions.revision(ref, present?.revision);
  const holds = holdsUnder(caches, ref);
  return {
    ref,
    top,
    startedUnder,
    declared: evaluateDependent(caches, appliedDependent(namespace, [top]), ref, isOwn),
    holds,
    afterKept: holds
      .flatMap(({ dependent }) => podAfterKeptRollout(dependent) ?? [])
      .map((pod) => evaluateDependent(caches, pod, ref, ({ binding }) => stopsFirst(binding.requirement))),
    missing: missingUnder(caches, ref, top),
    unstarted:
      present && !started ? evaluateDependent(caches, present, ref, ({ binding }) => !binding.started) : undefined,
  };
}

export function missingPodsOf(caches: Informers, ref: WorkloadRef, top: Workload): Planned[] {
  const children = caches.workloads.childrenOf(ref.namespace, top);
  return missingPods(ref.namespace, top, children, caches.revisions.read(ref), bornIn(caches, ref.namespace));
}

function missingUnder(caches: Informers, ref: WorkloadRef, top: Workload): Evaluation[] {
  return missingPodsOf(caches, ref, top).map((pod) => {
    const mayRefuse = ({ binding }: Check): boolean => binding.action === "refuse" || binding.refusable === true;
    const evaluation = evaluateDependent(caches, pod, ref, mayRefuse);
    const refuses = (_: unknown, index: number): boolean => evaluation.results[index]?.action === "refuse";
    return { ...evaluation, checks: evaluation.checks.filter(refuses), results: evaluation.results.filter(refuses) };
  });
}

export function evaluationsOf({ declared, holds, afterKept, missing }: WorkloadState): Evaluation[] {
  return [declared, ...holds, ...afterKept, ...missing];
}

/**
 * The revision that a held pod's release starts. A pod that has left its owner and carries its own start has none: that
 * would bring back the history of a deleted workload, for the next of its name to inherit.
 */
export function revisionToStart({ dependent: { revision, record, chain }, owner }: Evaluation): string | undefined {
  return record?.started && !chain.some(({ uid }) => uid === owner.uid) ? undefined : revision;
}
