import { distance } from "fastest-levenshtein";
import type { KubeObject } from "../api/object.ts";
import { isBuiltIn } from "../readiness/built-in.ts";
import { groupOf, textAt } from "../readiness/fields.ts";
import { nearest, quoted } from "../util/text.ts";

export interface KnownType {
  group: string;
  kind: string;
  /** In lower case. */
  spellings: string[];
}

// Offline there is no discovery. By group: each kind, with its short names.
const BUILT_IN: Readonly<Record<string, string>> = {
  "": `ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits Namespace:ns Node:no PersistentVolume:pv Pod:po PodTemplate
       PersistentVolumeClaim:pvc ReplicationController:rc ResourceQuota:quota Secret Service:svc ServiceAccount:sa`,
  apps: "ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts",
  batch: "CronJob:cj Job",
  autoscaling: "HorizontalPodAutoscaler:hpa",
  policy: "PodDisruptionBudget:pdb",
  "admissionregistration.k8s.io": `MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy
       MutatingAdmissionPolicyBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding`,
  "apiextensions.k8s.io": "CustomResourceDefinition:crd:crds",
  "apiregistration.k8s.io": "APIService",
  "certificates.k8s.io": "CertificateSigningRequest:csr",
  "coordination.k8s.io": "Lease",
  "discovery.k8s.io": "EndpointSlice",
  "events.k8s.io": "Event",
  "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
  "networking.k8s.io": "Ingress:ing IngressClass IPAddress:ip NetworkPolicy:netpol ServiceCIDR",
  "node.k8s.io": "RuntimeClass",
  "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
  "resource.k8s.io": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
  "scheduling.k8s.io": "PriorityClass:pc",
  "storage.k8s.io": "CSIDriver CSINode CSIStorageCapacity StorageClass:sc VolumeAttachment VolumeAttributesClass:vac",
};

export function typeOf(group: string, kind: string, others: readonly unknown[] = []): KnownType {
  const singular = kind.toLowerCase();
  const plural = singular
    .replace(/ss$/, "sse")
    .replace(/(?<![aeiou])y$/, "ie")
    .replace(/s?$/, "s");
  return { group, kind, spellings: [singular, plural, ...others.filter((name) => typeof name === "string")] };
}

export const BUILT_IN_TYPES: readonly KnownType[] = Object.entries(BUILT_IN).flatMap(([group, entries]) =>
  entries.split(/\s+/).map((entry) => {
    const [kind = "", ...short] = entry.split(":");
    return typeOf(group, kind, short);
  }),
);

/** `route` is a type of its own, and only two edits from `role`, so a short word must be closer than a long one. */
export function likelySlipOf(word: string, spellings: Iterable<string>): string | undefined {
  const alike = [...spellings].filter(
    (name) => name.length > 2 && word.length > 2 && (name[0] === word[0] || word.length > 8),
  );
  const guess = nearest(word, alike);
  return guess && (word.length > 6 || guess.length === word.length || distance(word, guess) === 1) ? guess : undefined;
}

/**
 * What is wrong with an object whose `kind` or `apiVersion` is a near miss of a built-in one. Kubernetes has kinds that
 * the table lacks, and a CRD may reuse a built-in's name, so any other unknown type passes.
 */
export function misspeltBuiltIn(object: KubeObject): { field: "kind" | "apiVersion"; message: string } | undefined {
  const [group, kind] = [groupOf(object), textAt(object, "kind")];
  const inGroup = BUILT_IN_TYPES.filter((type) => type.group === group);
  if (inGroup.some((type) => type.kind === kind)) return undefined;
  const word = kind.normalize("NFKC").trim().toLowerCase();
  const spelt = (types: readonly KnownType[], text = "") => types.find(({ spellings }) => spellings.includes(text));

  const homes = BUILT_IN_TYPES.filter((type) => isBuiltIn(group) || distance(type.group, group.toLowerCase()) <= 1);
  const slipIn = (types: readonly KnownType[]) =>
    spelt(
      types,
      likelySlipOf(
        word,
        types.map((type) => type.kind.toLowerCase()),
      ),
    );
  const meant = spelt(inGroup, word) ?? spelt(homes, word) ?? slipIn(inGroup) ?? slipIn(homes);
  if (!meant) return undefined;
  if (meant.group === group)
    return { field: "kind", message: `Kubernetes has no kind ${quoted(kind)}; did you mean ${meant.kind}?` };
  const type = `${quoted(kind)} in ${quoted(textAt(object, "apiVersion"))}`;
  const apiVersion = meant.group ? `${meant.group}/v1` : "v1";
  return {
    field: "apiVersion",
    message: `Kubernetes has no kind ${type}; did you mean ${meant.kind} in ${apiVersion}?`,
  };
}
