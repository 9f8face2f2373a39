// What the admission policies in the chart's last-verdict.yaml refuse. The cluster tests run the policies themselves.
import type { Json } from "../../sandbox/api.ts";
import { controllerOf } from "../cluster/snapshot.ts";
import type { Store } from "./store.ts";

const isLabelled = ({ metadata }: Json) => "kubeneeds.io/held" in (metadata.labels ?? {});

function statusOf(store: Store, top: Json, label: string): Json {
  const isOwn = ({ kind, spec }: Json) => kind === "NeedsStatus" && spec.workloadUID === top.metadata.uid;
  const found = store.objects.find(isOwn);
  return found?.metadata.labels?.[`kubeneeds.io/${label}`] && found.status;
}

function revisionOf(pod: Json): string {
  const { kind, uid } = controllerOf(pod);
  return kind === "StatefulSet" || kind === "DaemonSet"
    ? `${uid}.${pod.metadata.labels["controller-revision-hash"]}`
    : uid;
}

export function refusesPod(store: Store, top: Json, pod: Json): boolean {
  const { waiting, started } = statusOf(store, top, "waiting") ?? {};
  const [revision, annotations] = [revisionOf(pod), pod.metadata.annotations ?? {}];
  if (!waiting || isLabelled(pod) || annotations["kubeneeds.io/checked"] === revision) return false;
  const hasNeeds = waiting.byPolicy || "kubeneeds.io/inherited" in annotations || "kubeneeds.io/needs" in annotations;
  return hasNeeds && !started?.[revision] && !waiting.spared.includes(revision);
}

/** Takes an old pod that is to be deleted, or an old ReplicaSet that is to lose pods. */
export function refusesStop(store: Store, top: Json, old: Json): boolean {
  const { keptRollout, held, started } = statusOf(store, top, "held") ?? {};
  if (!keptRollout) return false;
  const neverRan = isLabelled(old) && old.metadata.annotations["kubeneeds.io/verdict"] !== "wait-again";
  if (old.kind === "Pod") return !neverRan && revisionOf(old) !== keptRollout.revision;
  const { uid } = old.metadata;
  return !held?.[uid] || started?.[uid] || old.status.readyReplicas > 0;
}
