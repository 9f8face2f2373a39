import type { KubeObject } from "../api/object.ts";
import * as cluster from "./kinds/cluster.ts";
import { apiService, customResourceDefinition, webhookConfiguration } from "./kinds/extensions.ts";
import { job } from "./kinds/job.ts";
import { endpoints, endpointSlice, ingress, service } from "./kinds/network.ts";
import { pod } from "./kinds/pod.ts";
import { persistentVolume, persistentVolumeClaim, volumeAttachment } from "./kinds/storage.ts";
import { workload } from "./kinds/workloads.ts";
import type { Verdict } from "./verdict.ts";

export type DefaultTest = (object: KubeObject) => Verdict;

/** By `GROUP/KIND`. A built-in kind that is not listed is ready when it exists. */
export const DEFAULT_TESTS: ReadonlyMap<string, DefaultTest> = new Map([
  ["/Endpoints", endpoints],
  ["/Namespace", cluster.namespace],
  ["/Node", cluster.readyCondition],
  ["/PersistentVolume", persistentVolume],
  ["/PersistentVolumeClaim", persistentVolumeClaim],
  ["/Pod", pod],
  ["/ReplicationController", workload],
  ["/ResourceQuota", cluster.resourceQuota],
  ["/Service", service],
  ["admissionregistration.k8s.io/MutatingWebhookConfiguration", webhookConfiguration],
  ["admissionregistration.k8s.io/ValidatingWebhookConfiguration", webhookConfiguration],
  ["apiextensions.k8s.io/CustomResourceDefinition", customResourceDefinition],
  ["apiregistration.k8s.io/APIService", apiService],
  ["apps/DaemonSet", workload],
  ["apps/Deployment", workload],
  ["apps/ReplicaSet", workload],
  ["apps/StatefulSet", workload],
  ["autoscaling/HorizontalPodAutoscaler", cluster.horizontalPodAutoscaler],
  ["batch/Job", job],
  ["certificates.k8s.io/CertificateSigningRequest", cluster.certificateSigningRequest],
  ["discovery.k8s.io/EndpointSlice", endpointSlice],
  ["networking.k8s.io/Ingress", ingress],
  ["networking.k8s.io/ServiceCIDR", cluster.readyCondition],
  ["policy/PodDisruptionBudget", cluster.podDisruptionBudget],
  ["storage.k8s.io/VolumeAttachment", volumeAttachment],
]);

// The suffix does not tell: gateway.networking.k8s.io and snapshot.storage.k8s.io are CRDs.
const K8S_IO_GROUPS = new Set(
  `admissionregistration apiextensions apiregistration authentication authorization certificates coordination discovery
   events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling storage
   storagemigration`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
);

/** A CRD's group must hold a dot. */
export function isBuiltIn(group: string): boolean {
  return !group.includes(".") || K8S_IO_GROUPS.has(group);
}
