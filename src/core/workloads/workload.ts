import { INHERITED } from "../../api/keys.ts";
import { JOB_TEMPLATE, makes, TEMPLATE, templatePath, workloadResource } from "../../api/kinds.ts";
import type { KubeObject, Metadata, OwnerReference } from "../../api/object.ts";
import { groupVersion } from "../../api/resource.ts";
import type { Labels, Selector } from "../../needs/need.ts";
import { at, listAt, textAt } from "../../readiness/fields.ts";
import { type Declaration, declare, layerOf } from "../declarations/declaration.ts";
import { isOurContainer } from "./init-container.ts";
import { operatorIn } from "./operators.ts";

/** A kind that a chart value adds. If it has no pod template, any change to its spec counts as a change. */
export interface ExtraKind {
  group: string;
  kind: string;
  templatePath?: readonly string[];
}

export interface Template {
  metadata?: Metadata;
  spec?: unknown;
}

/** An added kind's template is where the chart says, else at `spec.template` if that exists. */
export function extraTemplatePath({ templatePath }: ExtraKind, object: KubeObject): readonly string[] | null {
  return templatePath ?? (at(object, ...TEMPLATE) === undefined ? null : TEMPLATE);
}

export interface Owner extends Pick<OwnerReference, "kind" | "name" | "uid"> {
  /** How to refer to it, if it is not a built-in workload. */
  type?: Pick<OwnerReference, "apiVersion" | "kind">;
}

export interface WorkloadRef extends Owner {
  namespace: string;
}

export function referenceTo({ kind, name, uid, type }: Owner): Owner & { apiVersion: string } {
  const resource = workloadResource(kind);
  return { apiVersion: resource ? groupVersion(resource) : "", kind, name, uid, ...type };
}

/** How far a workload is from running only its present template. Counts are left out, since they change with every pod. */
export interface Rollout {
  /** All the pods that it wants have its present template, and are ready. For a ReplicaSet, all that its Deployment wants. */
  complete: boolean;
  /** A ReplicaSet that wants pods. */
  active?: boolean;
  /** A Deployment's replicas. For a ReplicaSet, its Deployment's when it was last scaled. */
  desired?: number;
  /** A ReplicaSet that has fewer replicas than that. */
  short?: boolean;
  /** A StatefulSet or DaemonSet whose controller has pods to update. Absent until that controller has seen the template. */
  outdated?: boolean;
  /** A StatefulSet does not count a terminating pod as updated. Its counts leave open whether that is all there is to it. */
  mayOnlyTerminate?: boolean;
  /** A Deployment whose strategy is Recreate. */
  recreates?: boolean;
  ordinals?: [number, number];
  /** The hash from which a StatefulSet makes the pods that it has yet to update. */
  currentRevision?: string;
  /** The ordinal from which it makes them from its template instead. Absent if its spec does not say. */
  partition?: number;
  /** A DaemonSet has pods on nodes that it no longer selects. */
  misscheduled?: boolean;
  /** A StatefulSet's or DaemonSet's. */
  selector?: Selector;
  /** The status of our condition on it. */
  needsMet?: string;
}

/** The little that the gate keeps of a workload. */
export interface Workload extends Owner {
  labels?: Labels;
  podLabels?: Labels;
  /** Its controller, if that is a built-in kind that makes this kind. */
  owner?: Owner;
  /** A pod's controller, if that is a custom resource. */
  operator?: Owner;
  /** The declaration's layers outside the pod template: its own annotations, then a CronJob's job template's. */
  outer?: readonly Labels[];
  /** The declaration's layer on the pod template. */
  inner?: Labels;
  /** The pod template carries the marker. */
  marked: boolean;
  /** The pod template's images, by container, with those of init containers last. */
  images?: Labels;
  /** Its pods have the priority class `system-node-critical`, as a network or storage agent's do. */
  nodeCritical?: true;

  // Only `observedWorkload` gives the rest.
  /** Epoch ms, in whole seconds. */
  created?: number;
  generation?: number;
  deleting?: boolean;
  /** Tells its present pod template from earlier ones, as its pods' labels or its ReplicaSets do. */
  template?: string;
  /** `templateDigest` of its present pod template. */
  digest?: string;
  /** Of a Deployment, StatefulSet, DaemonSet or ReplicaSet. */
  rollout?: Rollout;
  /** A CronJob whose `concurrencyPolicy` is Replace. */
  replacesRuns?: boolean;
  /** It makes pods, and has fewer than it wants. */
  lacksPods?: boolean;
  /** Its controller reports a ready pod of its present template. */
  running?: boolean;
  progressDeadlineMs?: number;
  /** A Job that the gate resumed when its timeout passed. */
  timedOut?: boolean;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata?.ownerReferences?.find((reference) => reference.controller);
}

