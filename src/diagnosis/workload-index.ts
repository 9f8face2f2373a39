import type { KubeObject } from "../api/object.ts";
import { PODS } from "../api/resource.ts";
import { type Provider, provides } from "../core/workloads/providers.ts";
import { type Lineage, lineageOf, reportedAs, topOf, type Workload, workloadOf } from "../core/workloads/workload.ts";
import { builtInSummary, type Summary } from "../engine/evaluation/summary.ts";
import { LabelIndex } from "../needs/label-index.ts";
import { addTo, groupBy, memoized } from "../util/maps.ts";
import { mountsOf } from "./own-mount.ts";

export interface WorkloadSummary extends Summary {
  workload: Workload;
}

export interface PodSummary extends WorkloadSummary {
  terminating: boolean;
  /** The pod, cut down to the volumes and claims that only a scheduled pod sets in motion. */
  mounts?: KubeObject;
}

/** A `WatchCache` hands out the same object until it changes, so a command that looks again judges only what is new. */
export const podSummary = memoized((pod: KubeObject): PodSummary => ({
  ...builtInSummary(PODS, pod),
  workload: workloadOf(pod),
  terminating: pod.metadata?.deletionTimestamp !== undefined,
  mounts: mountsOf(pod),
}));

/** Finds those of one namespace's workloads or pods that would meet a need. */
export function providerIndex<T>(
  namespace: string,
  items: readonly T[],
  workloadOf: (item: T) => Workload,
): (provider: Provider) => T[] {
  const byPodLabel = new LabelIndex(items, (item) => workloadOf(item).podLabels);
  const byLabel = new LabelIndex(items, (item) => workloadOf(item).labels);
  let byName: Map<string, T[]> | undefined;
  const candidates = ({ kind, name, selector }: Provider): readonly T[] => {
    if (name === undefined) return (kind === "Pod" ? byPodLabel : byLabel).candidates(selector);
    byName ??= groupBy(items, (item) => workloadOf(item).name);
    // The pod `db-0` is provided by the StatefulSet `db` too.
    return [...new Set([name, name.replace(/-\d+$/, "")])].flatMap((each) => byName?.get(each) ?? []);
  };
  return (provider) => candidates(provider).filter((item) => provides(provider, namespace, [workloadOf(item)]));
}

/** One namespace's workloads, with who owns whom. */
export class WorkloadIndex {
  /** By uid. Pods are not among them. */
  readonly workloads = new Map<string, WorkloadSummary>();
  /** ReplicaSets and Jobs, by the uid of their Deployment or CronJob. */
  readonly children = new Map<string, Workload[]>();
  /** The workloads and held pods that would meet a need. */
  readonly providing: (provider: Provider) => Workload[];
  private readonly heldPods: ReadonlySet<string>;

  constructor(
    readonly namespace: string,
    controllers: readonly WorkloadSummary[],
    heldPods: readonly Workload[],
  ) {
    for (const summary of controllers) {
      this.workloads.set(summary.uid, summary);
      if (summary.workload.owner) addTo(this.children, summary.workload.owner.uid, summary.workload);
    }
    this.heldPods = new Set(heldPods.map(({ uid }) => uid));
    const all = [...controllers.map(({ workload }) => workload), ...heldPods];
    this.providing = providerIndex(namespace, all, (workload) => workload);
  }

  isHeld(pod: { uid: string }): boolean {
    return this.heldPods.has(pod.uid);
  }

  lineage(workload: Workload): Lineage {
    return lineageOf(workload, ({ uid }) => this.workloads.get(uid)?.workload);
  }

  /** What it is reported under: its topmost owner, which for an operator's pod is the custom resource. */
  top(workload: Workload): Workload {
    // Anyone can write an ownerReference, so a pod whose "operator" has a workload's uid is reported alone.
    if (this.workloads.has(workload.operator?.uid ?? "")) return workload;
    return reportedAs(topOf(this.lineage(workload).chain));
  }

  /** Pods, under their own uid and that of each owner. */
  byOwner<T extends WorkloadSummary>(pods: readonly T[]): Map<string, T[]> {
    const owned = new Map<string, T[]>();
    for (const pod of pods)
      for (const { uid } of new Set([...this.lineage(pod.workload).chain, this.top(pod.workload)]))
        addTo(owned, uid, pod);
    return owned;
  }
}
