import PQueue from "p-queue";
import type { Client } from "../kube/client.ts";
import { getOne, listEach } from "../kube/list.ts";
import { messageOf } from "../util/log.ts";
import { PODS } from "../api/resource.ts";
import { pause } from "../util/timing.ts";
import { isGated, type Pod } from "../policy/pod.ts";
import { configurationsOf } from "./registrar.ts";
import { removeWebhooks } from "./removal.ts";
import { freePod } from "./free.ts";
import type { PodName } from "./lift.ts";

/** For API servers to hear that the webhooks are gone, and to store the last pods that they gated. */
const MARGIN_MS = 3000;
const SWEEP_MS = 1000;
/** How long after that to keep trying, if sweeps fail. */
const PERSISTENCE_MS = 60_000;

/**
 * Stops new holds, then ends all there are. A pod that was gated just before the webhooks went can still be stored for
 * as long as any webhook may keep its request open, so the sweeps go on until then. Returns how many pods it freed.
 */
export async function disarm(client: Client, release: string, say: (line: string) => void): Promise<number> {
  const found = await Promise.all(
    configurationsOf(release).map(({ resource, name }) => getOne(client, { resource, name })),
  );
  const lingerMs = (await removeWebhooks(client, release)) + MARGIN_MS;
  // No error, since the uninstall hook may be on its second try.
  const webhooks = found.some(Boolean)
    ? "the webhooks are removed"
    : `no webhook configuration is named "${release}", so either they are removed already or --name is wrong`;
  say(`${webhooks}; freeing held pods for the next ${Math.round(lingerMs / 1000)} s`);
  const quietAt = Date.now() + lingerMs;
  let freed = 0;
  for (;;) {
    const last = Date.now() >= quietAt;
    try {
      const pods = await gatedPods(client);
      const queue = new PQueue({ concurrency: 16 });
      const free = async (pod: PodName): Promise<void> => {
        const gone = !(await freePod(client, pod, "Released because kubeneeds was disarmed", () => {}));
        freed += gone ? 0 : 1;
      };
      const results = await Promise.allSettled(pods.map((pod) => queue.add(() => free(pod))));
      const failure = results.find((result) => result.status === "rejected");
      if (failure) throw failure.reason;
      if (last) return freed;
    } catch (error) {
      if (Date.now() > quietAt + PERSISTENCE_MS) throw error;
      say(`trying again: ${messageOf(error)}`);
    }
    await pause(SWEEP_MS);
  }
}

/** By the gate itself, not by the label: this must leave nothing behind. */
async function gatedPods(client: Client): Promise<PodName[]> {
  const pods: PodName[] = [];
  await listEach(client, { resource: PODS, fieldSelector: "spec.nodeName=" }, (pod) => {
    const { namespace = "", name = "", uid = "" } = pod.metadata ?? {};
    if (isGated(pod as Pod)) pods.push({ namespace, name, uid });
  });
  return pods;
}
