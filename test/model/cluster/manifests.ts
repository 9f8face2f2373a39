import { workload } from "../../cluster/support/builders.ts";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { type Declaration, type Kind, type Need, type Policy, PROGRESS_SECONDS } from "../steps.ts";
import type { Manifest, Origin } from "../world.ts";
import { needNamed, needsText, UNSELECTED } from "./needs.ts";

export const OWN_API = "kubeneeds.io/v1alpha1";
const MARKER = "kubeneeds.io/inherited";

/** Each lets an old revision lose a pod, and replace it, while a new one waits. */
function specOf({ kind, replicas }: Manifest): object {
  if (kind === "Deployment") return { strategy: { rollingUpdate: { maxSurge: "100%", maxUnavailable: 0 } } };
  if (kind === "Job") return { parallelism: replicas };
  if (kind !== "StatefulSet") return {};
  return { podManagementPolicy: "Parallel", updateStrategy: { rollingUpdate: { partition: replicas > 1 ? 1 : 0 } } };
}

function annotationsOf(
  namespace: string,
  { needs = [], mode, scope }: Partial<Declaration> = {},
): Record<string, string> {
  return {
    ...(needs.length > 0 && { "kubeneeds.io/needs": needsText(namespace, needs).join("\n") }),
    ...(mode && { "kubeneeds.io/mode": mode }),
    ...(scope && { "kubeneeds.io/scope": scope }),
  };
}

export function workloadObject(namespace: string, manifest: Manifest): Json {
  const { kind, version, replicas, declaration, templateNeeds } = manifest;
  const labels = { app: kind.toLowerCase() };
  const selects = kind === "Deployment" || kind.endsWith("Set");
  const object = workload(kind, namespace, "app", {
    labels,
    replicas,
    image: `app:${version}`,
    // A Job's pod would otherwise succeed at once.
    ...(kind.endsWith("Job") && { state: "running" }),
    annotations: annotationsOf(namespace, declaration),
    podAnnotations: annotationsOf(namespace, { needs: templateNeeds }),
    spec: { ...specOf(manifest), ...(selects && { selector: { matchLabels: labels } }) },
  });
  if (manifest.deadline) setDeadline(object, manifest);
  return object;
}

/** No run lasts as long as the Job's deadline or the hold's timeout. */
function setDeadline({ metadata, spec }: Json, { kind, declaration }: Manifest): void {
  if (kind.endsWith("Job")) (spec.jobTemplate?.spec ?? spec).activeDeadlineSeconds = 86_400;
  if (kind !== "Deployment") return;
  spec.progressDeadlineSeconds = PROGRESS_SECONDS;
  if (declaration && (declaration.mode ?? "hold") === "hold") metadata.annotations["kubeneeds.io/timeout"] = "1h";
}

export function workloadRef(namespace: string, kind: Kind) {
  return ref(workload(kind, namespace, "app").apiVersion, kind, namespace, "app");
}

export function policyRef(namespace: string, name: string) {
  return ref(OWN_API, "NeedsPolicy", undefined, `${namespace}-${name}`);
}

/** Gives a source the name that the sequence knows it by. */
export function sourceIn(namespace: string, source: string): string {
  return source.replace(`${namespace}-`, "");
}

export function policyObject(namespace: string, { name, needs, mode, scope, reach, kinds }: Policy & { name: string }) {
  const values = [
    ...(reach === "elsewhere" ? [] : [namespace]),
    ...(reach === "wider" || reach === "elsewhere" ? [`${namespace}-other`] : []),
  ];
  const spec = {
    namespaceSelector: { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }] },
    objectSelector: { matchExpressions: [{ key: UNSELECTED, operator: "DoesNotExist" }] },
    ...(reach === "exempt" && { exempt: { namespaces: [{ name: namespace, reason: "a test" }] } }),
  };
  return { ...policyRef(namespace, name), spec: { ...spec, needs: needsText(namespace, needs), mode, scope, kinds } };
}

function needsOn({ annotations }: Json = {}): Need[] {
  return annotations?.["kubeneeds.io/needs"]?.split("\n").map(needNamed) ?? [];
}

export function declarationOn(metadata: Json): Declaration | undefined {
  const { "kubeneeds.io/mode": mode, "kubeneeds.io/scope": scope } = metadata.annotations ?? {};
  const needs = needsOn(metadata);
  return needs.length > 0 ? { needs, ...(mode && { mode }), ...(scope && { scope }) } : undefined;
}

/** Takes a pod or a pod template. */
export function originOf(kind: Kind, { metadata, spec }: Json): Origin {
  const marked = MARKER in { ...metadata.annotations, ...metadata.labels };
  const [{ image }] = spec.containers;
  const revision = `${image}${marked ? ", marked" : ""}`;
  return {
    kind,
    revision,
    version: Number(image.split(":")[1]),
    marked,
    templateNeeds: kind === "Pod" ? [] : needsOn(metadata),
  };
}

export function ownerReferenceTo({ apiVersion, kind, metadata: { name, uid } }: Json): Json {
  return { apiVersion, kind, name, uid, controller: true };
}

/** As `kubectl create job --from` makes it. */
export function runOf(cronJob: Json, name: string): Json {
  const metadata = { namespace: cronJob.metadata.namespace, name, ownerReferences: [ownerReferenceTo(cronJob)] };
  return { ...ref("batch/v1", "Job"), metadata, spec: cronJob.spec.jobTemplate.spec };
}

export function templateOf(workload: Json): Json {
  return (workload.spec.jobTemplate ?? workload).spec.template ?? workload;
}
