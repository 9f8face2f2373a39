import type { V1Pod } from "@kubernetes/client-node";
import { VERDICT } from "../../../src/api/keys.ts";
import { GRACE_SECONDS, INIT_CONTAINER, isOurContainer } from "../../../src/core/workloads/init-container.ts";

// Imitates the container of mode `init`. A test plays a node's restart by writing `waitingStatus` to a running pod.

/** How much longer the container waits unless its verdict changes. 0 if it has ended, or the pod has none. */
export function waitsForMs(pod: V1Pod): number {
  const verdict = pod.metadata?.annotations?.[VERDICT] ?? "";
  const state = containerState(pod);
  if (!hasContainer(pod) || state?.terminated || verdict === "go") return 0;
  if (verdict.startsWith("wait")) return Infinity;
  const started = new Date(state?.running?.startedAt ?? Date.now()).getTime();
  return Math.max(0, started + GRACE_SECONDS * 1000 - Date.now());
}

export function hasContainer(pod: V1Pod): boolean {
  return pod.spec?.initContainers?.some(isOurContainer) ?? false;
}

export function containerState(pod: V1Pod) {
  return pod.status?.initContainerStatuses?.find(({ name }) => name === INIT_CONTAINER)?.state;
}

/** What a kubelet reports as the container starts, for the first time or again. */
export function waitingStatus(pod: V1Pod) {
  const now = new Date().toISOString();
  const restartCount = containerState(pod) ? (pod.status?.initContainerStatuses?.[0]?.restartCount ?? 0) + 1 : 0;
  const statusOf = ({ name, image }: { name: string; image?: string }) => ({
    ...{ name, image, imageID: "", restartCount, ready: false },
    state: name === INIT_CONTAINER ? { running: { startedAt: now } } : { waiting: { reason: "PodInitializing" } },
  });
  const reasons = {
    Initialized: "ContainersNotInitialized",
    ContainersReady: "ContainersNotReady",
    Ready: "ContainersNotReady",
  };
  return {
    phase: "Pending",
    startTime: pod.status?.startTime ?? now,
    conditions: Object.entries(reasons).map(([type, reason]) => ({
      type,
      status: "False",
      reason,
      lastTransitionTime: now,
    })),
    initContainerStatuses: pod.spec?.initContainers?.map(statusOf),
    containerStatuses: pod.spec?.containers.map(statusOf),
  };
}
