import type { KubeObject } from "../api/object.ts";
import { CRDS, pathOf } from "../api/resource.ts";
import { type Log, messageOf } from "../util/log.ts";
import { type Client, hasCode } from "./client.ts";
import { getOne } from "./list.ts";
import { shippedCrds } from "./shipped-crds.ts";

/** Whoever changes a CRD's schema raises this annotation's number, which tells a replica whether its copy is newer. */
const REVISION = "kubeneeds.io/schema-revision";

function revisionOf({ metadata }: KubeObject): number {
  return Number(metadata?.annotations?.[REVISION]) || 0;
}

/** Helm installs CRDs and never upgrades them, so the gate does. A replica that is older than a CRD leaves it alone. */
export async function updateCrds(client: Client, log: Log): Promise<void> {
  for (const shipped of shippedCrds()) {
    const name = shipped.metadata?.name ?? "";
    try {
      if (await update(client, name, shipped)) log.info("updated a CRD", { name, revision: revisionOf(shipped) });
    } catch (error) {
      if (!hasCode(error, 403, 422)) throw error;
      log.error("cannot update a CRD; apply the chart's crds folder by hand", { name, error: messageOf(error) });
    }
  }
}

async function update(client: Client, name: string, shipped: KubeObject): Promise<boolean> {
  const stored = await getOne(client, { resource: CRDS, name });
  if (!stored) throw new Error(`the CRD ${name} is not installed; apply the chart's crds folder`);
  if (revisionOf(stored) >= revisionOf(shipped)) return false;
  // The stored resourceVersion comes along, so a newer replica's write is never overwritten.
  const metadata = {
    ...stored.metadata,
    annotations: { ...stored.metadata?.annotations, ...shipped.metadata?.annotations },
  };
  await client.put(pathOf(CRDS, undefined, name), { ...shipped, metadata });
  return true;
}
