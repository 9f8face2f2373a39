import { isDeepStrictEqual } from "node:util";
import { printable } from "../util/text.ts";
import { workloadResource } from "../api/resource.ts";
import type { Situation } from "../policy/decide.ts";
import { makerOf, type User } from "../policy/makers.ts";
import type { Pod } from "../policy/pod.ts";
import {
  at,
  type ExtraKind,
  extraTemplatePath,
  templatePath,
  titleOf,
  type Workload,
  workloadOf,
  type WorkloadRef,
} from "../policy/workload.ts";
import type { KubeObject } from "../api/object.ts";
import type { AdmissionRequest } from "./review.ts";

/** The workload in a request. */
export interface Subject {
  namespace: string;
  object: KubeObject;
  old?: KubeObject;
  user: User;
  self: Workload;
  situation: Situation;
  /** Both are true on create. */
  templateChanged: boolean;
  declarationChanged: boolean;
}

/** Undefined if the request is not about a workload. */
export function subjectOf(request: AdmissionRequest, extraKinds: readonly ExtraKind[]): Subject | undefined {
  const { object, namespace = "", userInfo: user, dryRun = false } = request;
  const { group, kind } = request.kind;
  const builtIn = workloadResource(kind)?.group === group;
  const extra = builtIn ? undefined : extraKinds.find((each) => each.group === group && each.kind === kind);
  if (!object || (!builtIn && !extra)) return undefined;
  const old = request.operation === "UPDATE" ? (request.oldObject ?? undefined) : undefined;
  // An added kind may share a built-in's name, as OpenKruise's StatefulSet does.
  const name = extra && workloadResource(kind) ? `${kind}.${group}` : kind;
  const path = extra ? extraTemplatePath(extra, object) : templatePath(kind);
  const read = (each: KubeObject): Workload => workloadOf(each.kind === name ? each : { ...each, kind: name }, path);
  const self = read(object);
  const was = old && read(old);
  const update = old !== undefined;
  const compared = path ?? ["spec"];
  return {
    namespace,
    object,
    old,
    user,
    self,
    templateChanged: !old || (name !== "Pod" && !isDeepStrictEqual(at(object, compared), at(old, compared))),
    declarationChanged: !was || !isDeepStrictEqual([self.outer, self.inner], [was.outer, was.inner]),
    situation: {
      title: printable(titleOf(self), 300),
      kind: name,
      extraKind: extra !== undefined,
      update,
      dryRun,
      madeBy: makerOf(user, object, self, update),
      gateable: name === "Pod" && !update && !(object as Pod).spec?.nodeName,
    },
  };
}

/** For an Event about it. The uid is empty until the API server has given it one. */
export function referentOf({ namespace, object: { apiVersion = "", kind = "" }, self }: Subject): WorkloadRef {
  return { namespace, kind: self.kind, name: self.name, uid: self.uid, type: { apiVersion, kind } };
}
