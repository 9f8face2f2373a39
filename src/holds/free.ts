import { WAITING } from "../api/keys.ts";
import { JOBS, pathOf, PODS, STATUSES } from "../api/resource.ts";
import { type HeldPod, heldPodOf } from "../core/held/held-pod.ts";
import { initPodOf } from "../core/held/init-pod.ts";
import { statusName } from "../core/status/needs-status.ts";
import type { WorkloadRef } from "../core/workloads/workload.ts";
import { type Client, hasCode, ignoring } from "../kube/client.ts";
import { getOne, listAll } from "../kube/list.ts";
import { numberAt } from "../readiness/fields.ts";
import { pause } from "../util/timing.ts";
import { announce, holdableOf } from "./holdables.ts";

/** How long the Job controller gets to make the pods. With the gate down it may be unable to. */
const FIRST_PODS_MS = 5000;
const POLL_MS = 100;

/**
 * Frees a pod whatever its needs say, with the caller's credentials, and says so on the pod.
 * False if the pod is gone. `onTrouble` hears of a note that could not be left: the pod is free all the same.
 */
export async function freePod(
  client: Client,
  pod: HeldPod,
  message: string,
  onTrouble: (error: unknown) => void,
): Promise<boolean> {
  const holdable = holdableOf(pod);
  if (!(await holdable.release(client, pod, { byHand: true }))) return false;
  const reason = "ReleasedByHand";
  await Promise.all([
    announce(client, pod, { type: "Warning", reason, message }).catch(onTrouble),
    // The stock roles cannot write a pod's status. The gate then turns the condition.
    holdable
      .setCondition(client, pod, { status: "True", reason, message })
      .catch((error: unknown) => hasCode(error, 403) || onTrouble(error)),
  ]);
  return true;
}

/** Tells the API server to stop refusing a workload's pods. A running gate works that out again by itself. */
export async function stopWaiting(client: Client, status: Omit<WorkloadRef, "uid">, more?: object): Promise<void> {
  const patch = { metadata: { labels: { [WAITING]: null } }, status: { ...more, waiting: null } };
  await client.patch(pathOf(STATUSES, status.namespace, statusName(status)), patch, "merge").catch(ignoring(404));
}

/** A resumed Job's pods are checked as any others are. This hands each one that the gate holds to `free`. */
export async function freeFirstPods(
  client: Client,
  { namespace, name, uid }: HeldPod,
  free: (pod: HeldPod) => Promise<unknown>,
): Promise<void> {
  const { spec } = (await getOne(client, { resource: JOBS, namespace, name })) ?? {};
  const wanted = Math.min(numberAt(spec, "parallelism") ?? 1, numberAt(spec, "completions") ?? Infinity);
  const seen = new Set<string | undefined>();
  for (let until = Date.now() + FIRST_PODS_MS; seen.size < wanted && Date.now() < until; await pause(POLL_MS)) {
    const pods = await listAll(client, {
      resource: PODS,
      namespace,
      labelSelector: `batch.kubernetes.io/controller-uid=${uid}`,
    });
    for (const pod of pods.filter(({ metadata }) => !seen.has(metadata?.uid))) {
      seen.add(pod.metadata?.uid);
      const held = heldPodOf(pod) ?? initPodOf(pod);
      if (held?.gated) await free(held);
      until = Date.now() + FIRST_PODS_MS;
    }
  }
}
