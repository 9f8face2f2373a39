import type { Summary } from "../../engine/evaluation/summary.ts";
import type { HeldPod } from "../../core/held/held-pod.ts";
import { type NeedsStatus, ownerOf } from "../../core/status/needs-status.ts";
import { isOperator, reportedAs } from "../../core/workloads/operators.ts";
import { type Lineage, lineageOf, topOf, type Workload } from "../../core/workloads/workload.ts";
import { addTo } from "../../util/maps.ts";

export interface WorkloadSummary extends Summary {
  workload: Workload;
}

export interface Holding {
  pod: HeldPod;
  lineage: Lineage;
}

/** One namespace, as far as the caller may read it. */
export interface Place {
  namespace: string;
  /** By uid. Pods are not among them. */
  workloads: ReadonlyMap<string, WorkloadSummary>;
  /** ReplicaSets and Jobs, by the uid of their Deployment or CronJob. */
  children: ReadonlyMap<string, readonly Workload[]>;
  /** By their workload's uid. */
  statuses: ReadonlyMap<string, NeedsStatus>;
  /** The held pods, under their own uid and that of each owner. */
  held: ReadonlyMap<string, readonly Holding[]>;
  /** Pods or workloads could not be listed. */
  partial: boolean;
  lineage(workload: Workload): Lineage;
  /** What it is reported under: its topmost owner, which for an operator's pod is the custom resource. */
  top(workload: Workload): Workload;
}

/** Indexes one namespace's lists. A list that the caller may not read is undefined. */
export function placeOf(
  namespace: string,
  pods: readonly HeldPod[] | undefined,
  statuses: readonly NeedsStatus[],
  controllers: readonly (WorkloadSummary[] | undefined)[],
): Place {
  const workloads = new Map(controllers.flatMap((some = []) => some.map((each) => [each.uid, each] as const)));
  const lineage = (workload: Workload): Lineage => lineageOf(workload, ({ uid }) => workloads.get(uid)?.workload);
  // An operator's uid is only a pod's claim, which must not pass for that of a workload.
  const top = (workload: Workload): Workload =>
    workloads.has(workload.operator?.uid ?? "") ? workload : reportedAs(topOf(lineage(workload).chain));
  const children = new Map<string, Workload[]>();
  for (const { workload } of workloads.values()) if (workload.owner) addTo(children, workload.owner.uid, workload);
  const held = new Map<string, Holding[]>();
  for (const pod of pods ?? []) {
    const holding = { pod, lineage: lineage(pod.group.self) };
    for (const link of new Set([...holding.lineage.chain, holding.lineage.lost, top(pod.group.self)]))
      if (link?.uid) addTo(held, link.uid, holding);
  }
  const kept = statuses.filter((status) => !isOperator(ownerOf(status)) || !workloads.has(status.spec.workloadUID));
  const byOwner = new Map(kept.map((status) => [status.spec.workloadUID, status]));
  const partial = [pods, ...controllers].includes(undefined);
  return { namespace, workloads, children, statuses: byOwner, held, partial, lineage, top };
}
