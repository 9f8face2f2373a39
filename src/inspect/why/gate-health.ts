import { INHERITED, NEEDS } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { DEPLOYMENTS, EVENTS, pathOf } from "../../api/resource.ts";
import { newest, timeOf } from "../../diagnosis/event-times.ts";
import { ApiError, type Client } from "../../kube/client.ts";
import type { Lister } from "../../kube/lister.ts";
import { at, numberAt, textAt } from "../../readiness/fields.ts";
import { printable } from "../../util/text.ts";
import { GATES_WEBHOOKS, unlessHidden } from "../cluster/snapshot.ts";

/** A gate that hangs would otherwise keep `why` waiting for the webhook's whole timeout. */
const DRY_RUN_SECONDS = 5;
const UNANSWERED = `a dry run through its webhook got no answer in ${DRY_RUN_SECONDS} s; another webhook that hangs can cause that too`;
/** A controller that cannot make its pod tries again after minutes, so an Event this old may be its latest try. */
const RECENT_MS = 5 * 60_000;
const FAILED_CALL = /failed calling webhook "[^"]*\.kubeneeds\.io".*/s;

/** `up` is undefined where the caller's rights give no way to tell. */
export interface GateHealth {
  up?: boolean;
  /** What shows that it is down. */
  reason?: string;
}

/** Tries the strongest evidence first. `scope` is the namespace whose Events may be read, or undefined for all. */
export async function gateHealth(
  client: Client,
  lister: Lister,
  namespace: string,
  scope: string | undefined,
): Promise<GateHealth> {
  return (await byDryRun(client, namespace)) ?? (await byReplicas(lister)) ?? (await byEvents(lister, scope)) ?? {};
}

/** Any tenant who may deploy can have the API server call the gate. That tests the route and the certificate too. */
async function byDryRun(client: Client, namespace: string): Promise<GateHealth | undefined> {
  const labels = { app: "kubeneeds-why" };
  const deployment = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { generateName: "kubeneeds-why-", annotations: { [NEEDS]: "apiversion/v1" } },
    spec: {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: "none", image: "none" }] } },
    },
  };
  // At its own `timeout` the API server may just drop the connection, so ours comes first.
  const query = { dryRun: "All", timeout: `${DRY_RUN_SECONDS + 2}s` };
  const signal = AbortSignal.timeout(DRY_RUN_SECONDS * 1000);
  try {
    const made = await client.post<KubeObject>(pathOf(DEPLOYMENTS, namespace), deployment, { query, signal });
    // With no marker, the gate was not called, or `failurePolicy: Ignore` hid a failed call.
    return at(made, "spec", "template", "metadata", "annotations", INHERITED) === undefined ? undefined : { up: true };
  } catch (error) {
    if (signal.aborted) return { up: false, reason: UNANSWERED };
    if (!(error instanceof ApiError)) return undefined;
    const failure = FAILED_CALL.exec(error.message)?.[0];
    if (failure) return { up: false, reason: `the API server ${printable(failure, 400)}` };
    return error.message.includes('kubeneeds.io" denied') ? { up: true } : undefined;
  }
}

async function byReplicas(lister: Lister): Promise<GateHealth | undefined> {
  const { labelSelector } = GATES_WEBHOOKS;
  const gates = (await lister.list({ resource: DEPLOYMENTS, labelSelector }).catch(unlessHidden)) ?? [];
  if (gates.some(({ status }) => numberAt(status, "readyReplicas"))) return { up: true };
  const { name, namespace } = gates[0]?.metadata ?? {};
  return name ? { up: false, reason: `deployment/${name} -n ${namespace} has no ready replica` } : undefined;
}

async function byEvents(lister: Lister, namespace: string | undefined): Promise<GateHealth | undefined> {
  const events = await lister.list({ resource: EVENTS, namespace, fieldSelector: "type=Warning" }).catch(unlessHidden);
  const failed = newest(events?.filter((event) => FAILED_CALL.test(textAt(event, "message"))) ?? []);
  if (!failed || Date.now() - Date.parse(timeOf(failed)) > RECENT_MS) return undefined;
  const failure = printable(FAILED_CALL.exec(textAt(failed, "message"))?.[0] ?? "", 400);
  return {
    up: false,
    reason: `at ${timeOf(failed)}, which is the latest that your rights show, the API server ${failure}`,
  };
}
