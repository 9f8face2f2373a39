import { CONDITION, INHERITED, TIMED_OUT } from "../../api/keys.ts";
import { templatePath } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { fromLabelSelector, type LabelSelector } from "../../needs/selector.ts";
import { conditionOf } from "../../readiness/conditions.ts";
import { at, numberAt, textAt } from "../../readiness/fields.ts";
import { digest } from "../../util/digest.ts";
import { sortedJson } from "../../util/json.ts";
import { type Chain, controllerOf, type Rollout, type Template, type Workload, workloadOf } from "./workload.ts";

export const REVISION_HASH = "controller-revision-hash";
const DAEMON_SET_GENERATION = "deprecated.daemonset.template.generation";
/** Controllers add these to the templates that they copy. */
const ADDED_LABEL = /^(pod-template-hash|(batch\.kubernetes\.io\/)?(controller-uid|job-name))$/;
export const DESIRED_REPLICAS = "deployment.kubernetes.io/desired-replicas";
const JOB_ENDS = ["Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"];

/** A workload as the API server holds it, with what its controller reports. One under review has no such facts. */
export function observedWorkload(object: KubeObject): Workload {
  const { kind, metadata, status } = object;
  const workload = workloadOf(object);
  workload.created = Date.parse(metadata?.creationTimestamp ?? "");
  if (kind === "Pod") return workload;
  workload.lacksPods = !metadata?.deletionTimestamp && lacksPods(object);
  workload.running = isRunning(object);
  if (metadata?.deletionTimestamp) workload.deleting = true;
  workload.generation = metadata?.generation;
  workload.digest = templateDigest(object);
  workload.rollout = rolloutOf(object);
  if (kind === "CronJob") workload.replacesRuns = at(object.spec, "concurrencyPolicy") === "Replace";
  if (kind === "Deployment")
    workload.progressDeadlineMs = (numberAt(object.spec, "progressDeadlineSeconds") ?? 0) * 1000;
  if (kind === "Job") workload.timedOut = metadata?.annotations?.[TIMED_OUT] !== undefined;
  if (kind === "DaemonSet") workload.template = metadata?.annotations?.[DAEMON_SET_GENERATION];
  else if (kind !== "StatefulSet") workload.template = workload.digest;
  else if (isObserved(object)) workload.template = textAt(status, "updateRevision");
  return workload;
}

/** Equal for a workload and each ReplicaSet, Job or ControllerRevision that was made from its present template. */
export function templateDigest(object: KubeObject): string {
  const { kind = "" } = object;
  const { metadata, spec } = (at(object, ...templatePath(kind)) ?? {}) as Template;
  const { [INHERITED]: byLabel, ...labels } = metadata?.labels ?? {};
  const { [INHERITED]: byAnnotation, ...annotations } = metadata?.annotations ?? {};
  const own = Object.entries(labels).filter(([key]) => !ADDED_LABEL.test(key));
  // A ControllerRevision has the same fields in another order.
  const unmarked = digest([own, annotations, isHashed(kind) ? sortedJson(spec) : spec]);
  return (byLabel ?? byAnnotation) === undefined ? unmarked : `${unmarked}-${digest([byLabel, byAnnotation])}`;
}

/** The digest that the same template would have with no marker. */
export function withoutMarker(templateDigest: string): string {
  return templateDigest.split("-")[0] ?? "";
}

function rolloutOf(object: KubeObject): Rollout | undefined {
  const { kind, metadata, spec, status } = object;
  const has = (key: string): number => numberAt(status, key) ?? 0;
  const replicas = numberAt(spec, "replicas") ?? 1;
  const observed = isObserved(object);
  const needsMet = conditionOf(object, CONDITION)?.status;
  const complete = (wanted: number, ...keys: string[]): boolean => observed && keys.every((key) => has(key) === wanted);
  const outdated = (all: string, updated: string): boolean | undefined =>
    at(spec, "updateStrategy", "type") === "OnDelete" ? false : observed ? has(updated) < has(all) : undefined;
  const selector = (): Rollout["selector"] => fromLabelSelector(at(spec, "selector") as LabelSelector | undefined);
  switch (kind) {
    case "ReplicaSet": {
      const desired = Number(metadata?.annotations?.[DESIRED_REPLICAS] ?? replicas);
      const active = replicas > 0;
      const complete = active && desired > 0 && has("readyReplicas") >= desired;
      return { complete, active, desired, short: replicas < desired };
    }
    case "Deployment": {
      const recreates = at(spec, "strategy", "type") === "Recreate";
      const done = complete(replicas, "replicas", "updatedReplicas", "readyReplicas");
      return { complete: done, recreates, desired: replicas, needsMet };
    }
    case "StatefulSet": {
      const first = numberAt(spec, "ordinals", "start") ?? 0;
      const currentRevision = textAt(status, "currentRevision");
      // Pods below a partition are never updated.
      const partition = numberAt(spec, "updateStrategy", "rollingUpdate", "partition");
      const staying = Math.min(partition ?? 0, replicas);
      return {
        complete: complete(replicas, "replicas", "readyReplicas") && has("updatedReplicas") >= replicas - staying,
        outdated: outdated("replicas", "updatedReplicas"),
        mayOnlyTerminate: observed && (currentRevision === textAt(status, "updateRevision") || !has("currentReplicas")),
        ordinals: [first, first + replicas],
        currentRevision,
        partition: partition === undefined ? undefined : first + partition,
        selector: selector(),
        needsMet,
      };
    }
    case "DaemonSet":
      return {
        complete: complete(has("desiredNumberScheduled"), "updatedNumberScheduled", "numberReady"),
        outdated: outdated("currentNumberScheduled", "updatedNumberScheduled"),
        misscheduled: has("numberMisscheduled") > 0,
        selector: selector(),
        needsMet,
      };
  }
}