/** `path` leads to the pod template, and is null for a kind that has none. */
export function workloadOf(
  object: KubeObject,
  path: readonly string[] | null = templatePath(object.kind ?? ""),
): Workload {
  const { kind = "", metadata } = object;
  const template = (path ? at(object, ...path) : undefined) as Template | undefined;
  const jobTemplate = kind === "CronJob" ? (at(object, ...JOB_TEMPLATE) as Template | undefined) : undefined;
  const outer =
    template === object
      ? []
      : [layerOf(metadata?.annotations), layerOf(jobTemplate?.metadata?.annotations)].filter(
          (layer) => layer !== undefined,
        );
  const controller = controllerOf(object);
  const made = controller && makes(controller, kind);
  return {
    kind,
    name: metadata?.name || metadata?.generateName || "",
    uid: metadata?.uid ?? "",
    labels: metadata?.labels,
    podLabels: template?.metadata?.labels,
    owner: made ? { kind: controller.kind, name: controller.name, uid: controller.uid } : undefined,
    ...(kind === "Pod" && controller && !made && { operator: operatorIn(controller) }),
    outer: outer.length > 0 ? outer : undefined,
    inner: layerOf(template?.metadata?.annotations),
    marked: [template?.metadata?.annotations, template?.metadata?.labels, jobTemplate?.metadata?.labels].some(
      (map) => map?.[INHERITED] !== undefined,
    ),
    images: containerImages(template?.spec),
    ...(at(template?.spec, "priorityClassName") === "system-node-critical" && { nodeCritical: true }),
  };
}

function containerImages(spec: unknown): Labels {
  const images: Record<string, string> = {};
  for (const key of ["containers", "initContainers"])
    for (const each of listAt(spec, key))
      if (!isOurContainer(each)) images[textAt(each, "name")] = textAt(each, "image");
  return images;
}

/** A workload and its owners, innermost first: Pod, ReplicaSet, Deployment. */
export type Chain = readonly [Workload, ...Workload[]];

export function topOf(chain: Chain): Workload {
  return chain.at(-1) ?? chain[0];
}

/** A chain of owners. With `lost`, it stops short at an owner that could not be found. */
export interface Lineage {
  chain: Chain;
  lost?: Owner;
}

export function lineageOf(self: Workload, find: (owner: Owner) => Workload | undefined): Lineage {
  const chain: [Workload, ...Workload[]] = [self];
  for (let { owner } = self; owner;) {
    const found = find(owner);
    if (found?.uid !== owner.uid) return { chain, lost: owner };
    chain.push(found);
    ({ owner } = found);
  }
  return { chain };
}

/**
 * What the first of a chain inherits. With the marker it follows the topmost owner, and only that one: a Deployment's
 * annotations are copied to its ReplicaSets, and stay there after they are removed.
 */
export function inheritedLayers(chain: Chain): readonly Labels[] {
  return chain[0].marked && chain.length > 1 ? (topOf(chain).outer ?? []) : [];
}

/** What the first of a chain declares, and inherits. */
export function declarationOf(chain: Chain): Declaration | undefined {
  const [self] = chain;
  const own = self.kind === "ReplicaSet" && chain.length > 1 ? [] : (self.outer ?? []);
  return declare(self.owner?.kind ?? self.kind, [...inheritedLayers(chain), ...own, self.inner]);
}

/** The pod that a workload's template gives. Only a StatefulSet's pod names are known beforehand, and a need may name one. */
export function podOf({ kind, name, uid, podLabels, inner, marked, images }: Workload): Workload {
  const own = `${name}-${kind === "StatefulSet" ? "0" : ""}`;
  return {
    kind: "Pod",
    name: own,
    uid: "",
    labels: podLabels,
    podLabels,
    owner: { kind, name, uid },
    inner,
    marked,
    images,
  };
}

/** The images that the first of a chain runs, less those of containers that a webhook added to its owner's template. */
export function imagesOf([self, owner]: Chain): string[] {
  // A ReplicaSet's or Job's template is its pods' own, and has the images as written, before any webhook rewrote them.
  if (self.kind === "Pod" && (owner?.kind === "ReplicaSet" || owner?.kind === "Job"))
    return Object.values(owner.images ?? {});
  const written = Object.entries(self.images ?? {}).filter(
    ([name]) => !owner?.images || Object.hasOwn(owner.images, name),
  );
  return written.map(([, image]) => image);
}

/** As kubectl takes it: `deployment/api`. */
export function titleOf({ kind, name }: { kind: string; name: string }): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** What a topmost workload is reported as: itself or, for an operator's pod, its owner, with the pod as the template. */
export function reportedAs(top: Workload): Workload {
  const { operator, podLabels, inner, images } = top;
  return operator ? { ...operator, podLabels, inner, images, marked: false } : top;
}
