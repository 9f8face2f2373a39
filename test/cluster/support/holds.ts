import type { Json } from "../../sandbox/api.ts";
import { apply, create, waitFor, get, isHeld, list, pod, ref, tryCreate, unique } from "./index.ts";

export function statusRef({ kind, metadata }: Json) {
  return ref("kubeneeds.io/v1alpha1", "NeedsStatus", metadata.namespace, `${kind.toLowerCase()}-${metadata.name}`);
}

/** Waits until the workload's NeedsStatus has these fields, and gives the whole object. */
export function untilStatus(workload: Json, status: object): Promise<Json> {
  return waitFor(async () => {
    const stored = await get(statusRef(workload));
    expect(stored).toMatchObject({ spec: { workloadUID: workload.metadata.uid }, status });
    return stored;
  });
}

/** The gate's Events on an object. */
export async function eventsOn({ metadata }: Json): Promise<Json[]> {
  const events = await list(ref("v1", "Event", metadata.namespace));
  return events.filter((event) => event.source.component === "kubeneeds" && event.involvedObject.uid === metadata.uid);
}

export function untilEvent(object: Json, reason: string): Promise<Json> {
  return waitFor(async () => {
    const events = await eventsOn(object);
    expect(events.map((event) => event.reason)).toContain(reason);
    return events.find((event) => event.reason === reason);
  });
}

export function untilCondition(held: Json, fields: object): Promise<Json> {
  return waitFor(async () => {
    const condition = (await get(held)).status.conditions?.find(({ type }) => type === "kubeneeds.io/NeedsMet");
    expect(condition).toMatchObject(fields);
    return condition;
  });
}

/** Creates a policy for one namespace, waits until it holds new pods there, and gives it. */
export async function holdingPolicy(namespace: string, spec: object): Promise<Json> {
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
  const policy = await create({
    ...ref("kubeneeds.io/v1alpha1", "NeedsPolicy", undefined, unique("policy")),
    spec: { namespaceSelector, scope: "pod", ...spec },
  });
  await waitFor(async () => {
    const { code, body, message } = await tryCreate(pod(namespace, "probe"), { dryRun: true });
    return code === 201 ? isHeld(body) : message.includes(policy.metadata.name);
  });
  return policy;
}

export function needSet(needs: string[]): Promise<Json> {
  return apply({ ...ref("kubeneeds.io/v1alpha1", "NeedSet", undefined, unique("set")), spec: { needs } });
}
