import { isDeepStrictEqual } from "node:util";
import { ENABLED, PREFIX } from "../api/keys.ts";
import { templatePath, workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { Situation } from "../core/binding/action.ts";
import { wasRestored } from "../core/binding/restore.ts";
import { makerOf, type User } from "../core/workloads/makers.ts";
import type { Pod } from "../core/workloads/pod.ts";
import {
  type ExtraKind,
  extraTemplatePath,
  type Template,
  titleOf,
  type Workload,
  workloadOf,
  type WorkloadRef,
} from "../core/workloads/workload.ts";
import { isBuiltIn } from "../readiness/built-in.ts";
import { at, listAt } from "../readiness/fields.ts";
import { printable } from "../util/text.ts";
import type { AdmissionRequest } from "./review.ts";

/** The workload, or other object, in a request. */
export interface Subject {
  /** Empty for a cluster-scoped object. */
  namespace: string;
  /** It is judged for its label alone, so only its own annotations count, and no policy does. */
  byLabel?: boolean;
  /** Its kind is not in this replica's `extraKinds`. Helm changes the webhook entries before it replaces the replicas. */
  unlisted?: boolean;
  object: KubeObject;
  old?: KubeObject;
  user: User;
  /** As the client names itself, such as `kubectl-patch`. */
  fieldManager?: string;
  self: Workload;
  situation: Situation;
  /** Both are true on create. */
  templateChanged: boolean;
  declarationChanged: boolean;
}

/** Undefined if the request is about nothing that the gate judges. */
export function subjectOf(request: AdmissionRequest, extraKinds: readonly ExtraKind[]): Subject | undefined {
  const { object, userInfo: user, dryRun = false } = request;
  const { group, kind } = request.kind;
  const builtIn = workloadResource(kind)?.group === group;
  // The API server gives a Namespace as its own namespace, which would show its author all that is in there.
  const namespace = group === "" && kind === "Namespace" ? "" : (request.namespace ?? "");
  const listed = extraKinds.find((each) => each.group === group && each.kind === kind);
  const known = namespace !== "" && (builtIn || listed !== undefined);
  const byLabel =
    !known && !builtIn && request.operation === "CREATE" && object?.metadata?.labels?.[ENABLED] === "true";
  const unlisted = !known && !byLabel && namespace !== "" && !isBuiltIn(group);
  if (!object || !(known || byLabel || unlisted)) return undefined;
  const extra = builtIn ? undefined : (listed ?? { group, kind });
  const old = request.operation === "UPDATE" ? (request.oldObject ?? undefined) : undefined;
  // An added kind may share a built-in's name, as OpenKruise's StatefulSet does.
  const name = extra && workloadResource(kind) ? `${kind}.${group}` : kind;
  const path = byLabel ? null : extra ? extraTemplatePath(extra, object) : templatePath(kind);
  const read = (each: KubeObject): Workload => workloadOf(each.kind === name ? each : { ...each, kind: name }, path);
  const self = read(object);
  const was = old && read(old);
  const update = old !== undefined;
  const revised = (each: KubeObject): unknown => revisionPart(name, at(each, ...(path ?? ["spec"])));
  const gateable = name === "Pod" && !update && !(object as Pod).spec?.nodeName;
  const madeBy = makerOf(user, object, self, update);
  return {
    namespace,
    byLabel,
    unlisted,
    object,
    old,
    user,
    fieldManager: request.options?.fieldManager,
    self,
    templateChanged: !old || (name !== "Pod" && !isDeepStrictEqual(revised(object), revised(old))),
    declarationChanged: !was || !isDeepStrictEqual([self.outer, self.inner], [was.outer, was.inner]),
    situation: {
      title: printable(titleOf(self), 300),
      kind: name,
      extraKind: extra !== undefined,
      update,
      dryRun,
      madeBy,
      gateable,
      restored: wasRestored(self) && !update && madeBy !== "controller" && (gateable || name !== "Pod"),
    },
  };
}

/** A create, or an update of the pod template or the declaration. */
export function isChanged({ templateChanged, declarationChanged }: Subject): boolean {
  return templateChanged || declarationChanged;
}

/** For an Event about it. The uid is empty until the API server has given it one. */
export function referentOf({ namespace, object: { apiVersion = "", kind = "" }, self }: Subject): WorkloadRef {
  return { namespace, kind: self.kind, name: self.name, uid: self.uid, type: { apiVersion, kind } };
}

/** What a queue such as Kueue sets on a Job's template as it resumes the Job. It may resize the containers too. */
const PLACEMENT = ["nodeSelector", "tolerations", "affinity", "schedulingGates", "resources"];

/**
 * The part of a pod template whose change makes a new revision. A Job or ReplicaSet is one revision, whose template's
 * labels and annotations Kueue and Argo Rollouts edit in place. The gate's own keys always count.
 */
function revisionPart(kind: string, template: unknown): unknown {
  if (kind !== "Job" && kind !== "ReplicaSet") return template;
  const { metadata, spec: whole } = (template ?? {}) as Template;
  const only = (map: unknown, keep: (key: string) => boolean): object =>
    Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => keep(key)));
  const unsized = (key: string): unknown[] =>
    listAt(whole, key).map((each) => only(each, (field) => field !== "resources"));
  const spec =
    kind === "Job"
      ? { ...(whole as object), containers: unsized("containers"), initContainers: unsized("initContainers") }
      : whole;
  return [
    ...[metadata?.labels, metadata?.annotations].map((map) => only(map, (key) => key.startsWith(PREFIX))),
    only(spec, (key) => kind !== "Job" || !PLACEMENT.includes(key)),
  ];
}
