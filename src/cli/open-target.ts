import { Engine } from "../engine/engine.ts";
import { gatesAddresses } from "../inspect/allow-list.ts";
import type { Client } from "../kube/client.ts";
import type { Need } from "../needs/need.ts";
import { openCluster } from "./flags.ts";
import { namespaceOf, readTarget } from "./target.ts";

interface Opened {
  client: Client;
  engine: Engine;
  target: Need | undefined;
  namespace: string;
  /** Undefined for all namespaces. */
  scope: string | undefined;
}

/** What `why` and `timeline` were asked about, and an engine that sees addresses as the gate does. */
export async function openTarget(
  args: readonly string[],
  flags: Parameters<typeof openCluster>[0] & { allNamespaces?: boolean },
): Promise<Opened> {
  const target = readTarget(args, flags.allNamespaces ? "-A" : undefined);
  const { client, namespace: current } = await openCluster(flags);
  const engine = new Engine(client, { addresses: await gatesAddresses(client) });
  const namespace = target ? namespaceOf(target, current) : current;
  return { client, engine, target, namespace, scope: flags.allNamespaces ? undefined : namespace };
}
