import { cachedResult, type Check, checksOf } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import { bindings, type Dependent, type Policies, termsOf } from "../core/binding/bindings.ts";
import { isBlocked } from "../core/binding/decide.ts";
import {
  appliedDependent,
  claimedOwner,
  heldDependent,
  missingPods,
  revisionHistory,
} from "../core/binding/dependents.ts";
import type { HeldPod, PodGroup, PodGroupKey } from "../core/held/held-pod.ts";
import { isOperator, reportedAs } from "../core/workloads/operators.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import { type Lineage, type Owner, topOf, type Workload, type WorkloadRef } from "../core/workloads/workload.ts";

// Reconcilers keep nothing of this between runs: each works it out again from the caches.

export type Caches = Pick<Deps, "engine" | "workloads" | "policies" | "heldPods" | "statuses" | "tenancy">;

/** What binds one dependent, and how that stands. */
export interface Evaluation {
  dependent: Dependent;
  /** The workload whose history it shares. */
  owner: WorkloadRef;
  checks: Check[];
  results: BindingResult[];
}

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
  holds: Hold[];
  /** The pods that its controller has yet to make, with only the sources that would refuse them. */
  missing: Evaluation[];
}

export function refOf(namespace: string, { kind, name, uid, type }: Owner): WorkloadRef {
  return { namespace, kind, name, uid, ...(type && { type }) };
}

export function evaluate(
  caches: Caches,
  dependent: Dependent,
  owner: WorkloadRef,
  keep: (check: Check) => boolean = () => true,
  policies: Policies = caches.policies.inForce(owner.namespace),
): Evaluation {
  const { engine, statuses, tenancy } = caches;
  const { namespace, revision } = dependent;
  const history = statuses.history(owner);
  const named = claimedOwner(dependent);
  const bound = bindings(dependent, policies, revisionHistory(history, revision));
  const checks = checksOf(bound, tenancy, history, named && statuses.history(refOf(namespace, named))).filter(keep);
  return { dependent, owner, checks, results: checks.map((check) => cachedResult(engine, check)) };
}

export function evaluateGroup(caches: Caches, group: PodGroup, lineage?: Lineage, policies?: Policies): Evaluation {
  const { dependent, owner } = heldDependent(group, lineage ?? caches.workloads.lineage(group.namespace, group.self));
  return evaluate(caches, dependent, refOf(group.namespace, owner), undefined, policies);
}

/**
 * Starts a revision that runs on pods which its controller did not make, and gives its workload. A tenant can supply
 * such a pod, so it counts only at a moment when `next`, the revision's own next pod, would be let through.
 */
export function startIfFree(caches: Caches, next: Dependent): WorkloadRef | undefined {
  const owner = refOf(next.namespace, topOf(next.chain));
  const { checks, results } = evaluate(caches, { ...next, born: undefined }, owner);
  if (!next.revision || results.length === 0 || results.some(isBlocked)) return undefined;
  caches.statuses.history(owner).start(next.revision, termsOf(checks));
  return owner;
}

/** Notes that a revision which has adopted a held pod was held, unless `next`, its own next pod, counts as started. */
export function stopIfUnstarted(caches: Caches, next: Dependent): void {
  const { owner, results } = evaluate(caches, next, refOf(next.namespace, topOf(next.chain)));
  const waits = results.some(({ binding }) => !binding.started);
  if (next.revision && waits) caches.statuses.history(owner).stop(next.revision);
}

/** Undefined if no pod of that group has the gate. */
export function holdAt(caches: Caches, key: PodGroupKey): Hold | undefined {
  const pods = caches.heldPods.byGroup.get(key);
  return pods[0]?.gated ? { ...evaluateGroup(caches, pods[0].group), pods } : undefined;
}

/** The groups of held pods that a workload owns, itself or through its ReplicaSets or Jobs. */
export function groupsUnder({ workloads, heldPods }: Caches, workload: WorkloadRef): Set<PodGroupKey> {
  const keys = new Set<PodGroupKey>();
  if (heldPods.size === 0) return keys;
  if (isOperator(workload)) return new Set(heldPods.byOperator.get(workloadKey(workload)).map(({ key }) => key));
  for (const { uid } of [workload, ...workloads.childrenOf(workload.namespace, workload)])
    for (const pod of heldPods.byOwner.get(uid)) if (pod.namespace === workload.namespace) keys.add(pod.key);
  return keys;
}

export function holdsUnder(caches: Caches, workload: WorkloadRef): Hold[] {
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
export function topAt({ workloads, heldPods }: Caches, key: WorkloadKey): Workload | undefined {
  const { namespace, kind, name } = parseWorkloadKey(key);
  if (isOperator({ kind })) {
    // The pods of a resource that was deleted and made again may overlap.
    const held = heldPods.byOperator.get(key).filter(({ gated }) => gated);
    const [newest] = held.sort((a, b) => b.created - a.created || a.name.localeCompare(b.name));
    return newest && reportedAs(newest.group.self);
  }
  const pod = kind === "Pod" ? heldPods.pods.get(name, namespace) : undefined;
  const found = pod?.gated ? pod.group.self : workloads.get(namespace, { kind, name });
  return (found?.owner ?? found?.operator) ? undefined : found;
}

export function stateAt(caches: Caches, key: WorkloadKey): WorkloadState | undefined {
  const top = topAt(caches, key);
  if (!top) return undefined;
  const ref = refOf(parseWorkloadKey(key).namespace, top);
  const { namespace } = ref;
  const children = caches.workloads.childrenOf(namespace, top);
  // A policy's needs count only where they stop a pod, or one outage would rewrite every tenant's status.
  const isOwn = ({ binding }: Check): boolean =>
    top.kind !== "Pod" && !isOperator(top) && !isPolicy(binding.requirement);
  return {
    ref,
    top,
    declared: evaluate(caches, appliedDependent(namespace, [top]), ref, isOwn),
    holds: holdsUnder(caches, ref),
    missing: missingPods(namespace, top, children, caches.statuses.history(ref)).map((pod) =>
      evaluate(caches, pod, ref, ({ binding }) => binding.action === "refuse"),
    ),
  };
}

export function evaluationsOf({ declared, holds, missing }: WorkloadState): Evaluation[] {
  return [declared, ...holds, ...missing];
}
