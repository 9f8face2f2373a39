import type { BindingResult } from "../core/binding/binding-result.ts";
import { bindings, type Policies } from "../core/binding/bindings.ts";
import type { Dependent, Planned } from "../core/binding/dependent.ts";
import { claimedOwner, presentPod } from "../core/binding/dependents.ts";
import type { Owner, Workload, WorkloadRef } from "../core/workloads/workload.ts";
import { cachedResult, type Check, checksOf } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";

/** All that an evaluation reads. */
export type Informers = Pick<
  Deps,
  "engine" | "workloads" | "policies" | "heldPods" | "statuses" | "revisions" | "tenancy" | "clock"
>;

/** What binds one dependent, and how that stands. */
export interface Evaluation {
  dependent: Dependent;
  /** The workload whose history it shares. */
  owner: WorkloadRef;
  checks: Check[];
  results: BindingResult[];
}

export function refOf(namespace: string, { kind, name, uid, type }: Owner): WorkloadRef {
  return { namespace, kind, name, uid, ...(type && { type }) };
}

/** From the caches. `keep` leaves out the checks that the caller has no use for, so that no cache is started for them. */
export function evaluateDependent(
  caches: Informers,
  dependent: Dependent,
  owner: WorkloadRef,
  keep: (check: Check) => boolean = () => true,
  policies: Policies = caches.policies.inForce(owner.namespace),
): Evaluation {
  const { engine, revisions, tenancy } = caches;
  const memory = revisions.read(owner);
  const named = claimedOwner(dependent);
  const claimed = named && revisions.read(refOf(dependent.namespace, named));
  const checks = checksOf(bindings(dependent, policies, memory), tenancy, memory, claimed).filter(keep);
  return { dependent, owner, checks, results: checks.map((check) => cachedResult(engine, check)) };
}

/** The next pod of a topmost workload's present template. */
export function presentPodOf({ workloads }: Pick<Informers, "workloads">, namespace: string, top: Workload): Planned {
  return presentPod(namespace, top, workloads.presentRevision(namespace, top));
}
