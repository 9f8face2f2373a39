import { CONDITION } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Memory } from "../../core/status/memory.ts";
import { isGated, type Pod } from "../../core/workloads/pod.ts";
import { at, listAt, numberAt, textAt } from "../../readiness/fields.ts";

/** A pod made this long after its revision started is a replacement, or comes from scaling up. */
const ORIGINAL_MS = 10_000;

/** What the cluster keeps of a revision's start-up, in epoch ms. */
export interface Times {
  created: number;
  released?: number;
  /** Its first pod was ready, which is enough for a Service. */
  serving?: number;
  ready?: number;
  /** It is neither held nor starting any more, so a time that is absent will stay absent. */
  over: boolean;
  wasHeld: boolean;
  notes: string[];
}

/** The objects that an object controls: ReplicaSets, ControllerRevisions, Jobs and pods. */
export type Owned = (owner: KubeObject) => readonly KubeObject[];

interface Revision {
  /** Absent if the caller may not read it. */
  object?: KubeObject;
  /** In a NeedsStatus. */
  key: string;
  pods: readonly KubeObject[];
}

export function parseTime(text: string | undefined): number | undefined {
  const ms = Date.parse(text ?? "");
  // The gate keeps fractions of a second and Kubernetes does not. Mixed, they would put effects before their causes.
  return Number.isNaN(ms) ? undefined : ms - (ms % 1000);
}

export const createdAt = ({ metadata }: KubeObject): number => parseTime(metadata?.creationTimestamp) ?? 0;

function trueCondition(object: KubeObject, type: string): unknown {
  return listAt(object.status, "conditions").find((each) => at(each, "type") === type && at(each, "status") === "True");
}

const since = (object: KubeObject, type: string): number | undefined =>
  parseTime(textAt(trueCondition(object, type), "lastTransitionTime"));

function sorted(times: readonly (number | undefined)[]): number[] {
  return times.filter((time) => time !== undefined).sort((a, b) => a - b);
}

function newestRevision(top: KubeObject, owned: Owned): Revision | undefined {
  const ofKind = (owner: KubeObject, kind: string): KubeObject[] => owned(owner).filter((each) => each.kind === kind);
  const newest = (kind: string, rank: (each: KubeObject) => number): KubeObject | undefined =>
    ofKind(top, kind)
      .sort((a, b) => rank(a) - rank(b))
      .at(-1);
  const whole = (object?: KubeObject): Revision | undefined =>
    object && {
      object,
      key: object.metadata?.uid ?? "",
      pods: object.kind === "Pod" ? [object] : ofKind(object, "Pod"),
    };
  if (top.kind === "CronJob") return whole(newest("Job", createdAt));
  if (top.kind === "Deployment")
    return whole(
      newest("ReplicaSet", ({ metadata }) => Number(metadata?.annotations?.["deployment.kubernetes.io/revision"])),
    );
  if (top.kind !== "StatefulSet" && top.kind !== "DaemonSet") return whole(top);

  const hashOf = (each?: KubeObject): string | undefined => each?.metadata?.labels?.["controller-revision-hash"];
  const object = newest("ControllerRevision", (each) => numberAt(each, "revision") ?? 0);
  const hash = textAt(top.status, "updateRevision") || hashOf(object ?? newest("Pod", createdAt));
  return {
    object,
    key: `${top.metadata?.uid}.${hash}`,
    pods: ofKind(top, "Pod").filter((pod) => hashOf(pod) === hash),
  };
}

/** A rollback renumbers an old ReplicaSet or ControllerRevision, which keeps its creation time. */
function wasUsedBefore(revision: KubeObject, siblings: readonly KubeObject[]): boolean {
  return siblings.some((each) => each.kind === revision.kind && createdAt(each) > createdAt(revision));
}

