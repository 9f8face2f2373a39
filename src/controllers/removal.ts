import { type Client, hasCode } from "../kube/client.ts";
import { getOne } from "../kube/list.ts";
import { pathOf } from "../api/resource.ts";
import { at } from "../policy/workload.ts";
import { configurationsOf } from "./registrar.ts";

/** The most that the API server allows a webhook. Assumed for a configuration that an earlier try has deleted. */
const LONGEST_SECONDS = 30;

/** Deletes a release's webhook configurations. Returns how long a request that they had let in may still take, in ms. */
export async function removeWebhooks(client: Client, release: string): Promise<number> {
  const timeouts: number[] = [];
  for (const { resource, name } of configurationsOf(release)) {
    const stored = await getOne(client, { resource, name });
    const entries = (at(stored, ["webhooks"]) ?? []) as { timeoutSeconds: number }[];
    timeouts.push(...(stored ? entries.map(({ timeoutSeconds }) => timeoutSeconds) : [LONGEST_SECONDS]));
    await client.delete(pathOf(resource, undefined, name)).catch((error: unknown) => {
      if (!hasCode(error, 404)) throw error;
    });
  }
  return Math.max(0, ...timeouts) * 1000;
}
