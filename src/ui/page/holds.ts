import type { ViewNode } from "../view.ts";
import { plural } from "./names.ts";

type Way = NonNullable<ViewNode["heldAs"]>[number];

/** What a box says in place of its state. */
export const HELD_AS: Record<Way, string> = { pod: "held", job: "held", rollout: "rollout kept", init: "held in init" };

export function heldPodsOf(workloads: readonly ViewNode[]): number {
  return workloads.reduce((sum, { heldPods = 0 }) => sum + heldPods, 0);
}

/** `3 pods held, 1 rollout kept`. A rollout that keeps its old pods has no held pod, and is as stuck as any. */
export function describeHolds(workloads: readonly ViewNode[]): string {
  const those = (way: Way): ViewNode[] => workloads.filter(({ heldAs }) => heldAs?.includes(way));
  const [inInit, rollouts] = [heldPodsOf(those("init")), those("rollout").length];
  const others = heldPodsOf(workloads) - inInit;
  const parts = [
    others > 0 && `${plural(others, "pod")} held`,
    inInit > 0 && `${plural(inInit, "pod")} held in init`,
    rollouts > 0 && `${plural(rollouts, "rollout")} kept`,
    workloads.some(({ state }) => state === "refused") && "pods refused",
  ];
  return parts.filter(Boolean).join(", ") || "no pod held";
}
