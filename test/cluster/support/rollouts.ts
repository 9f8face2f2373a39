// Releases that replace each other. Release N of a workload has the image `app:N`.
import type { Json } from "../../sandbox/api.ts";
import {
  api,
  apply,
  eventually,
  get,
  isReady,
  job,
  NODES,
  pathOf,
  podsOf,
  untilPods,
  waitFor,
  workload,
  type WorkloadKind,
  type WorkloadOptions,
} from "./index.ts";
import { caughtUp } from "./life-cycle.ts";

const rolling = (maxUnavailable: number, maxSurge: number) => ({ rollingUpdate: { maxUnavailable, maxSurge } });

/** Every way in which a built-in controller replaces pods. */
export const STRATEGIES = {
  "a Deployment": ["Deployment", { replicas: 4 }],
  "a Deployment of one pod with maxUnavailable": ["Deployment", { replicas: 1, strategy: rolling(1, 1) }],
  "a Deployment with no surge": ["Deployment", { replicas: 2, strategy: rolling(1, 0) }],
  "a Recreate Deployment": ["Deployment", { replicas: 2, strategy: { type: "Recreate" } }],
  "a StatefulSet": ["StatefulSet", { replicas: 2 }],
  "a Parallel StatefulSet": ["StatefulSet", { replicas: 2, podManagementPolicy: "Parallel" }],
  "a DaemonSet": ["DaemonSet", {}],
  "a DaemonSet with surge": ["DaemonSet", { updateStrategy: rolling(0, 1) }],
} satisfies Record<string, [WorkloadKind, object]>;
export type Strategy = keyof typeof STRATEGIES;

/** One strategy for each controller. Each stops an old pod before it makes a new one. */
export const STOPPING_FIRST: Strategy[] = ["a Recreate Deployment", "a StatefulSet", "a DaemonSet"];

/** Release `version` of a workload. Unless `options` say otherwise, release 1 needs nothing that is missing. */
export function release(strategy: Strategy, namespace: string, version: number, options: WorkloadOptions = {}): Json {
  const [kind, spec] = STRATEGIES[strategy];
  return workload(kind, namespace, strategy.slice(2).toLowerCase().replaceAll(" ", "-"), {
    needs: version === 1 ? "serviceaccount/default" : `configmap/v${version}`,
    image: `app:${version}`,
    ...options,
    spec: { ...spec, ...options.spec },
  });
}

export function migration(namespace: string, version: number, options: WorkloadOptions = {}, name = "migrate"): Json {
  return job(namespace, name, { image: `app:${version}`, ...options });
}

export const titleOf = ({ kind, metadata }: Json) => `${kind.toLowerCase()}/${metadata.name}`;
export const target = (object: Json) => `${titleOf(object)} -n ${object.metadata.namespace}`;
export const runs = (version: number) => (pod: Json) => pod.spec.containers[0].image === `app:${version}`;
export const uidsOf = (pods: Json[]): string[] => pods.map(({ metadata }) => metadata.uid).sort();
const sizeOf = ({ spec }: Json): number => spec.replicas ?? NODES.length;

/** Waits until all of a workload's pods are ready and of this release. */
export async function untilRolledOut(object: Json, version: number): Promise<Json[]> {
  return untilPods(object, (pod) => isReady(pod) && runs(version)(pod), sizeOf(await get(object)));
}

/** Applies release 1, and gives its pods once they are ready. */
export async function install(object: Json): Promise<Json[]> {
  return untilRolledOut(await apply(object), 1);
}

export async function servingOf(object: Json): Promise<Json[]> {
  return (await podsOf(object)).filter(isReady);
}

/** Once its controller and the gate have acted on the workload as it is now, exactly these pods serve. */
export async function expectServing(object: Json, pods: Json[]): Promise<void> {
  await waitFor(async () => {
    const { metadata, status } = await get(object);
    return status.observedGeneration === metadata.generation;
  });
  await caughtUp(object.metadata.namespace);
  expect(uidsOf(await servingOf(object))).toEqual(uidsOf(pods));
}

export async function evict(...pods: Json[]): Promise<void> {
  for (const pod of pods) {
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: pod.metadata.name } };
    await api.post(`${await pathOf(pod)}/eviction`, eviction);
  }
}

/** Evicts every pod that serves, and waits until as many others of this release do. */
export async function expectReplaced(object: Json, version: number): Promise<Json[]> {
  const old = await servingOf(object);
  expect(old.length).toBeGreaterThan(0);
  await evict(...old);
  await eventually(async () => {
    const fresh = (await servingOf(object)).filter(({ metadata }) => !uidsOf(old).includes(metadata.uid));
    expect(fresh.map(runs(version))).toEqual(old.map(() => true));
  });
  return servingOf(object);
}

export async function scale(object: Json, replicas: number): Promise<void> {
  await api.patch(`${await pathOf(object)}/scale`, { spec: { replicas } });
}

/** For what must hold once a deadline, a timeout or a backoff has had time to run. */
export async function untilSecondsAfter(start: number, seconds: number): Promise<void> {
  await waitFor(() => Date.now() > start + seconds * 1000, { timeoutMs: (seconds + 1) * 1000 });
}
