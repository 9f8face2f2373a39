import { PROBES_ALLOW } from "../../api/keys.ts";
import { Engine } from "../../engine/engine.ts";
import type { Client } from "../../kube/client.ts";
import type { ReadCache } from "../../kube/read-cache.ts";
import { AllowList } from "../../engine/probes/allow-list.ts";
import { GATES_WEBHOOKS } from "./snapshot.ts";

/**
 * Lets `why` and `audit` dial what the gate may dial, and no other address that a tenant wrote. The chart puts the list
 * on the gate's webhook configurations, which no tenant can write. A caller who cannot read it dials nothing.
 */
export async function engineWithGatesAddresses(client: Client, cache: ReadCache): Promise<Engine> {
  const addresses = await cache
    .list(GATES_WEBHOOKS)
    .then((configurations) => {
      const [lines] = configurations.flatMap(({ metadata }) => metadata?.annotations?.[PROBES_ALLOW] ?? []);
      return lines === undefined ? undefined : { allow: new AllowList(lines.split(",").filter(Boolean)) };
    })
    // The command's own reads report an API server that is down.
    .catch(() => undefined);
  return new Engine(client, { addresses, cache });
}
