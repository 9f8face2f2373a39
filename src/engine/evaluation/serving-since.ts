import { LRUCache } from "lru-cache";
import type { KubeObject } from "../../api/object.ts";

/** The EndpointSlice controller's note of its last change, in whole seconds. */
const LAST_CHANGE = "endpoints.kubernetes.io/last-change-trigger-time";

/** The last generation seen of each slice, by uid. `since` is absent if that generation had no ready endpoint. */
const seen = new LRUCache<string, { generation: number; since?: number }>({ max: 20_000 });

/**
 * Since when an EndpointSlice has had a ready endpoint, in epoch ms. A slice does not say, so this follows its
 * generations. Where one was missed, the slice's last change stands in, which is never too early.
 */
export function servingSince({ metadata }: KubeObject, serving: boolean, now: number): number | undefined {
  const { uid, generation = 0, annotations } = metadata ?? {};
  const last = uid ? seen.get(uid) : undefined;
  const followed = last !== undefined && generation <= last.generation + 1;
  const changed = Math.min(Date.parse(annotations?.[LAST_CHANGE] ?? "") + 1000 || 0, now);
  const since = serving ? (followed ? (last.since ?? now) : changed) : undefined;
  // A watch may bring an older generation than a live read has.
  if (uid && generation > (last?.generation ?? 0)) seen.set(uid, { generation, since });
  return since;
}
