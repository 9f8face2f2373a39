import { hostname } from "node:os";
import type { KubeObject } from "../api/object.ts";
import { PODS } from "../api/resource.ts";
import { hasCode } from "../kube/client.ts";
import type { Connection } from "../kube/connect.ts";
import type { Environment } from "../kube/environment.ts";
import { getOne } from "../kube/list.ts";
import { listAt, textAt } from "../readiness/fields.ts";
import { describeError } from "../util/errors.ts";
import { backoff, pause } from "../util/timing.ts";
import { ClusterError } from "./errors.ts";

interface Search {
  connection: Connection;
  env: Environment;
  /** Outages are retried until then. */
  deadline: number;
  signal: AbortSignal;
}

/** The node of the pod that this process runs in, or undefined outside a pod. */
export async function ownNode(search: Search): Promise<string | undefined> {
  const field = { name: "node", flag: "--same-node", fix: "set NODE_NAME from spec.nodeName" };
  return search.env.NODE_NAME || ofOwnPod(search, field, ({ spec }) => textAt(spec, "nodeName") || undefined);
}

/** The images of that pod's containers. Its init containers are left out, as in the gate. */
export function ownImages(search: Search): Promise<string[] | undefined> {
  const field = { name: "images", flag: "--same-image", fix: "pass --image" };
  return ofOwnPod(search, field, ({ spec }) => listAt(spec, "containers").map((each) => textAt(each, "image")));
}

async function ofOwnPod<T>(
  { connection: { client, namespace: home }, env, deadline, signal }: Search,
  field: { name: string; flag: string; fix: string },
  read: (pod: KubeObject) => T | undefined,
): Promise<T | undefined> {
  const { POD_NAME, POD_NAMESPACE, NAMESPACE, KUBERNETES_SERVICE_HOST } = env;
  const name = POD_NAME || (KUBERNETES_SERVICE_HOST && hostname());
  if (!name) return undefined;
  const namespace = POD_NAMESPACE || NAMESPACE || home;
  const failure = (cause: string) =>
    new ClusterError(
      `cannot find the ${field.name} of pod ${name} in ${namespace} for ${field.flag}: ${cause}; ${field.fix}`,
    );

  for (let failures = 1; ; failures++) {
    try {
      const pod = await getOne(client, { resource: PODS, namespace, name });
      const value = pod && read(pod);
      if (value) return value;
      break;
    } catch (error) {
      if (hasCode(error, 401, 403) || signal.aborted || Date.now() >= deadline) throw failure(describeError(error));
      await pause(backoff(failures, 2000), signal);
    }
  }
  throw failure("there is no such pod on a node");
}
