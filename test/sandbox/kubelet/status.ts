import type { V1Pod } from "@kubernetes/client-node";
import { type State, STATE, STATES } from "../names.ts";

export function belongsToJob(pod: V1Pod): boolean {
  return pod.metadata?.ownerReferences?.some(({ kind }) => kind === "Job") ?? false;
}

export function hasFinished(pod: V1Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

export function wantedState(pod: V1Pod): State {
  const written = pod.metadata?.annotations?.[STATE] ?? (belongsToJob(pod) ? "succeeded" : "running");
  const state = STATES.find((known) => known === written);
  if (!state) throw new Error(`${STATE} is "${written}", not one of ${STATES.join(", ")}`);
  return state;
}

let addresses = 0;

/** EndpointSlices refuse loopback, so pods report an address of 198.18.0.0/15, reserved for tests. Nothing dials it. */
function nextAddress(): string {
  const n = addresses++;
  return `198.${18 + (Math.floor(n / 62_500) % 2)}.${Math.floor(n / 250) % 250}.${1 + (n % 250)}`;
}

/** What a kubelet would report, for a strategic merge patch: conditions that others wrote stay. */
export function statusFor(pod: V1Pod, state: Exclude<State, "pending">, { restartCount = 0, exitCode = 1 } = {}) {
  const now = new Date().toISOString();
  const ready = state === "running";
  const ended = state === "succeeded" || state === "failed";
  const startedAt = pod.status?.startTime ?? now;
  const podIP = pod.status?.podIP ?? nextAddress();
  const completed = { terminated: { exitCode: 0, reason: "Completed", startedAt, finishedAt: now } };
  const failed = { terminated: { ...completed.terminated, exitCode, reason: "Error" } };
  const current = ended ? (state === "failed" ? failed : completed) : { running: { startedAt } };
  const condition = (type: string, holds: boolean) => ({
    type,
    status: holds ? "True" : "False",
    reason: holds ? null : ended ? "PodCompleted" : "ContainersNotReady",
    lastTransitionTime: now,
  });
  return {
    phase: ended ? (state === "failed" ? "Failed" : "Succeeded") : "Running",
    startTime: startedAt,
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: [condition("Initialized", true), condition("ContainersReady", ready), condition("Ready", ready)],
    initContainerStatuses: pod.spec?.initContainers?.map(({ name, image, restartPolicy }) => ({
      ...{ name, image, imageID: "", restartCount: 0, ready: true },
      state: restartPolicy === "Always" ? current : completed,
    })),
    containerStatuses: pod.spec?.containers.map(({ name, image }) => ({
      ...{ name, image, imageID: "", restartCount, ready, started: !ended },
      state: current,
    })),
  };
}
