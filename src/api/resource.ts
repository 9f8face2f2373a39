/** A type that the API server serves, at one version. */
export interface Resource {
  group: string;
  version: string;
  plural: string;
  kind: string;
  namespaced: boolean;
  /** Secrets are read whole only with this set. Otherwise the API server is asked for their metadata alone. */
  withData?: true;
}

export function groupVersion({ group, version }: { group: string; version: string }): string {
  return group ? `${group}/${version}` : version;
}

export function apiPath({ group, version }: { group: string; version: string }): string {
  return group ? `/apis/${segment(group)}/${segment(version)}` : `/api/${segment(version)}`;
}

/** As kubectl and RBAC errors write it: `deployments.apps`, `pods`. */
export function nameOf({ group, plural }: { group: string; plural: string }): string {
  return group ? `${plural}.${group}` : plural;
}

export function pathOf(resource: Resource, namespace?: string, name?: string, subresource?: string): string {
  const parts = [
    ...(resource.namespaced && namespace ? ["namespaces", namespace] : []),
    resource.plural,
    name,
    subresource,
  ];
  return [apiPath(resource), ...parts.filter((part) => part !== undefined).map(segment)].join("/");
}

function segment(text: string): string {
  // URL parsers resolve dot segments even when they are escaped.
  if (text === "" || text === "." || text === "..") throw new Error(`"${text}" is not a name`);
  return encodeURIComponent(text);
}

function known(apiVersion: string, plural: string, kind: string, scope: "namespaced" | "cluster"): Resource {
  const [version = "", group = ""] = apiVersion.split("/").reverse();
  return { group, version, plural, kind, namespaced: scope === "namespaced" };
}

export const PODS = known("v1", "pods", "Pod", "namespaced");
export const SERVICES = known("v1", "services", "Service", "namespaced");
export const SECRETS = known("v1", "secrets", "Secret", "namespaced");
export const CONFIG_MAPS = known("v1", "configmaps", "ConfigMap", "namespaced");
export const CLAIMS = known("v1", "persistentvolumeclaims", "PersistentVolumeClaim", "namespaced");
export const QUOTAS = known("v1", "resourcequotas", "ResourceQuota", "namespaced");
export const EVENTS = known("v1", "events", "Event", "namespaced");
export const NODES = known("v1", "nodes", "Node", "cluster");
export const NAMESPACES = known("v1", "namespaces", "Namespace", "cluster");
export const DEPLOYMENTS = known("apps/v1", "deployments", "Deployment", "namespaced");
export const STATEFUL_SETS = known("apps/v1", "statefulsets", "StatefulSet", "namespaced");
export const DAEMON_SETS = known("apps/v1", "daemonsets", "DaemonSet", "namespaced");
export const REPLICA_SETS = known("apps/v1", "replicasets", "ReplicaSet", "namespaced");
export const CONTROLLER_REVISIONS = known("apps/v1", "controllerrevisions", "ControllerRevision", "namespaced");
export const JOBS = known("batch/v1", "jobs", "Job", "namespaced");
export const CRON_JOBS = known("batch/v1", "cronjobs", "CronJob", "namespaced");
export const ENDPOINT_SLICES = known("discovery.k8s.io/v1", "endpointslices", "EndpointSlice", "namespaced");
export const LEASES = known("coordination.k8s.io/v1", "leases", "Lease", "namespaced");
export const STORAGE_CLASSES = known("storage.k8s.io/v1", "storageclasses", "StorageClass", "cluster");
export const CRDS = known(
  "apiextensions.k8s.io/v1",
  "customresourcedefinitions",
  "CustomResourceDefinition",
  "cluster",
);
export const API_SERVICES = known("apiregistration.k8s.io/v1", "apiservices", "APIService", "cluster");
export const MUTATING_WEBHOOKS = known(
  "admissionregistration.k8s.io/v1",
  "mutatingwebhookconfigurations",
  "MutatingWebhookConfiguration",
  "cluster",
);
export const VALIDATING_WEBHOOKS = known(
  "admissionregistration.k8s.io/v1",
  "validatingwebhookconfigurations",
  "ValidatingWebhookConfiguration",
  "cluster",
);
export const POLICIES = known("kubeneeds.io/v1alpha1", "needspolicies", "NeedsPolicy", "cluster");
export const NEED_SETS = known("kubeneeds.io/v1alpha1", "needsets", "NeedSet", "cluster");
export const READINESS_RULES = known("kubeneeds.io/v1alpha1", "readinessrules", "ReadinessRule", "cluster");
export const STATUSES = known("kubeneeds.io/v1alpha1", "needsstatuses", "NeedsStatus", "namespaced");

/** The same type, at whatever version. */
export function sameType(a: Resource, b: Resource): boolean {
  return a.plural === b.plural && a.group === b.group;
}
