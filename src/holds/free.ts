import { JOBS, PODS } from "../api/resource.ts";
import { type Client, hasCode } from "../kube/client.ts";
import { getOne, listAll } from "../kube/list.ts";
import { type HeldPod, heldPodOf } from "../core/held/held-pod.ts";
import { numberAt } from "../readiness/fields.ts";
import { pause } from "../util/timing.ts";
import { recordEvent } from "./events.ts";
import { liftGate, setCondition } from "./lift.ts";

/** How long the Job controller gets to make the pods. With the gate down it may be unable to. */
const PATIENCE_MS = 5000;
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
  if (!(await liftGate(client, pod))) return false;
  const reason = "ReleasedByHand";
  await Promise.all([
    recordEvent(client, pod, { type: "Warning", reason, message }).catch(onTrouble),
    // The stock roles cannot write a pod's status. The gate then turns the condition.
    setCondition(client, pod, { status: "True", reason, message }).catch(
      (error: unknown) => hasCode(error, 403) || onTrouble(error),
    ),
  ]);
  return true;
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
  for (let until = Date.now() + PATIENCE_MS; seen.size < wanted && Date.now() < until; await pause(POLL_MS)) {
    const pods = await listAll(client, {
      resource: PODS,
      namespace,
      labelSelector: `batch.kubernetes.io/controller-uid=${uid}`,
    });
    for (const pod of pods.filter(({ metadata }) => !seen.has(metadata?.uid))) {
      seen.add(pod.metadata?.uid);
      const held = heldPodOf(pod);
      if (held?.gated) await free(held);
      until = Date.now() + PATIENCE_MS;
    }
  }
}
