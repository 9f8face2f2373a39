import { setEntries } from "../admission/patches.ts";
import type { AdmissionRequest, Reply } from "../admission/review.ts";
import type { KubeObject } from "../api/object.ts";
import { LEASES, pathOf } from "../api/resource.ts";
import type { Client } from "../kube/client.ts";

/** The chart's `caller` entry selects this label, on Leases in the gate's namespace. */
const PROBE = "kubeneeds.io/caller-probe";
const CALLED_FROM = "kubeneeds.io/called-from";

/**
 * Asks which address the API server's webhook calls come from, by a dry run that makes it call some replica. The answer
 * returns through the API server, so no other caller can forge it. Undefined if no replica answered.
 */
export async function probeCaller(client: Client, namespace: string, timeoutMs: number): Promise<string | undefined> {
  const lease = { metadata: { generateName: "caller-probe-", labels: { [PROBE]: "true" } } };
  const options = { query: { dryRun: "All" }, timeoutMs };
  const { metadata } = await client.post<KubeObject>(pathOf(LEASES, namespace), lease, options);
  return metadata?.annotations?.[CALLED_FROM];
}

/** Any caller may have this answer: it says only what the caller's own address is. */
export function answerProbe({ object }: AdmissionRequest, address: string): Reply {
  return { outcome: "admitted", patch: setEntries(object, ["metadata", "annotations"], { [CALLED_FROM]: address }) };
}
