import { CONDITION, GATE, HELD, HELD_BY, RECORD, REVISION, TIMED_OUT } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { JOBS, pathOf, PODS } from "../api/resource.ts";
import { type Client, hasCause, hasCode, isConflict } from "../kube/client.ts";
import { accept } from "../kube/list.ts";
import type { HeldPod, PodName } from "../core/held/held-pod.ts";
import { annotationsOf, type Marks } from "../core/held/hold-record.ts";

export interface Condition {
  status: "True" | "False";
  reason: string;
  message: string;
}

const METADATA_ONLY = { headers: accept({ resource: PODS, metadataOnly: true }) };

function pathTo({ kind, namespace, name }: PodName, subresource?: string): string {
  return pathOf(kind === "Job" ? JOBS : PODS, namespace, name, subresource);
}

/**
 * Removes our gate and our marks, and no one else's, or resumes a Job that we suspended. Safe to repeat. False if the
 * object is gone or is another of that name.
 */
export async function liftGate(
  client: Client,
  pod: HeldPod,
  { dryRun = false, timedOut = false } = {},
): Promise<boolean> {
  const isJob = pod.kind === "Job";
  const annotations = {
    [HELD_BY]: null,
    [REVISION]: null,
    [RECORD]: null,
    ...(isJob && timedOut && { [TIMED_OUT]: "true" }),
  };
  const patch = {
    metadata: { uid: pod.uid, labels: { [HELD]: null }, annotations },
    spec: isJob ? { suspend: pod.gated ? false : undefined } : { schedulingGates: [{ $patch: "delete", name: GATE }] },
  };
  try {
    await client.patch(pathTo(pod), patch, "strategic", {
      ...METADATA_ONLY,
      query: { dryRun: dryRun ? "All" : undefined },
    });
    return true;
  } catch (error) {
    if (isGone(error)) return false;
    throw error;
  }
}

/** Writes only to the version that was read. Gives the new version, or undefined if the pod has changed or gone. */
export async function setMarks(client: Client, pod: HeldPod, marks: Marks): Promise<string | undefined> {
  const { uid, resourceVersion } = pod;
  const patch = { metadata: { uid, resourceVersion, labels: { [HELD]: "true" }, annotations: annotationsOf(marks) } };
  const written = await client.patch<KubeObject>(pathTo(pod), patch, "merge", METADATA_ONLY).catch(ignoreIfChanged);
  return written?.metadata?.resourceVersion;
}

/** With `resourceVersion`, it is written only if the pod is unchanged: "held" must never land on a released pod. */
export async function setCondition(
  client: Client,
  pod: PodName,
  condition: Condition,
  resourceVersion?: string,
): Promise<void> {
  const conditions = [{ type: CONDITION, ...condition, lastTransitionTime: new Date().toISOString() }];
  const patch = { metadata: { uid: pod.uid, resourceVersion }, status: { conditions } };
  await client.patch(pathTo(pod, "status"), patch, "strategic", METADATA_ONLY).catch(ignoreIfChanged);
}

function ignoreIfChanged(error: unknown): undefined {
  if (!isGone(error) && !isConflict(error)) throw error;
}

/** A webhook's refusal can be a 422 too. Only a cause on `metadata.uid` shows that another pod has taken the name. */
function isGone(error: unknown): boolean {
  return hasCode(error, 404) || hasCause(error, "metadata.uid");
}
