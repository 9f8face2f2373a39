import type { V1Pod } from "@kubernetes/client-node";
import type { Client } from "../../../src/kube/client.ts";
import { pathOf, PODS } from "../../../src/api/resource.ts";
import { RELEASE } from "../names.ts";

export function podPath({ metadata }: V1Pod, subresource?: string): string {
  return pathOf(PODS, metadata?.namespace, metadata?.name, subresource);
}

/** The chart's pods run for real. All others are only reported as running. */
export function runsForReal(pod: V1Pod): boolean {
  return pod.metadata?.namespace === RELEASE && /(^|\/)kubeneeds(:|@|$)/.test(pod.spec?.containers[0]?.image ?? "");
}

/** The uid spares a StatefulSet's next pod of the same name. */
export async function finishDeletion(client: Client, pod: V1Pod): Promise<void> {
  await client.delete(podPath(pod), { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata?.uid } });
}

/** Pods that have a node. */
export const SCHEDULED = { resource: PODS, fieldSelector: "spec.nodeName!=" };