/** Undefined for a workload that has never wanted a pod, such as a CronJob that has not run. */
export function timesOf(top: KubeObject, owned: Owned, memory: Memory = {}): Times | undefined {
  const revision = newestRevision(top, owned);
  if (!revision) return undefined;
  const { object, key, pods } = revision;
  const isJob = object?.kind === "Job";
  const wanted = numberAt(top.spec, "replicas") ?? numberAt(top.status, "desiredNumberScheduled") ?? 1;
  if (wanted === 0) return undefined;
  const notes: string[] = [];
  const [firstPod] = sorted(pods.map(createdAt));
  const reused = object !== undefined && wasUsedBefore(object, owned(top));
  const created = object && !reused ? createdAt(object) : (firstPod ?? createdAt(object ?? top));
  if (reused) notes.push("this revision was used before, so its oldest pod's creation stands in");
  if (!object) notes.push("its ControllerRevision cannot be read, so its first pod's creation stands in");

  const free = pods.filter((pod) => !isGated(pod as Pod));
  const started = reused ? undefined : parseTime(memory.started?.[key]);
  // A Deployment keeps the end of its rollout, which outlasts its pods and their lapses in readiness.
  const progress = top.kind === "Deployment" ? trueCondition(top, "Progressing") : undefined;
  const rolledOut =
    at(progress, "reason") === "NewReplicaSetAvailable" ? parseTime(textAt(progress, "lastUpdateTime")) : undefined;
  const completed = isJob ? parseTime(textAt(object.status, "completionTime")) : undefined;
  const finished = rolledOut !== undefined && rolledOut >= created ? rolledOut : completed;
  const replaced =
    firstPod !== undefined && firstPod > (finished ?? started ?? Infinity) + (finished ? 0 : ORIGINAL_MS);
  const originals = replaced ? [] : free.filter((pod) => createdAt(pod) <= (finished ?? Infinity));

  // The gate writes a pod's condition after lifting its gate, so the scheduler's time can be the earlier.
  const heldPods = originals.filter((pod) => trueCondition(pod, CONDITION));
  const [lifted] = sorted(heldPods.flatMap((pod) => [since(pod, CONDITION), since(pod, "PodScheduled")]));
  const failed = since(isJob ? object : top, "Failed");
  const began = free.length > 0 || finished !== undefined || failed !== undefined || started !== undefined;
  const [recorded] = sorted([lifted, started]);
  // A revision that was running before its workload declared needs is recorded as started only later.
  const [firstReady] = sorted([...originals.map((pod) => since(pod, "Ready")), finished]);
  const trusted = recorded !== undefined && recorded <= (firstReady ?? Infinity) + (lifted ? ORIGINAL_MS : 0);
  const released = !began
    ? undefined
    : trusted
      ? Math.max(created, Math.min(recorded, firstReady ?? Infinity))
      : created;
  const wasHeld = heldPods.length > 0 || (released ?? created) > created;
  if (heldPods.some((pod) => at(trueCondition(pod, CONDITION), "reason") === "ReleasedByHand"))
    notes.push("it was released by hand");
  if (heldPods.some((pod) => at(trueCondition(pod, CONDITION), "reason") === "ReleasedOnTimeout"))
    notes.push("it was released at its timeout");

  const readyTimes = isJob ? [] : sorted(originals.map((pod) => since(pod, "Ready")));
  const ready = finished ?? (readyTimes.length >= wanted ? readyTimes[wanted - 1] : undefined);
  const ended = top.kind === "Pod" && ["Succeeded", "Failed"].includes(textAt(top.status, "phase"));
  if (failed !== undefined) notes.push("it failed");
  else if (ready === undefined && (replaced || ended))
    notes.push(`${ended ? "it has ended" : "its first pods are gone"}, and with that the time when it became ready`);
  else if (!trusted && finished !== undefined && originals.length === 0)
    notes.push("its first pods are gone, and the gate has no record of a hold, so any hold counts as starting");
  const restarted = (pod: KubeObject): boolean =>
    listAt(pod.status, "containerStatuses").some((each) => numberAt(each, "restartCount"));
  if (finished === undefined && ready !== undefined && originals.some(restarted))
    notes.push("a container has restarted, and a pod keeps only the last time that it became ready");
  const atLeast = (time?: number): number | undefined => time && Math.max(time, released ?? created);
  return {
    created,
    released,
    serving: atLeast(sorted([readyTimes[0], ready])[0]),
    ready: atLeast(ready),
    over: ready !== undefined || failed !== undefined || replaced || ended,
    wasHeld,
    notes,
  };
}
