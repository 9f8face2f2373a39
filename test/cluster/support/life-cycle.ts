import type { Json } from "../../sandbox/api.ts";
import { untilCondition } from "./holds.ts";
import { api, apply, configMap, find, get, isHeld, isReady, pathOf, pod, podsOf, unique, waitFor } from "./index.ts";

export const NEEDS = "kubeneeds.io/needs";
export const heldByOf = ({ metadata }: Json): string => metadata.annotations["kubeneeds.io/held-by"];

/** Deletes an object and leaves its dependents, as `kubectl delete --cascade=orphan` does. */
export async function orphan(object: Json): Promise<void> {
  await api.request("DELETE", `${await pathOf(object)}?propagationPolicy=Orphan`);
  await waitFor(async () => (await find(object)) === undefined);
}

/** Has the gate hold and release a pod of its own, so that it has acted on whatever came before. */
export async function caughtUp(namespace: string): Promise<void> {
  const name = unique("sentinel");
  const sentinel = await apply(pod(namespace, name, { needs: `configmap/${name}` }));
  await untilCondition(sentinel, { status: "False" });
  await apply(configMap(namespace, name));
  await waitFor(
    async () => !(await get(sentinel)).status.conditions.some(({ message }: Json) => message?.includes(name)),
  );
}

export async function expectStillHeld(held: Json): Promise<void> {
  await caughtUp(held.metadata.namespace);
  expect(isHeld(await get(held))).toBe(true);
}

export function untilReady(one: Json): Promise<unknown> {
  return waitFor(async () => isReady(await get(one)));
}

/** Waits until the workload has exactly these pods, such as `app:1 ready` and `app:2 held`. */
export function untilImages(workload: Json, ...expected: string[]): Promise<Json[]> {
  return waitFor(async () => {
    const pods = await podsOf(workload);
    const state = (each: Json) => (isHeld(each) ? "held" : isReady(each) ? "ready" : "starting");
    expect(pods.map((each) => `${each.spec.containers[0].image} ${state(each)}`).sort()).toEqual(expected);
    return pods;
  });
}
