import type { KubeObject } from "../api/object.ts";
import { textAt } from "../readiness/fields.ts";

/** When an Event last happened. The two Event APIs keep that in different fields. */
export function timeOf(event: KubeObject): string {
  const fields = [["series", "lastObservedTime"], ["lastTimestamp"], ["eventTime"], ["metadata", "creationTimestamp"]];
  return fields.map((path) => textAt(event, ...path)).find(Boolean) ?? "";
}

export function newest(events: readonly KubeObject[]): KubeObject | undefined {
  return events.toSorted((a, b) => timeOf(a).localeCompare(timeOf(b))).at(-1);
}
