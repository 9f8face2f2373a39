import { PROBES_ALLOW } from "../api/keys.ts";
import { VALIDATING_WEBHOOKS } from "../api/resource.ts";
import type { EngineOptions } from "../engine/engine.ts";
import type { Client } from "../kube/client.ts";
import { listAll } from "../kube/list.ts";
import { AllowList } from "../policy/allow-list.ts";

/**
 * Lets `why` and `audit` dial what the gate may dial, and no other address that a tenant wrote. The chart puts the list
 * on the gate's webhook configurations, which no tenant can write. A caller who cannot read it dials nothing.
 */
export async function gatesAddresses(client: Client): Promise<EngineOptions["addresses"]> {
  const scope = {
    resource: VALIDATING_WEBHOOKS,
    labelSelector: "app.kubernetes.io/name=kubeneeds",
    metadataOnly: true,
  };
  try {
    const [lines] = (await listAll(client, scope)).flatMap(
      ({ metadata }) => metadata?.annotations?.[PROBES_ALLOW] ?? [],
    );
    return lines === undefined ? undefined : { allow: new AllowList(lines.split(",").filter(Boolean)) };
  } catch {
    // The command's own reads report an API server that is down.
    return undefined;
  }
}
