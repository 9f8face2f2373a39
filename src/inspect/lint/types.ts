import { distance } from "fastest-levenshtein";
import { nearest } from "../../util/text.ts";
import type { KubeObject } from "../../api/object.ts";
import { at } from "../../policy/workload.ts";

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
  "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
  "networking.k8s.io": "Ingress:ing IngressClass IPAddress:ip NetworkPolicy:netpol ServiceCIDR",
  "node.k8s.io": "RuntimeClass",
  "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
  "resource.k8s.io": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
  "scheduling.k8s.io": "PriorityClass:pc",
  "storage.k8s.io": "CSIDriver CSINode CSIStorageCapacity StorageClass:sc VolumeAttachment VolumeAttributesClass:vac",
};

const CLUSTER_SCOPED =
  /^(Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|Cluster\w+|\w+Class|CSI(Driver|Node)|(Mutating|Validating)\w+|NeedSet)$/;

function typeOf(group: string, kind: string, others: readonly unknown[] = []): KnownType {
  const singular = kind.toLowerCase();
  const plural = singular
    .replace(/ss$/, "sse")
    .replace(/(?<![aeiou])y$/, "ie")
    .replace(/s?$/, "s");
  return { group, kind, spellings: [singular, plural, ...others.filter((name) => typeof name === "string")] };
}

export function groupOf({ apiVersion = "" }: KubeObject): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** The built-in types, and those that a set of manifests defines or uses. */
export class KnownTypes {
  private readonly types = new Map<string, KnownType>();
  private readonly scopes = new Map<string, unknown>();

  constructor(objects: readonly KubeObject[]) {
    const add = (type: KnownType) => {
      if (!this.types.has(`${type.group}/${type.kind}`)) this.types.set(`${type.group}/${type.kind}`, type);
    };
    for (const [group, entries] of Object.entries(BUILT_IN)) {
      for (const [kind = "", ...short] of entries.split(/\s+/).map((entry) => entry.split(":")))
        add(typeOf(group, kind, short));
    }
    for (const { spec } of objects.filter(({ kind }) => kind === "CustomResourceDefinition")) {
      const [kind, ...names] = ["kind", "plural", "singular", "shortNames"].map((name) => at(spec, ["names", name]));
      const group = at(spec, ["group"]);
      if (typeof group !== "string" || typeof kind !== "string") continue;
      add(typeOf(group, kind, names.flat()));
      this.scopes.set(`${group}/${kind}`, at(spec, ["scope"]));
    }
    for (const object of objects) add(typeOf(groupOf(object), object.kind ?? ""));
  }

  resolve(text: string): KnownType | undefined {
    const [word, group] = split(text);
    return this.inGroup(group).find(({ spellings }) => spellings.includes(word));
  }

  isNamespaced(group: string, kind: string): boolean {
    const scope = this.scopes.get(`${group}/${kind}`);
    return scope ? scope !== "Cluster" : !CLUSTER_SCOPED.test(kind);
  }

  /** What an unknown type is a slip for. The cluster may well have types that the files do not, so this is strict. */
  meant(text: string): string | undefined {
    const [word, group] = split(text);
    const spellings = this.inGroup(group).flatMap((type) => type.spellings);
    const others = group === undefined ? ["apiversion", "needset"] : [];
    const alike = [...spellings, ...others].filter(
      (name) => name.length > 2 && word.length > 2 && (name[0] === word[0] || word.length > 8),
    );
    const guess = nearest(word, alike);
    // `route` is a type of its own, and only two edits from `role`.
    if (guess && (word.length > 6 || guess.length === word.length || distance(word, guess) === 1))
      return guess + text.slice(word.length);
    const homes = this.inGroup(undefined).filter((type) => type.spellings.includes(word));
    const home = group
      ? nearest(
          group,
          homes.map((type) => type.group),
        )
      : undefined;
    return home && `${word}.${home}`;
  }

  private inGroup(group: string | undefined): KnownType[] {
    return [...this.types.values()].filter((type) => group === undefined || type.group === group);
  }
}

function split(text: string): [word: string, group?: string] {
  const [word = "", ...rest] = text.replace(/\.$/, "").split(".");
  return rest.length === 0
    ? [word]
    : [word, rest.slice(/^v\d+((alpha|beta)\d+)?$/.test(rest[0] ?? "") ? 1 : 0).join(".")];
}
