import type { KubeObject } from "../api/object.ts";
import { PODS, sameType, SECRETS } from "../api/resource.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import type { HeldPod } from "../core/held/held-pod.ts";
import type { Workload } from "../core/workloads/workload.ts";
import type { TraceReader } from "../diagnosis/trace-reader.ts";
import { type PodSummary, podSummary, WorkloadIndex, type WorkloadSummary } from "../diagnosis/workload-index.ts";
import type { Deps } from "../informers/deps.ts";
import { ApiError, ignoring } from "../kube/client.ts";
import { listEach, listOrGet, type Scope } from "../kube/list.ts";
import { cached } from "../util/maps.ts";

const READ_MS = 5000;

/** A topmost workload whose pods are held or refused. */
export interface Stuck {
  top: Workload;
  /** The sources that hold or refuse them. */
  results: readonly BindingResult[];
  held: readonly HeldPod[];
}

export type TraceDeps = Pick<Deps, "engine" | "workloads" | "client" | "tenancy" | "clock">;

/**
 * The cluster as the gate sees it, for one trace of the namespace `home`. Workloads and needs come from its informers.
 * Running pods and what they lack are not watched, so those are read, and only in `home`: its tenant reads the answer.
 */
export function gatesReader(
  { engine, workloads, client, tenancy, clock }: TraceDeps,
  home: string,
  stuckIn: (namespace: string) => Stuck[],
  /** Awaited before each request. */
  pace: () => Promise<void>,
): TraceReader {
  const namespaces = new Map<string, { index: WorkloadIndex; stuck: Map<string, Stuck> }>();
  const namespaceAt = (namespace: string) =>
    cached(namespaces, namespace, () => {
      const stuck = stuckIn(namespace);
      // Another namespace matters only for a cycle, which cannot pass through one where nothing is stuck.
      const all = namespace === home || stuck.length > 0 ? [...workloads.all(namespace)] : [];
      const heldPods = stuck.flatMap((each) => each.held.map(({ group }) => group.self));
      const index = new WorkloadIndex(namespace, all as WorkloadSummary[], heldPods);
      return { index, stuck: new Map(stuck.map((each) => [each.top.uid, each])) };
    });
  return {
    lister: {
      async list<T extends KubeObject>(scope: Scope) {
        if (sameType(scope.resource, SECRETS) && tenancy.secrets === false)
          throw new ApiError(403, "the gate may not look at Secrets");
        const objects: T[] = [];
        await pace();
        await listOrGet(client, scope, (object) => objects.push(object as T));
        return objects;
      },
    },
    look: (look) => pace().then(() => engine.live.settle(look, clock.now() + READ_MS, true)),
    resolve: (type) => engine.types.discovery.served?.resolve(type).resource,
    workloads: async (namespace) => namespaceAt(namespace).index,
    async pods(namespace) {
      const pods: PodSummary[] = [];
      await pace();
      const listing = listEach(client, { resource: PODS, namespace }, (pod) => pods.push(podSummary(pod)));
      return listing.then(() => pods, ignoring(403));
    },
    async standing(namespace, workload) {
      const { index, stuck } = namespaceAt(namespace);
      const own = stuck.get(index.top(workload).uid);
      if (!own) return { results: [] };
      const heldAs = [...new Set(own.held.map(({ way }) => way))];
      return { stuck: { state: heldAs.length > 0 ? "held" : "refused", heldAs }, results: own.results };
    },
    diagnoses: (namespace) => namespace === home,
  };
}
