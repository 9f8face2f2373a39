import { hostname } from "node:os";
import { hasCode } from "../kube/client.ts";
import type { Connection, Environment } from "../kube/connect.ts";
import { getOne } from "../kube/list.ts";
import { PODS } from "../api/resource.ts";
import { backoff, pause } from "../util/timing.ts";
import { at } from "../policy/workload.ts";
import { describeError } from "../util/errors.ts";
import { ClusterError } from "./errors.ts";

/** The node of the pod that this process runs in, or undefined outside a pod. Outages are retried until `deadline`. */
export async function ownNode(
  { client, namespace: home }: Connection,
  env: Environment,
  deadline: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { NODE_NAME, POD_NAME, POD_NAMESPACE, NAMESPACE, KUBERNETES_SERVICE_HOST } = env;
  const name = POD_NAME || (KUBERNETES_SERVICE_HOST && hostname());
  if (NODE_NAME || !name) return NODE_NAME || undefined;
  const namespace = POD_NAMESPACE || NAMESPACE || home;
  const failure = (cause: string) =>
    new ClusterError(
      `cannot find the node of pod ${name} in ${namespace} for --same-node: ${cause}; set NODE_NAME from spec.nodeName`,
    );

  for (let failures = 1; ; failures++) {
    try {
      const node = at(await getOne(client, { resource: PODS, namespace, name }), ["spec", "nodeName"]);
      if (typeof node === "string") return node;
      break;
    } catch (error) {
      if (hasCode(error, 401, 403) || signal.aborted || Date.now() >= deadline) throw failure(describeError(error));
      await pause(backoff(failures, 2000), signal);
    }
  }
  throw failure("there is no such pod on a node");
}
