// Workloads that run through the whole soak, while their next release waits.
import { workload } from "../cluster/support/builders.ts";
import { isReady } from "../cluster/support/cluster.ts";
import type { Json } from "../sandbox/api.ts";
import { NODES } from "../sandbox/names.ts";
import type { Cluster } from "./load.ts";

const KINDS = ["Deployment", "StatefulSet", "DaemonSet"] as const;

/** Gives a function that names the workloads which have lost a pod since it was last called. */
export async function keepRollouts(cluster: Cluster): Promise<() => Promise<string[]>> {
  const namespace = await cluster.namespace();
  const releases = (version: number, needs: string) =>
    KINDS.map((kind) =>
      workload(kind, namespace, kind.toLowerCase(), {
        needs,
        image: `app:${version}`,
        replicas: NODES.length,
        spec: kind === "Deployment" ? { strategy: { type: "Recreate" } } : {},
      }),
    );
  const running = releases(1, "serviceaccount/default");
  const serving = async (each: Json) =>
    (await cluster.podsOf(each)).flatMap((pod) => (isReady(pod) ? pod.metadata.uid : [])).join();

  await cluster.apply(...running);
  for (const each of running) await cluster.untilPods(each, isReady, NODES.length);
  let served = await Promise.all(running.map(serving));
  await cluster.apply(...releases(2, "configmap/never"));
  return async () => {
    const before = served;
    served = await Promise.all(running.map(serving));
    return KINDS.filter((_, index) => served[index] !== before[index]).map(
      (kind) => `a waiting ${kind} lost an old pod`,
    );
  };
}
