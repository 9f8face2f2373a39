import { pathOf } from "../api/resource.ts";
import { type Client, ignoring } from "../kube/client.ts";
import { getOne } from "../kube/list.ts";
import { configurationsOf, upgradeCopiesOf, type WebhookConfiguration } from "./webhook-configurations.ts";

/** The most that the API server allows a webhook. Assumed for a configuration that an earlier try has deleted. */
const LONGEST_SECONDS = 30;

/** Those of a release's webhook configurations that exist. */
export async function findWebhooks(client: Client, release: string): Promise<WebhookConfiguration[]> {
  const stored = await Promise.all(configurationsOf(release).map((each) => getOne<WebhookConfiguration>(client, each)));
  return stored.filter((each) => each !== undefined);
}

export async function removeWebhooks(client: Client, release: string): Promise<void> {
  for (const { resource, name } of configurationsOf(release))
    await client.delete(pathOf(resource, undefined, name)).catch(ignoring(404));
  // The originals own the copies, so the garbage collector deletes them for a caller who may not.
  for (const { resource, name } of upgradeCopiesOf(release))
    await client.delete(pathOf(resource, undefined, name)).catch(ignoring(403, 404));
}

/** How long a request that these configurations had let in may still take. */
export function longestCallMs(release: string, found: readonly WebhookConfiguration[]): number {
  if (found.length < configurationsOf(release).length) return LONGEST_SECONDS * 1000;
  const entries = found.flatMap(({ webhooks = [] }) => webhooks);
  return Math.max(0, ...entries.map(({ timeoutSeconds = LONGEST_SECONDS }) => timeoutSeconds)) * 1000;
}
