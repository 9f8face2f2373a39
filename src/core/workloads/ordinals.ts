import type { Rollout, Workload } from "./workload.ts";

/** The name of a StatefulSet's pod, from the label that its controller sets. */
export function podNameOf(pod: Pick<Workload, "labels"> | undefined): string | undefined {
  return pod?.labels?.["statefulset.kubernetes.io/pod-name"];
}

/** NaN if the name has none. */
export function ordinalOf(podName = ""): number {
  return Number(/\d+$/.exec(podName)?.[0]);
}

/** Whether a StatefulSet that wants these ordinals wants the pod of this name. */
export function isAmong(podName: string | undefined, [first, end]: NonNullable<Rollout["ordinals"]>): boolean {
  const ordinal = ordinalOf(podName);
  return ordinal >= first && ordinal < end;
}
