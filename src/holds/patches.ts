import { CONDITION, HELD, HELD_BY, RECORD, REVISION } from "../api/keys.ts";
import { workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { pathOf, PODS } from "../api/resource.ts";
import type { HeldPod } from "../core/held/held-pod.ts";
import { annotationsOf, type Marks } from "../core/held/hold-record.ts";
import type { WorkloadRef } from "../core/workloads/workload.ts";
import { Client, hasCause, hasCode, isConflict } from "../kube/client.ts";
import { accept } from "../kube/list.ts";
import type { Condition, ReleaseOptions } from "./holdable.ts";

// The writes that the ways to wait have in common.

const METADATA_ONLY = { headers: accept({ resource: PODS, metadataOnly: true }) };

export const WITHOUT_MARKS = {
  labels: { [HELD]: null },
  annotations: { [HELD_BY]: null, [REVISION]: null, [RECORD]: null },
};

/** A pod that may wait again keeps its revision and record, which only admission can tell. */
export function withoutMarks(
  { hasContainer }: HeldPod,
  { record }: ReleaseOptions = {},
): { labels: object; annotations: object } {
  if (!hasContainer) return WITHOUT_MARKS;
  return { ...WITHOUT_MARKS, annotations: { [HELD_BY]: null, ...(record && { [RECORD]: JSON.stringify(record) }) } };
}

function pathTo({ kind, namespace, name }: WorkloadRef, subresource?: string): string {
  return pathOf(workloadResource(kind) ?? PODS, namespace, name, subresource);
}

/** Sends a strategic merge patch to this very object. False if it is gone, or another has taken its name. */
export async function patchHeld(
  client: Client,
  held: WorkloadRef,
  patch: { metadata: object; spec?: object },
  { dryRun }: ReleaseOptions = {},
): Promise<boolean> {
  const options = { ...METADATA_ONLY, query: { dryRun: dryRun ? "All" : undefined } };
  const whole = { ...patch, metadata: { ...patch.metadata, uid: held.uid } };
  return client.patch(pathTo(held), whole, "strategic", options).then(() => true, falseIfGone);
}

export async function setMarks(
  client: Client,
  held: HeldPod,
  marks: Marks,
  more: object = {},
): Promise<string | undefined> {
  const { uid, resourceVersion } = held;
  const annotations = { ...annotationsOf(marks), ...more };
  const patch = { metadata: { uid, resourceVersion, labels: { [HELD]: "true" }, annotations } };
  const written = await client.patch<KubeObject>(pathTo(held), patch, "merge", METADATA_ONLY).catch(ignoreIfChanged);
  return written?.metadata?.resourceVersion;
}

/** Sets our condition on a pod or workload. Any change to a workload's status also wakes its controller. */
export async function setCondition(
  client: Client,
  subject: WorkloadRef,
  condition: Condition,
  resourceVersion?: string,
): Promise<void> {
  const conditions = [{ type: CONDITION, ...condition, lastTransitionTime: new Date().toISOString() }];
  await patchStatus(client, subject, { metadata: { resourceVersion }, status: { conditions } });
}

export async function patchStatus(
  client: Client,
  subject: WorkloadRef,
  patch: { metadata: object; status?: object },
): Promise<void> {
  const whole = { ...patch, metadata: { ...patch.metadata, uid: subject.uid } };
  await client.patch(pathTo(subject, "status"), whole, "strategic", METADATA_ONLY).catch(ignoreIfChanged);
}

export function ignoreIfChanged(error: unknown): undefined {
  if (!isConflict(error)) falseIfGone(error);
}

/** A webhook's refusal can be a 422 too. Only a cause on `metadata.uid` shows that another object has taken the name. */
export function falseIfGone(error: unknown): false {
  if (hasCode(error, 404) || hasCause(error, "metadata.uid")) return false;
  throw error;
}
