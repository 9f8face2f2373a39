export type Labels = Readonly<Record<string, string>>;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
  ownerReferences?: OwnerReference[];
  managedFields?: { manager?: string; operation?: string; time?: string; fieldsV1?: unknown }[];
}

/** Any Kubernetes object, as JSON. Nothing outside `metadata` has a shape that can be trusted. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: Metadata;
  spec?: unknown;
  status?: unknown;
}

/** The manifest that a client-side `kubectl apply` last sent. */
export function lastApplied({ metadata }: KubeObject): unknown {
  try {
    return JSON.parse(metadata?.annotations?.["kubectl.kubernetes.io/last-applied-configuration"] ?? "{}");
  } catch {
    return undefined;
  }
}
