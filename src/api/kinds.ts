import type { OwnerReference } from "./object.ts";
import {
  CRON_JOBS,
  DAEMON_SETS,
  DEPLOYMENTS,
  groupVersion,
  JOBS,
  PODS,
  REPLICA_SETS,
  type Resource,
  STATEFUL_SETS,
} from "./resource.ts";

interface WorkloadKind {
  resource: Resource;
  /** Leads to the pod template. A pod is its own. */
  templatePath: readonly string[];
  /** The kind that its controller makes. */
  child?: string;
}

export const TEMPLATE = ["spec", "template"];
export const JOB_TEMPLATE = ["spec", "jobTemplate"];

/** The built-in workload kinds. An added kind of the same name goes by `Kind.group`, and so is never found here. */
const KINDS: readonly WorkloadKind[] = [
  { resource: PODS, templatePath: [] },
  { resource: DEPLOYMENTS, templatePath: TEMPLATE, child: "ReplicaSet" },
  { resource: STATEFUL_SETS, templatePath: TEMPLATE, child: "Pod" },
  { resource: DAEMON_SETS, templatePath: TEMPLATE, child: "Pod" },
  { resource: REPLICA_SETS, templatePath: TEMPLATE, child: "Pod" },
  { resource: JOBS, templatePath: TEMPLATE, child: "Pod" },
  { resource: CRON_JOBS, templatePath: [...JOB_TEMPLATE, ...TEMPLATE], child: "Job" },
];
const BY_KIND = new Map(KINDS.map((each) => [each.resource.kind, each]));

export const WORKLOAD_KINDS = [...BY_KIND.keys()];

/** The workload kinds that make pods. */
export const CONTROLLERS = KINDS.filter(({ child }) => child).map(({ resource }) => resource);

export function workloadResource(kind: string): Resource | undefined {
  return BY_KIND.get(kind)?.resource;
}

/** Any other kind is taken to keep its template where most do. */
export function templatePath(kind: string): readonly string[] {
  return BY_KIND.get(kind)?.templatePath ?? TEMPLATE;
}

/** The kind that owns the pods of a workload kind. */
export function podOwnerKind(kind: string): string {
  const child = BY_KIND.get(kind)?.child;
  return child === undefined || child === "Pod" ? kind : child;
}

/** Whether an owner is a built-in kind whose controller makes this kind. */
export function makes({ apiVersion, kind }: OwnerReference, childKind: string): boolean {
  const owner = BY_KIND.get(kind);
  return owner?.child === childKind && groupVersion(owner.resource) === apiVersion;
}

/** Whether this kind's controller replaces running pods when its template changes. */
export function rollsOut(kind: string): boolean {
  return kind === "Deployment" || kind === "StatefulSet" || kind === "DaemonSet";
}
