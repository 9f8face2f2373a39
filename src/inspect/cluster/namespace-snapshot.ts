import { WorkloadIndex, type WorkloadSummary } from "../../diagnosis/workload-index.ts";
import type { HeldPod } from "../../core/held/held-pod.ts";
import { type NeedsStatus, ownerOf } from "../../core/status/needs-status.ts";
import { isOperator } from "../../core/workloads/operators.ts";
import type { Lineage, Workload } from "../../core/workloads/workload.ts";
import { addTo } from "../../util/maps.ts";

export interface Holding {
  pod: HeldPod;
  lineage: Lineage;
}

/** One namespace, as far as the caller may read it. */
export class NamespaceSnapshot extends WorkloadIndex {
  /** By their workload's uid. */
  readonly statuses: ReadonlyMap<string, NeedsStatus>;
  /** The held pods, under their own uid and that of each owner. */
  readonly held = new Map<string, Holding[]>();
  /** Pods or workloads could not be listed. */
  readonly partial: boolean;

  /** A list that the caller may not read is undefined. */
  constructor(
    namespace: string,
    pods: readonly HeldPod[] | undefined,
    statuses: readonly NeedsStatus[],
    controllers: readonly (WorkloadSummary[] | undefined)[],
  ) {
    super(
      namespace,
      controllers.flatMap((some = []) => some),
      (pods ?? []).map(({ group }) => group.self),
    );
    for (const pod of pods ?? []) {
      const holding = { pod, lineage: this.lineage(pod.group.self) };
      for (const link of new Set([...holding.lineage.chain, holding.lineage.lost, this.top(pod.group.self)]))
        if (link?.uid) addTo(this.held, link.uid, holding);
    }
    // A pod can name a Deployment's uid as its operator's. That operator's status must not pass for the Deployment's.
    const kept = statuses.filter((each) => !isOperator(ownerOf(each)) || !this.workloads.has(each.spec.workloadUID));
    this.statuses = new Map(kept.map((status) => [status.spec.workloadUID, status]));
    this.partial = [pods, ...controllers].includes(undefined);
  }

  /** From the NeedsStatus that it is reported under. */
  statusOf(workload: Workload): NeedsStatus["status"] {
    return this.statuses.get(this.top(workload).uid)?.status;
  }
}
