import { HELD } from "../api/keys.ts";
import { JOBS, PODS } from "../api/resource.ts";
import type { Client } from "../kube/client.ts";
import { getOne, listAll } from "../kube/list.ts";
import { type HeldPod, heldJobOf, heldPodOf } from "../policy/held-pod.ts";
import { numberAt } from "../readiness/fields.ts";
import { pause } from "../util/timing.ts";

/** How long the Job controller gets to make the pods. With the gate down it may be unable to. */
const PATIENCE_MS = 5000;
const POLL_MS = 100;

/** The Jobs that the gate has suspended, in one namespace or in all. */
export async function suspendedJobs(client: Client, namespace?: string): Promise<HeldPod[]> {
  const jobs = await listAll(client, { resource: JOBS, namespace, labelSelector: `${HELD}=true` });
  return jobs.flatMap((job) => heldJobOf(job) ?? []).filter(({ gated }) => gated);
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
