import type { KubeObject } from "../api/object.ts";
import { ANNOTATION, GATE, HELD_BY } from "../api/keys.ts";
import { at, type Workload } from "./workload.ts";

export interface Pod extends KubeObject {
  spec?: { nodeName?: string; schedulingGates?: { name: string }[] };
  status?: { phase?: string; conditions?: { type: string; status: string; reason?: string; message?: string }[] };
}

export function isGated(pod: Pod): boolean {
  return pod.spec?.schedulingGates?.some(({ name }) => name === GATE) ?? false;
}

/** The sources recorded on a held pod. One that was gated by hand answers to its own annotation. */
export function heldBy(pod: Pod): string[] {
  return (pod.metadata?.annotations?.[HELD_BY] || ANNOTATION).split(",");
}

interface NodeTerm {
  matchFields?: { key: string; operator: string; values?: string[] }[];
}

const NODE_TERMS = [
  "spec",
  "affinity",
  "nodeAffinity",
  "requiredDuringSchedulingIgnoredDuringExecution",
  "nodeSelectorTerms",
];

/** Where a pod runs or, for a DaemonSet's, will run: its controller pins it by affinity. */
export function nodeOf(pod: Pod): string | undefined {
  const fields = (at(pod, NODE_TERMS) as NodeTerm[] | undefined)?.[0]?.matchFields;
  return (
    pod.spec?.nodeName || fields?.find(({ key, operator }) => key === "metadata.name" && operator === "In")?.values?.[0]
  );
}

/**
 * Names the revision of a controller's pod: the uid of its ReplicaSet or Job, or that of its StatefulSet or
 * DaemonSet, a dot and the template's hash. A bare pod has none.
 */
export function revisionOf({ owner, labels }: Workload): string | undefined {
  if (!owner) return undefined;
  const hashed = owner.kind === "StatefulSet" || owner.kind === "DaemonSet";
  return hashed ? `${owner.uid}.${labels?.["controller-revision-hash"] ?? ""}` : owner.uid;
}

/** The ControllerRevision behind a StatefulSet's or DaemonSet's pod. Only the former's label holds the whole name. */
export function controllerRevisionOf({ owner, labels }: Workload): string | undefined {
  const hash = labels?.["controller-revision-hash"];
  if (!hash) return undefined;
  if (owner?.kind === "StatefulSet") return hash;
  return owner?.kind === "DaemonSet" ? `${owner.name}-${hash}` : undefined;
}
