import type { Json } from "../../sandbox/api.ts";
import {
  apply,
  waitFor,
  get,
  isHeld,
  isReady,
  list,
  namespace,
  patch,
  podsOf,
  ref,
  remove,
  unique,
  untilPods,
} from "./index.ts";

export const API = "kubeneeds.io/v1alpha1";

/** A policy for the namespaces that have a label of its own name, so that it touches no other test. */
export function policy(spec: object, name = unique("policy")): Json {
  return {
    ...ref(API, "NeedsPolicy", undefined, name),
    spec: { namespaceSelector: { matchLabels: { [name]: "true" } }, ...spec },
  };
}

export function needSet(needs: string[], name = unique("set")): Json {
  return { ...ref(API, "NeedSet", undefined, name), spec: { needs } };
}

/** The labels that put a namespace under these policies. */
export function labelsFor(...policies: Json[]): Record<string, string> {
  return Object.assign({}, ...policies.map(({ spec }) => spec.namespaceSelector.matchLabels));
}

export function namespaceUnder(...policies: Json[]): Promise<string> {
  return namespace({ labels: labelsFor(...policies) });
}

/** Waits until the policy's present generation is enforced, and gives it as stored. */
export function enforced(object: Json): Promise<Json> {
  return waitFor(async () => {
    const stored = await get(object);
    const observedGeneration = stored.metadata.generation;
    expect(stored.status?.conditions).toMatchObject([{ type: "Ready", status: "True", observedGeneration }]);
    return stored;
  });
}

export async function enforce(object: Json): Promise<Json> {
  return enforced(await apply(object));
}

export async function edit(object: Json, spec: object): Promise<Json> {
  return enforced(await patch(object, { spec }));
}

export function statusOf({ kind, metadata }: Json): Promise<Json> {
  const name = `${kind.toLowerCase()}-${metadata.name}`;
  return waitFor(async () => (await get(ref(API, "NeedsStatus", metadata.namespace, name))).status);
}

export function noteOf(pod: Json): Json {
  return pod.status.conditions?.find(({ type }: Json) => type === "kubeneeds.io/NeedsMet");
}

/** Waits until the gate has looked at a workload's held pods, and has written that this policy holds them. */
export function heldBy(object: Json, workload: Json, count = 1): Promise<Json[]> {
  const explained = (pod: Json) => isHeld(pod) && noteOf(pod)?.message.includes(`[policy/${object.metadata.name}]`);
  return untilPods(workload, explained, count);
}

export async function eventsIn(namespace: string): Promise<string> {
  const events = await list(ref("v1", "Event", namespace));
  return events.map(({ reason, message }) => `${reason}: ${message}`).join("\n");
}

/** Deletes a workload's pods, and waits until as many new ones are ready. */
export async function replacePods(workload: Json, count = 1): Promise<void> {
  const old = await podsOf(workload);
  await remove(...old);
  const replaced = (pod: Json) => isReady(pod) && !old.some(({ metadata }) => metadata.uid === pod.metadata.uid);
  await untilPods(workload, replaced, count);
}
