// Reads the times that Kubernetes stamps on objects, as epoch ms.
import type { KubeObject } from "../../api/object.ts";
import { at, listAt, textAt } from "../../readiness/fields.ts";

/** A controller, a kubelet or the gate acts on a change within this long. Anything later had another cause. */
export const REACTION_MS = 10_000;

export function parseTime(text: string | undefined): number | undefined {
  const ms = Date.parse(text ?? "");
  // The gate keeps fractions of a second and Kubernetes does not. Mixed, they would put effects before their causes.
  return Number.isNaN(ms) ? undefined : ms - (ms % 1000);
}

export function createdAt({ metadata }: KubeObject): number {
  return parseTime(metadata?.creationTimestamp) ?? 0;
}

export function conditionOf(object: KubeObject, type: string, status = "True"): unknown {
  return listAt(object.status, "conditions").find((each) => at(each, "type") === type && at(each, "status") === status);
}

/** When a condition took this status. Undefined if it has another. */
export function since(object: KubeObject, type: string, status = "True"): number | undefined {
  return parseTime(textAt(conditionOf(object, type, status), "lastTransitionTime"));
}

/** Earliest first, less those that are absent. */
export function inOrder(times: readonly (number | undefined)[]): number[] {
  return times.filter((time) => time !== undefined).sort((a, b) => a - b);
}
