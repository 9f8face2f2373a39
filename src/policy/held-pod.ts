import { CONDITION, REVISION } from "../api/keys.ts";
import { heldBy, isGated, nodeOf, type Pod, revisionOf } from "./pod.ts";
import { type Workload, workloadOf } from "./workload.ts";
import type { KubeObject } from "../api/object.ts";
import type { PodName } from "../controllers/lift.ts";

/** All that decides a held pod's fate, apart from its age. Pods with the same likeness are judged once. */
export interface Likeness {
  namespace: string;
  self: Workload;
  sources: readonly string[];
  /** Recorded at admission for a built-in controller's pod, and believed only while its owner is unchanged. */
  revision?: string;
  node?: string;
}

export interface HeldPod extends PodName {
  resourceVersion?: string;
  /** Epoch ms, rounded up: a timeout must not fire early. */
  created: number;
  /** Our condition, as last written. */
  note?: { reason?: string; message?: string };
  /** False if only the label is left. */
  gated: boolean;
  terminating: boolean;
  likeness: Likeness;
  /** The same for pods of the same likeness. */
  key: string;
}

export function heldPodOf(object: KubeObject): HeldPod {
  const pod = object as Pod;
  const {
    namespace = "",
    name = "",
    uid = "",
    resourceVersion,
    creationTimestamp = "",
    annotations,
    deletionTimestamp,
  } = pod.metadata ?? {};
  const self = workloadOf(pod);
  const recorded = annotations?.[REVISION];
  const revision = recorded === revisionOf(self) ? recorded : undefined;
  const likeness = { namespace, self, sources: heldBy(pod), revision, node: nodeOf(pod) };
  const condition = pod.status?.conditions?.find(({ type }) => type === CONDITION);
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    created: Date.parse(creationTimestamp) + 999,
    note: condition && { reason: condition.reason, message: condition.message },
    gated: isGated(pod),
    terminating: deletionTimestamp !== undefined,
    likeness,
    key: JSON.stringify(revision ? { ...likeness, self: { ...self, name: "", uid: "" } } : likeness),
  };
}
