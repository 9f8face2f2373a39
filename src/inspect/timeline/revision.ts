import type { KubeObject } from "../../api/object.ts";
import { numberAt, textAt } from "../../readiness/fields.ts";
import { createdAt } from "./stamps.ts";

/** The objects that an object controls: ReplicaSets, ControllerRevisions, Jobs and pods. */
export type Owned = (owner: KubeObject) => readonly KubeObject[];

export interface NewestRevision {
  /** Its ReplicaSet, ControllerRevision or Job, or else the workload. Absent if the caller may not read it. */
  object?: KubeObject;
  /** Its key in a NeedsStatus. */
  key: string;
  /** Less those that are being deleted. */
  pods: readonly KubeObject[];
  /** A rollback renumbers an old ReplicaSet or ControllerRevision, which keeps its creation time. */
  rolledBackTo: boolean;
}

/** Undefined for a Deployment with no ReplicaSet, or a CronJob with no Job. */
export function newestRevision(top: KubeObject, owned: Owned): NewestRevision | undefined {
  const ofKind = (owner: KubeObject, kind: string): KubeObject[] =>
    owned(owner).filter((each) => each.kind === kind && !each.metadata?.deletionTimestamp);
  const newest = (kind: string, rank: (each: KubeObject) => number): KubeObject | undefined =>
    ofKind(top, kind)
      .sort((a, b) => rank(a) - rank(b))
      .at(-1);
  const isRollback = (object?: KubeObject): boolean =>
    !!object && object !== top && ofKind(top, object.kind ?? "").some((each) => createdAt(each) > createdAt(object));
  const whole = (object?: KubeObject): NewestRevision | undefined =>
    object && {
      object,
      key: object.metadata?.uid ?? "",
      pods: object.kind === "Pod" ? [object] : ofKind(object, "Pod"),
      rolledBackTo: isRollback(object),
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
    rolledBackTo: isRollback(object),
  };
}
