import { CONDITION, HELD, RECORD, REVISION } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { listAt, textAt } from "../../readiness/fields.ts";
import { digest } from "../../util/digest.ts";
import { parseSource, type Source } from "../declarations/source.ts";
import { type Decided, type NeedsStatus, ownerOf } from "../status/needs-status.ts";
import { keptRolloutIn } from "../status/old-pods.ts";
import { isInitPod } from "../workloads/init-container.ts";
import { heldBy, isGated, nodeOf, type Pod } from "../workloads/pod.ts";
import { revisionOf } from "../workloads/rollout.ts";
import { isSuspendedByGate } from "../workloads/suspension.ts";
import { podOf, type Workload, workloadOf, type WorkloadRef } from "../workloads/workload.ts";
import { type HoldRecord, jobRecord, parseRecord } from "./hold-record.ts";

/** The ways to wait. Each has a `Holdable` in src/holds. */
export type Way = "pod" | "job" | "rollout" | "init";

/** All that decides whether a held pod may go, apart from its age. Pods that agree in this are judged once. */
export interface PodGroup {
  namespace: string;
  self: Workload;
  heldBy: readonly Source[];
  /** Absent on a pod that chart 0.1.0 held, or that was admitted without a call to the gate. */
  record?: HoldRecord;
  /** Admission wrote it for a built-in controller's pod. */
  revision?: string;
  node?: string;
  /** Its Job is suspended, so the pod does not exist yet. */
  planned?: boolean;
  /** The pod does not exist yet because its workload's rollout is kept. `self` then only names that workload. */
  rollout?: Decided;
}

export type PodGroupKey = string;

/** A held pod, or a suspended Job or kept rollout, each of which stands for the pod that it has yet to make. */
export interface HeldPod extends WorkloadRef {
  way: Way;
  resourceVersion?: string;
  /** Epoch ms, rounded up: a timeout must not fire early. */
  created: number;
  /** Our condition, as last written. */
  condition?: { reason?: string; message?: string };
  /** False once it is free, and only our marks are left. */
  gated: boolean;
  labelled: boolean;
  /** It has the container of mode `init`, so it may wait again. */
  hasContainer?: boolean;
  /** That container is running again, as after a node's restart. */
  rerun?: boolean;
  /** That container has ended, and its verdict has yet to be marked as used. */
  spent?: boolean;
  /** The volume of its service account token. The name is random, so only a copy of the pod shares it. */
  tokenVolume?: string;
  group: PodGroup;
  key: PodGroupKey;
}

/** Undefined for a pod that has neither our gate nor our label, or is being deleted. */
export function heldPodOf(object: KubeObject): HeldPod | undefined {
  const pod = object as Pod;
  return isInitPod(pod) && !isGated(pod) ? undefined : podWaitingAs(pod, "pod", isGated(pod));
}

export function podWaitingAs(pod: Pod, way: Way, gated: boolean): HeldPod | undefined {
  const { namespace = "", annotations } = pod.metadata ?? {};
  const held = heldObject(pod, way, "Pod", gated);
  if (!held) return undefined;
  const self = workloadOf(pod);
  const record = parseRecord(annotations?.[RECORD]);
  // The hold guard protects the revision along with the record. With no record, it must agree with the owner.
  const written = annotations?.[REVISION];
  const revision = record?.owners || written === revisionOf(self) ? written : undefined;
  const group = { namespace, self, heldBy: heldBy(pod), record, revision, node: nodeOf(pod) };
  const created = Math.min(held.created, (record?.since ?? Infinity) + 999);
  return {
    ...held,
    ...(isInitPod(pod) && { hasContainer: true }),
    created,
    tokenVolume: tokenVolumeOf(pod),
    group,
    key: keyOf(group, held.gated),
  };
}

/** Undefined for a Job that does not have our label, or is being deleted. */
export function heldJobOf(job: KubeObject): HeldPod | undefined {
  const held = heldObject(job as Pod, "job", "Job", isSuspendedByGate(job));
  if (!held) return undefined;
  const { namespace, uid, gated } = held;
  const record = jobRecord(parseRecord(job.metadata?.annotations?.[RECORD]));
  const self = podOf(workloadOf(job));
  const group = { namespace, self, heldBy: heldBy(job as Pod), record, revision: uid, planned: true };
  return { ...held, group, key: keyOf(group, gated) };
}

/** Undefined for a NeedsStatus whose workload's rollout is not kept. */
export function keptRolloutOf(object: KubeObject): HeldPod | undefined {
  const keptRollout = keptRolloutIn(object as NeedsStatus);
  if (!keptRollout) return undefined;
  const { namespace, ...owner } = ownerOf(object as NeedsStatus);
  const { generation, decidedAt, revision, node, since, reason, message } = keptRollout;
  const self = podOf({ ...owner, marked: true });
  const heldBy = keptRollout.heldBy.map(parseSource);
  const group = { namespace, self, heldBy, revision, node, planned: true, rollout: { generation, decidedAt } };
  return {
    way: "rollout",
    ...owner,
    namespace,
    resourceVersion: object.metadata?.resourceVersion,
    created: Date.parse(since),
    condition: reason === undefined ? undefined : { reason, message },
    gated: true,
    labelled: true,
    group,
    key: keyOf(group, true),
  };
}

function heldObject(
  { metadata = {}, status }: Pod,
  way: Way,
  kind: string,
  gated: boolean,
): Omit<HeldPod, "group" | "key"> | undefined {
  const { namespace = "", name = "", uid = "", resourceVersion, creationTimestamp = "" } = metadata;
  const labelled = metadata.labels?.[HELD] === "true";
  if ((!gated && !labelled) || metadata.deletionTimestamp) return undefined;
  const ours = status?.conditions?.find(({ type }) => type === CONDITION);
  const condition = ours && { reason: ours.reason, message: ours.message };
  return {
    way,
    kind,
    namespace,
    name,
    uid,
    resourceVersion,
    created: Date.parse(creationTimestamp) + 999,
    condition,
    gated,
    labelled,
  };
}

export function keyOf(group: PodGroup, gated: boolean): PodGroupKey {
  const { namespace, self, revision } = group;
  const alike = revision && self.owner ? { ...group, self: { ...self, name: "", uid: "" } } : group;
  return `${namespace}/${self.owner?.uid ?? self.uid}/${digest([gated, alike])}`;
}

function tokenVolumeOf({ spec }: Pod): string | undefined {
  const names = listAt(spec, "volumes").map((volume) => textAt(volume, "name"));
  return names.find((name) => name.startsWith("kube-api-access-"));
}

/** The held pod that `copy` was made from. `kubectl debug --copy-to` keeps the gate or the container, and drops all marks. */
export function originalOf(copy: Pod, held: Iterable<HeldPod>): HeldPod | undefined {
  const volume = tokenVolumeOf(copy);
  const { images = {} } = workloadOf(copy);
  const isAlike = ({ tokenVolume, group }: HeldPod): boolean =>
    tokenVolume === undefined
      ? Object.entries(group.self.images ?? {}).every(([container, image]) => (images[container] ?? image) === image) &&
        Object.keys(images)[0] === Object.keys(group.self.images ?? {})[0]
      : tokenVolume === volume;
  for (const pod of held) if (pod.kind === "Pod" && pod.gated && isAlike(pod)) return pod;
  return undefined;
}
