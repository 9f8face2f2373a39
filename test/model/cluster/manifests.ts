import { workload } from "../../cluster/support/builders.ts";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { holdsPods } from "../oracle/claims.ts";
import { type Declaration, type Kind, type Need, type Policy, PROGRESS_SECONDS, type Source } from "../steps.ts";
import { type Manifest, type Origin, revisionName } from "../world.ts";
import { needNamed, needsText, UNSELECTED } from "./needs.ts";

export const OWN_API = "kubeneeds.io/v1alpha1";
const MARKER = "kubeneeds.io/inherited";

const TIMEOUT = "1s";

const DEPLOYMENT_STRATEGIES = {
  surge: { type: "RollingUpdate", rollingUpdate: { maxSurge: "100%", maxUnavailable: 0 } },
  "no-surge": { type: "RollingUpdate", rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } },
  recreate: { type: "Recreate" },
};

function specOf({ kind, replicas, strategy }: Manifest): object {
  if (kind === "Deployment") return { strategy: DEPLOYMENT_STRATEGIES[strategy] };
  if (kind === "Job") return { parallelism: replicas };
  if (kind === "CronJob") return { concurrencyPolicy: "Forbid" };
  if (kind !== "StatefulSet") return {};
  const partition = strategy === "surge" && replicas > 1 ? 1 : 0;
  // An ordered StatefulSet never replaces a pod that was not ready, whatever the gate does.
  return { podManagementPolicy: "Parallel", updateStrategy: { rollingUpdate: { partition } } };
}

const expiresIn = ({ expires, mode }: Declaration) => expires && holdsPods(mode);

function annotationsOf(namespace: string, declaration: Declaration = { needs: [] }): Record<string, string> {
  const { mode, updateMode, scope } = declaration;
  const needs = needsText(namespace, declaration).join("\n");
  return {
    ...(needs && { "kubeneeds.io/needs": needs }),
    ...(mode && { "kubeneeds.io/mode": mode }),
    ...(updateMode && { "kubeneeds.io/update-mode": updateMode }),
    ...(scope && { "kubeneeds.io/scope": scope }),
    ...(expiresIn(declaration) && { "kubeneeds.io/timeout": TIMEOUT, "kubeneeds.io/on-timeout": "release" }),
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
  if (declaration && holdsPods(declaration.mode)) metadata.annotations["kubeneeds.io/timeout"] ??= "1h";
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

export function setObject(namespace: string, needs: Need[]): Json {
  return { ...ref(OWN_API, "NeedSet", undefined, namespace), spec: { needs: needsText(namespace, { needs }) } };
}

export function policyObject(namespace: string, policy: Policy & { name: string }) {
  const { name, mode, scope, reach, kinds } = policy;
  const values = [
    ...(reach === "elsewhere" ? [] : [namespace]),
    ...(reach === "wider" || reach === "elsewhere" ? [`${namespace}-other`] : []),
  ];
  const spec = {
    namespaceSelector: { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }] },
    objectSelector: { matchExpressions: [{ key: UNSELECTED, operator: "DoesNotExist" }] },
    ...(reach === "exempt" && { exempt: { namespaces: [{ name: namespace, reason: "a test" }] } }),
    ...(expiresIn(policy) && { timeout: TIMEOUT, onTimeout: "release" }),
  };
  return { ...policyRef(namespace, name), spec: { ...spec, needs: needsText(namespace, policy), mode, scope, kinds } };
}

function sourceOn({ annotations = {} }: Json = {}): Source {
  const lines: string[] = annotations["kubeneeds.io/needs"]?.split("\n") ?? [];
  const direct = lines.filter((line) => !line.startsWith("needset/"));
  return {
    needs: direct.map(needNamed),
    ...(direct.length < lines.length && { set: true }),
    ...(annotations["kubeneeds.io/timeout"] === TIMEOUT && { expires: true }),
  };
}

export function declarationOn(metadata: Json): Declaration | undefined {
  const {
    "kubeneeds.io/needs": needs,
    "kubeneeds.io/mode": mode,
    "kubeneeds.io/scope": scope,
  } = metadata.annotations ?? {};
  return needs && { ...sourceOn(metadata), ...(mode && { mode }), ...(scope && { scope }) };
}

/** Takes a pod or a pod template. */
export function originOf(kind: Kind, { metadata, spec }: Json): Origin {
  const marked = MARKER in { ...metadata.annotations, ...metadata.labels };
  const version = Number(spec.containers[0].image.split(":")[1]);
  const templateNeeds = kind === "Pod" ? [] : sourceOn(metadata).needs;
  return { kind, revision: revisionName(version, marked), version, marked, templateNeeds };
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
