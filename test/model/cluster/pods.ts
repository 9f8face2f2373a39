// What people make of pods.
import { isHeld } from "../../cluster/support/cluster.ts";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { hasContainer, waitsForMs } from "../../sandbox/kubelet/waiting-container.ts";
import { STATE } from "../../sandbox/names.ts";
import { PROVIDER, UNSELECTED } from "./needs.ts";

const DETACHED = { app: "detached", "batch.kubernetes.io/controller-uid": "none" };
/** Merge patches for `metadata`. */
export const RELABELLINGS = {
  detach: { labels: DETACHED },
  // It never becomes ready, so it does not meet the Service's need once it starts.
  provide: { labels: { [PROVIDER]: "true" }, annotations: { [STATE]: "unready" } },
  deselect: { labels: { [UNSELECTED]: "true" } },
};

/** Behind the scheduling gate, or in the container of mode `init`. */
export const waits = (pod: Json): boolean => isHeld(pod) || waitsForMs(pod) > 0;

/** A pod that waits again after a restart has run, so a waiting rollout keeps it. */
export const neverRan = (pod: Json): boolean =>
  waits(pod) && pod.metadata.annotations?.["kubeneeds.io/verdict"] !== "wait-again";

/** A strategic merge patch that frees a pod by hand, wherever it waits. */
export function releaseOf(pod: Json): Json {
  return {
    ...(isHeld(pod) && { spec: { schedulingGates: [{ $patch: "delete", name: "kubeneeds.io/needs" }] } }),
    ...(hasContainer(pod) && { metadata: { annotations: { "kubeneeds.io/verdict": "go" } } }),
  };
}

/** Whether a pod is ready, once the stand-in has seen it. */
export const serves = (pod: Json): boolean => !waits(pod) && pod.metadata.annotations?.[STATE] !== "unready";

/** A pod's spec as a DaemonSet's controller writes it for one node. */
export function onNode(spec: Json, node: string): Json {
  const nodeSelectorTerms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }];
  return {
    ...spec,
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  };
}

/** As a backup tool keeps a pod: with no owner, uid, node or status. */
export function backupOf({ metadata: { namespace, name, labels, annotations }, spec }: Json): Json {
  // A pod that arrives with this label is a provider by right, which is not what these steps try.
  return {
    ...ref("v1", "Pod"),
    metadata: { namespace, name, labels: { ...labels, [PROVIDER]: undefined }, annotations },
    spec: { ...spec, nodeName: undefined },
  };
}

/** Under another name, and with labels that no controller selects. */
export function copyOf(pod: Json, name: string): Json {
  const { metadata, ...backup } = backupOf(pod);
  return { ...backup, metadata: { ...metadata, name, labels: { ...metadata.labels, app: "copy" } } };
}
