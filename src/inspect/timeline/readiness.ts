import type { KubeObject } from "../../api/object.ts";
import { at, listAt, numberAt, textAt } from "../../readiness/fields.ts";
import type { NewestRevision } from "./revision.ts";
import { conditionOf, createdAt, inOrder, parseTime, REACTION_MS, since } from "./stamps.ts";

/** A controller makes its next pod within this long. A pod that came later is a replacement, or is from scaling up. */
const NEXT_POD_MS = 5000;
/** A pod that turned ready more than this after its containers started may have been ready before, and lapsed. */
export const SLOW_PROBE_MS = 30_000;

/** When a revision was first ready. With neither `at` nor `unknown`, it is still starting. */
export interface Readiness {
  at?: number;
  /** Why the cluster no longer shows it. */
  unknown?: string;
  /** What its pods say. It counts only if a workload that waited for them was released at that time. */
  unconfirmed?: number;
}

export interface Start {
  created: number;
  released: number;
  /** From the record, if the gate has followed the revision from its creation. */
  ready?: number;
}

export function wantedPods({ spec, status }: KubeObject): number {
  return numberAt(spec, "replicas") ?? numberAt(status, "desiredNumberScheduled") ?? 1;
}

/** A controller makes each of a revision's first pods at its creation or release, or as an earlier pod turns ready. */
function areFirstPods(pods: readonly KubeObject[], { created, released }: Start): boolean {
  let due = released;
  for (const pod of pods.toSorted((a, b) => createdAt(a) - createdAt(b))) {
    if (createdAt(pod) > Math.max(created, due) + NEXT_POD_MS) return false;
    due = Math.max(due, since(pod, "Ready") ?? createdAt(pod));
  }
  return true;
}

/** A kubelet marks a pod as not ready when it first sees it. A later mark means that the pod was ready in between. */
function hasLapsed(pod: KubeObject): boolean {
  const started = parseTime(textAt(pod.status, "startTime")) ?? Infinity;
  return (since(pod, "Ready", "False") ?? 0) > started + NEXT_POD_MS;
}

/** For a revision that nothing keeps a record of. A pod shows only the last time that it turned ready. */
function fromPods(top: KubeObject, { object, pods, rolledBackTo }: NewestRevision, start: Start): Readiness {
  if (rolledBackTo) return { unknown: "a rollback has brought this revision back" };
  if (!object) return { unknown: "you may not read its ControllerRevision" };
  const wasScaled = numberAt(object, "revision") === 1 && (top.metadata?.generation ?? 1) > 1;
  if (!areFirstPods(pods, start) || (wasScaled && pods.some((pod) => since(pod, "Ready"))))
    return { unknown: "its pods have been replaced or scaled since" };
  if (pods.some(hasLapsed)) return { unknown: "a pod has stopped being ready since" };
  const times = inOrder(pods.map((pod) => since(pod, "Ready")));
  if (times.length < wantedPods(top)) return {};

  const containersOf = (pod: KubeObject): readonly unknown[] => listAt(pod.status, "containerStatuses");
  const isDoubtful = (pod: KubeObject): boolean => {
    const starts = inOrder(containersOf(pod).map((each) => parseTime(textAt(each, "state", "running", "startedAt"))));
    const isSlow = (since(pod, "Ready") ?? 0) > (starts.at(-1) ?? Infinity) + SLOW_PROBE_MS;
    return isSlow || containersOf(pod).some((each) => numberAt(each, "restartCount"));
  };
  return pods.some(isDoubtful)
    ? { unknown: "its pods show only the last time that they turned ready", unconfirmed: times.at(-1) }
    : { at: times.at(-1) };
}

export function readinessOf(top: KubeObject, revision: NewestRevision, start: Start): Readiness {
  const { object, pods, rolledBackTo } = revision;
  if (object?.kind === "Job") return { at: parseTime(textAt(object.status, "completionTime")) };
  if (top.kind === "Pod" && ["Succeeded", "Failed"].includes(textAt(top.status, "phase")))
    return { unknown: "it has ended" };

  // A Deployment keeps the end of its rollout, which outlasts its pods and their lapses in readiness.
  const progress = conditionOf(top, "Progressing") ?? conditionOf(top, "Progressing", "False");
  const isRolledOut = at(progress, "reason") === "NewReplicaSetAvailable";
  const rolledOut = isRolledOut && !rolledBackTo ? parseTime(textAt(progress, "lastUpdateTime")) : undefined;
  // Resuming a Deployment stamps it again, and a gate that was down stamps its record late. Ready pods show that up.
  const readyTimes = inOrder(pods.map((pod) => since(pod, "Ready")));
  const allReady = readyTimes.length >= wantedPods(top) ? readyTimes.at(-1) : undefined;
  const latest = (allReady ?? Infinity) + 1000 * (numberAt(top.spec, "minReadySeconds") ?? 0) + REACTION_MS;
  const stamps = inOrder([start.ready, rolledOut]);
  const first = stamps.find((time) => time >= start.created && time <= latest);
  if (first !== undefined) return { at: first };

  const neverReady = progress !== undefined && !isRolledOut;
  return neverReady && !rolledBackTo && allReady === undefined ? {} : fromPods(top, revision, start);
}
