import { pathOf, PODS } from "../api/resource.ts";
import { firstReads } from "../inspect/cluster/first-reads.ts";
import type { Client } from "../kube/client.ts";
import { WatchCache } from "../kube/watch-cache.ts";

/**
 * Makes a cache, and starts the lists that a trace would come to one after another. This file imports little,
 * so the API server can work on them while the rest of the command loads. Throws unless the caller can list pods,
 * without which the page would say that nothing is held.
 */
export async function startFirstReads(client: Client, namespace: string | undefined): Promise<WatchCache> {
  await client.get(pathOf(PODS, namespace), { query: { limit: "1" } });
  const cache = new WatchCache(client);
  cache.prefetch([{ resource: PODS, namespace }, ...firstReads(namespace)]);
  return cache;
}
