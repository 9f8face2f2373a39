import { CONDITION, HELD, RECORD, REVISION } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { listAt, textAt } from "../readiness/fields.ts";
import { type HoldRecord, parseRecord } from "./hold-record.ts";
import { digest } from "./needs-policy.ts";
import { heldBy, isGated, nodeOf, type Pod } from "./pod.ts";
import { revisionOf } from "./rollout.ts";
import type { Source } from "./source.ts";
import { type Workload, workloadOf } from "./workload.ts";

export interface PodName {
  namespace: string;
  name: string;
  uid: string;
}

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
}

export type PodGroupKey = string;

export interface HeldPod extends PodName {
  resourceVersion?: string;
  /** Epoch ms, rounded up: a timeout must not fire early. */
  created: number;
  /** Our condition, as last written. */
  condition?: { reason?: string; message?: string };
  /** False if only the label is left. */
  gated: boolean;
  labelled: boolean;
  /** The volume of its service account token. The name is random, so only a copy of the pod shares it. */
  tokenVolume?: string;
  group: PodGroup;
  key: PodGroupKey;
}

/** Undefined for a pod that has neither our gate nor our label, or is being deleted. */
export function heldPodOf(object: KubeObject): HeldPod | undefined {
  const pod = object as Pod;
  const { namespace = "", name = "", uid = "", labels, annotations, ...metadata } = pod.metadata ?? {};
  const [gated, labelled] = [isGated(pod), labels?.[HELD] === "true"];
  if ((!gated && !labelled) || metadata.deletionTimestamp) return undefined;
  const self = workloadOf(pod);
  const record = parseRecord(annotations?.[RECORD]);
  // The hold guard protects the revision along with the record. With no record, it must agree with the owner.
  const written = annotations?.[REVISION];
  const revision = record?.owners || written === revisionOf(self) ? written : undefined;
  const group = { namespace, self, heldBy: heldBy(pod), record, revision, node: nodeOf(pod) };
  const alike = revision && self.owner ? { ...group, self: { ...self, name: "", uid: "" } } : group;
  const condition = pod.status?.conditions?.find(({ type }) => type === CONDITION);
  return {
    namespace,
    name,
    uid,
    resourceVersion: metadata.resourceVersion,
    created: Date.parse(metadata.creationTimestamp ?? "") + 999,
    condition: condition && { reason: condition.reason, message: condition.message },
    gated,
    labelled,
    tokenVolume: tokenVolumeOf(pod),
    group,
    key: `${namespace}/${self.owner?.uid ?? uid}/${digest([gated, alike])}`,
  };
}

function tokenVolumeOf({ spec }: Pod): string | undefined {
  const names = listAt(spec, "volumes").map((volume) => textAt(volume, "name"));
  return names.find((name) => name.startsWith("kube-api-access-"));
}

/** The held pod that `copy` was made from. `kubectl debug --copy-to` keeps the gate, and drops labels and annotations. */
export function originalOf(copy: Pod, held: Iterable<HeldPod>): HeldPod | undefined {
  const volume = tokenVolumeOf(copy);
  const { images = {} } = workloadOf(copy);
  const isAlike = ({ tokenVolume, group }: HeldPod): boolean =>
    tokenVolume === undefined
      ? Object.entries(group.self.images ?? {}).every(([container, image]) => (images[container] ?? image) === image) &&
        Object.keys(images)[0] === Object.keys(group.self.images ?? {})[0]
      : tokenVolume === volume;
  for (const pod of held) if (pod.gated && isAlike(pod)) return pod;
  return undefined;
}