function isObserved({ metadata, status }: KubeObject): boolean {
  return numberAt(status, "observedGeneration") === metadata?.generation;
}

/** A Deployment's ReplicaSet that wants no pod and has none, as after a rollout. */
export function isScaledDown(set: KubeObject): boolean {
  const empty = numberAt(set.spec, "replicas") === 0 && !numberAt(set.status, "replicas");
  return empty && isObserved(set) && controllerOf(set)?.kind === "Deployment";
}

export function hasEnded(job: KubeObject): boolean {
  return JOB_ENDS.some((type) => conditionOf(job, type)?.status === "True");
}

function lacksPods(object: KubeObject): boolean {
  const { kind, spec, status } = object;
  const has = (key: string): number => numberAt(status, key) ?? 0;
  if (kind === "Deployment" || kind === "CronJob") return false;
  if (kind === "Job") {
    // With no `completions`, a Job makes no more pods once one has succeeded.
    const left = (numberAt(spec, "completions") ?? (has("succeeded") > 0 ? 0 : Infinity)) - has("succeeded");
    const wanted = Math.min(numberAt(spec, "parallelism") ?? 1, left);
    return !hasEnded(object) && at(spec, "suspend") !== true && has("active") < wanted;
  }
  if (kind !== "DaemonSet") return has("replicas") < (numberAt(spec, "replicas") ?? 1);
  const made = hasSurge(spec) ? "updatedNumberScheduled" : "currentNumberScheduled";
  return has(made) < has("desiredNumberScheduled");
}

/** With a surge, a DaemonSet's old pod stays on its node until the new one is made. */
function hasSurge(spec: unknown): boolean {
  const surge = at(spec, "updateStrategy", "rollingUpdate", "maxSurge");
  return Boolean(surge) && surge !== "0%";
}

function isRunning(object: KubeObject): boolean {
  const has = (key: string): number => numberAt(object.status, key) ?? 0;
  if (object.kind === "ReplicaSet") return has("readyReplicas") > 0;
  const [all, updated, ready] =
    object.kind === "DaemonSet"
      ? ["currentNumberScheduled", "updatedNumberScheduled", "numberReady"]
      : ["replicas", "updatedReplicas", "readyReplicas"];
  return isHashed(object.kind ?? "") && isObserved(object) && has(ready) > has(all) - has(updated);
}

/** Whether the topmost owner's template has moved on from the one that this pod is made from. */
export function isSuperseded([pod, owner, top]: Chain): boolean {
  const differ = (own: string | undefined, wanted: string | undefined): boolean => !!own && !!wanted && own !== wanted;
  if (top) return differ(owner?.template, top.template);
  if (owner?.kind === "StatefulSet") return differ(pod.labels?.[REVISION_HASH], owner.template);
  // A DaemonSet that is applied again after an orphaning counts from 1, so its pods may be ahead of it.
  return owner?.kind === "DaemonSet" && Number(pod.labels?.["pod-template-generation"]) < Number(owner.template);
}

/** A Deployment may have moved on. Its old ReplicaSet keeps a copy of the annotations that it last had as the newest. */
export function asItWasMade(chain: Chain): Chain {
  const [self, owner, top] = chain;
  return top && owner?.kind === "ReplicaSet" && isSuperseded(chain)
    ? [self, owner, { ...top, outer: owner.outer }]
    : chain;
}

/**
 * Names the revision of a controller's pod: the uid of its ReplicaSet or Job, or that of its StatefulSet or
 * DaemonSet, a dot and the template's hash. A bare pod has none.
 */
export function revisionOf({ owner, labels }: Workload): string | undefined {
  if (!owner) return undefined;
  return isHashed(owner.kind) ? `${owner.uid}.${labels?.[REVISION_HASH] ?? ""}` : owner.uid;
}

/** Whether one object of this kind has many revisions of its own. */
export function isHashed(kind: string): boolean {
  return kind === "StatefulSet" || kind === "DaemonSet";
}

/** The owner's uid, and the template's hash if there is one. */
export function partsOf(revision: string): { uid: string; hash?: string } {
  const dot = revision.indexOf(".");
  return dot < 0 ? { uid: revision } : { uid: revision.slice(0, dot), hash: revision.slice(dot + 1) };
}

/** The same revision, once its StatefulSet or DaemonSet has been orphaned and applied again with this uid. */
export function revisionUnder(uid: string, revision: string): string {
  const { hash } = partsOf(revision);
  return hash === undefined ? revision : `${uid}.${hash}`;
}

/** The ControllerRevision behind a StatefulSet's or DaemonSet's pod. Only the former's label holds the whole name. */
export function controllerRevisionOf({ owner, labels }: Workload): string | undefined {
  const hash = labels?.[REVISION_HASH];
  if (!hash) return undefined;
  if (owner?.kind === "StatefulSet") return hash;
  return owner?.kind === "DaemonSet" ? `${owner.name}-${hash}` : undefined;
}
