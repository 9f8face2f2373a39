import type { Json } from "../../sandbox/api.ts";
import { type State, STATE } from "../../sandbox/names.ts";

export interface WorkloadOptions {
  /** `kubeneeds.io/needs` and `kubeneeds.io/mode`, on the workload itself. */
  needs?: string;
  mode?: string;
  annotations?: Record<string, string>;
  /** On the workload and its pods, beside `app: NAME`. */
  labels?: Record<string, string>;
  podAnnotations?: Record<string, string>;
  /** What the stand-in makes of its pods. */
  state?: State;
  replicas?: number;
  image?: string;
  /** Laid over the workload's and the pod's spec. */
  spec?: object;
  podSpec?: object;
}

export const WORKLOAD_KINDS = [
  "Pod",
  "Deployment",
  "StatefulSet",
  "DaemonSet",
  "ReplicaSet",
  "Job",
  "CronJob",
] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export function workload(kind: WorkloadKind, namespace: string, name: string, options: WorkloadOptions = {}): Json {
  const { needs, mode, state, replicas = 1, image = "app:1" } = options;
  const labels = { app: name, ...options.labels };
  const annotations = {
    ...(needs !== undefined && { "kubeneeds.io/needs": needs }),
    ...(mode !== undefined && { "kubeneeds.io/mode": mode }),
    ...options.annotations,
  };
  const podAnnotations = { ...(state && { [STATE]: state }), ...options.podAnnotations };
  // An object without annotations must have no such field: an empty map would hide an unguarded matchCondition.
  const annotated = (all: object) => (Object.keys(all).length > 0 ? { annotations: all } : {});
  const template = {
    metadata: { labels, ...annotated(podAnnotations) },
    spec: {
      containers: [{ name: "app", image }],
      ...(kind.endsWith("Job") && { restartPolicy: "Never" }),
      ...options.podSpec,
    },
  };
  const selector = { matchLabels: { app: name } };
  const job = { backoffLimit: 0, template };
  const [apiVersion, spec] = {
    Pod: ["v1", template.spec],
    Deployment: ["apps/v1", { replicas, selector, template }],
    ReplicaSet: ["apps/v1", { replicas, selector, template }],
    StatefulSet: ["apps/v1", { replicas, selector, template, serviceName: name }],
    DaemonSet: ["apps/v1", { selector, template }],
    Job: ["batch/v1", job],
    // Leap day: in effect only `kubectl create job --from` runs it.
    CronJob: ["batch/v1", { schedule: "0 0 29 2 *", jobTemplate: { spec: job } }],
  }[kind] as [string, object];
  const metadata = { namespace, name, labels, ...annotated({ ...annotations, ...(kind === "Pod" && podAnnotations) }) };
  return { apiVersion, kind, metadata, spec: { ...spec, ...options.spec } };
}

const builder = (kind: WorkloadKind) => (namespace: string, name: string, options?: WorkloadOptions) =>
  workload(kind, namespace, name, options);

export const pod = builder("Pod");
export const deployment = builder("Deployment");
export const statefulSet = builder("StatefulSet");
export const daemonSet = builder("DaemonSet");
export const replicaSet = builder("ReplicaSet");
export const job = builder("Job");
export const cronJob = builder("CronJob");

/** Selects the pods of the workload of the same name. */
export function service(namespace: string, name: string, spec: object = {}): Json {
  const defaults = { selector: { app: name }, ports: [{ port: 8080 }] };
  return { apiVersion: "v1", kind: "Service", metadata: { namespace, name }, spec: { ...defaults, ...spec } };
}

export function configMap(namespace: string, name: string, data: Record<string, string> = {}): Json {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace, name }, data };
}

/** Serves `GROUP/v1`, with any fields, under the kind's name plus `s`. */
export function crd(group: string, kind: string, { scope = "Namespaced", status = true } = {}): Json {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const version = { name: "v1", served: true, storage: true, schema, ...(status && { subresources: { status: {} } }) };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [version] },
  };
}
