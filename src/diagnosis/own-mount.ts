// Needs that only scheduling a pod, or mounting its volumes, can meet. A pod that is held for such a need waits for itself.
import type { KubeObject } from "../api/object.ts";
import { CLAIMS, type Resource, SECRETS, STORAGE_CLASSES } from "../api/resource.ts";
import type { Labels, ObjectNeed, Test } from "../needs/need.ts";
import { matches } from "../needs/selector.ts";
import { at, isFields, listAt, textAt } from "../readiness/fields.ts";
import { applyTests } from "../readiness/tests.ts";
import { printable } from "../util/text.ts";
import { claimsOf } from "./pod-trouble.ts";

const SECRET_PROVIDER_CLASSES: Resource = {
  group: "secrets-store.csi.x-k8s.io",
  version: "v1",
  plural: "secretproviderclasses",
  kind: "SecretProviderClass",
  namespaced: true,
};
const RESOURCE_CLAIMS: Resource = {
  group: "resource.k8s.io",
  version: "v1",
  plural: "resourceclaims",
  kind: "ResourceClaim",
  namespaced: true,
};

type Type = Pick<Resource, "group" | "kind">;

/** Looks an object up, in the pod's namespace if its type has one. The StorageClass named "" is the default class. */
export type Find = (resource: Resource, name: string) => KubeObject | undefined;

/** An object that is made, bound or allocated only once a pod has a node. */
export interface MountEffect {
  resource: Resource;
  name: string;
  labels?: Labels;
  /** Set if the object exists before then, to the object as it is until then. */
  before?: KubeObject;
  /** `secret/login is written only when a pod mounts secretproviderclass/vault` */
  cause: string;
}

/** What scheduling this pod and mounting its volumes brings about. */
export function mountEffects(pod: KubeObject, find: Find): MountEffect[] {
  return [...syncedSecrets(pod, find), ...lateClaims(pod, find), ...deviceClaims(pod, find)];
}

/** Whether a need on objects of this type stays unmet until the effect has happened. The caller compares namespaces. */
export function waitsForEffect(need: ObjectNeed, type: Type, effect: MountEffect): boolean {
  const { resource, name, labels, before } = effect;
  if (type.group !== resource.group || type.kind !== resource.kind) return false;
  if ((need.name ?? name) !== name || !matches(need.selector ?? [], labels)) return false;
  if (need.tests.some(({ kind }) => kind === "delete")) return false;
  // The default test of a claim passes while it waits for its first consumer, so only a `--for` can deadlock.
  return before ? need.tests.some((test) => isSetByScheduling(test, before)) : !need.optional;
}

/**
 * Why an unmet need of a held pod, in the pod's own namespace, waits for that pod. Undefined if it does not. It reads
 * nothing for a need on any other type. A pod in mode `init` is scheduled and mounts its volumes, so do not ask about one.
 */
export async function ownMountCause(
  need: ObjectNeed,
  type: Type,
  pod: KubeObject,
  read: (resource: Resource, name: string) => Promise<KubeObject | undefined>,
): Promise<string | undefined> {
  const effectsOf = EFFECTS.get(`${type.group}/${type.kind}`);
  const known = new Map<string, KubeObject | undefined>();
  // A claim names its StorageClass, so one round of reads can lead to another.
  while (effectsOf) {
    const unread = new Map<string, [Resource, string]>();
    const effects = effectsOf(pod, (resource, name) => {
      const key = `${resource.kind}/${name}`;
      if (name && !known.has(key)) unread.set(key, [resource, name]);
      return known.get(key);
    });
    if (unread.size === 0) return effects.find((effect) => waitsForEffect(need, type, effect))?.cause;
    await Promise.all([...unread].map(async ([key, wanted]) => known.set(key, await read(...wanted))));
  }
  return undefined;
}

const EFFECTS = new Map([
  ["/Secret", syncedSecrets],
  ["/PersistentVolumeClaim", lateClaims],
  ["resource.k8s.io/ResourceClaim", deviceClaims],
]);

export function mayWaitForMount({ group, kind }: Type): boolean {
  return EFFECTS.has(`${group}/${kind}`);
}

/** A pod, cut down to what `mountEffects` reads. Undefined if it can have no such effect. */
export function mountsOf({ metadata, spec }: KubeObject): KubeObject | undefined {
  const kinds = ["csi", "persistentVolumeClaim", "ephemeral"];
  const volumes = listAt(spec, "volumes").filter((volume) => kinds.some((kind) => at(volume, kind)));
  const resourceClaims = listAt(spec, "resourceClaims");
  if (volumes.length + resourceClaims.length === 0) return undefined;
  return { metadata: { name: metadata?.name }, spec: { volumes, resourceClaims } };
}

function isSetByScheduling(test: Test, before: KubeObject): boolean {
  if (test.kind !== "jsonpath" || !/status|volumeName|selected-node/.test(test.path)) return false;
  return applyTests(before, [test]).state !== "ready";
}

/** The Secrets Store CSI driver writes a class's `secretObjects` only while some pod mounts that class. */
function syncedSecrets({ spec }: KubeObject, find: Find): MountEffect[] {
  return listAt(spec, "volumes").flatMap((volume) => {
    const className = textAt(volume, "csi", "volumeAttributes", "secretProviderClass");
    const secrets = className ? listAt(find(SECRET_PROVIDER_CLASSES, className), "spec", "secretObjects") : [];
    return secrets.map((secret) => {
      const [name, labels] = [textAt(secret, "secretName"), at(secret, "labels")];
      const cause = printable(`secret/${name} is written only when a pod mounts secretproviderclass/${className}`, 600);
      return { resource: SECRETS, name, labels: isFields(labels) ? (labels as Labels) : undefined, cause };
    });
  });
}

function lateClaims(pod: KubeObject, find: Find): MountEffect[] {
  return claimsOf(pod).flatMap((name) => {
    const claim = find(CLAIMS, name);
    const className =
      textAt(claim, "metadata", "annotations", "volume.beta.kubernetes.io/storage-class") ||
      at(claim, "spec", "storageClassName");
    // An empty class name asks for no class at all, and a claim that names its volume binds at once.
    if (!claim || className === "" || textAt(claim.spec, "volumeName")) return [];
    const storageClass = find(STORAGE_CLASSES, typeof className === "string" ? className : "");
    if (at(storageClass, "volumeBindingMode") !== "WaitForFirstConsumer") return [];
    const reason = `storageclass/${textAt(storageClass, "metadata", "name")} is WaitForFirstConsumer`;
    return {
      resource: CLAIMS,
      name,
      labels: claim.metadata?.labels,
      before: { ...claim, status: { phase: "Pending" } },
      cause: printable(`pvc/${name} is bound only when a pod that uses it is scheduled, as ${reason}`, 600),
    };
  });
}

function deviceClaims({ spec }: KubeObject, find: Find): MountEffect[] {
  return listAt(spec, "resourceClaims").flatMap((entry) => {
    const name = textAt(entry, "resourceClaimName");
    const claim = name ? find(RESOURCE_CLAIMS, name) : undefined;
    if (!claim) return [];
    const cause = printable(`resourceclaim/${name} is allocated only when a pod that uses it is scheduled`, 600);
    return { resource: RESOURCE_CLAIMS, name, labels: claim.metadata?.labels, before: { ...claim, status: {} }, cause };
  });
}
