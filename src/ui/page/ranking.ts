import type { ViewCause, ViewNode } from "../view.ts";
import { heldPodsOf } from "./holds.ts";
import { isFine, type Model } from "./model.ts";
import { type Filters, passes } from "./search.ts";

/** A root cause, counting only the workloads of the namespace that is chosen. */
export interface Ranked {
  cause: ViewCause;
  workloads: ViewNode[];
  heldPods: number;
}

/** The root causes that affect a namespace, or any namespace, largest there first. */
export function causesIn(model: Model, namespace: string): Ranked[] {
  const ranked = model.view.causes.flatMap((cause) => {
    const workloads = model.nodesOf(cause.workloads).filter((each) => !namespace || each.namespace === namespace);
    return workloads.length > 0 ? { cause, workloads, heldPods: heldPodsOf(workloads) } : [];
  });
  if (!namespace) return ranked;
  return ranked.sort((a, b) => b.heldPods - a.heldPods || b.workloads.length - a.workloads.length);
}

/** A cause is found by itself, by a workload that it stops, or by anything between the two, such as a Service. */
export function isFound(model: Model, { cause, workloads }: Ranked, { q, state }: Filters): boolean {
  if (!q && !state) return true;
  const any = (nodes: ViewNode[], filter: Partial<Filters>): boolean =>
    nodes.some((node) => passes(model, node, { q: "", namespace: "", state: "", ...filter }));
  const involved = [...model.nodesOf(model.behind(cause)), ...workloads];
  return any(involved, { q }) && any([...model.nodesOf([cause.id]), ...workloads], { state });
}

/** What became of a chosen root cause that has left the list. */
export interface Aftermath {
  /** The workloads that it stopped, and that are still not ready. */
  remaining: ViewNode[];
  /** The root cause that stops most of those now, such as the pod that replaced a deleted one. */
  successor?: ViewCause;
}

export function aftermathOf(model: Model, stopped: readonly string[]): Aftermath {
  const remaining = model.nodesOf(stopped).filter((node) => !isFine(node));
  const ids = new Set(remaining.map(({ id }) => id));
  const [best] = model.view.causes
    .map((cause) => ({ cause, shared: cause.workloads.filter((id) => ids.has(id)).length }))
    .sort((a, b) => b.shared - a.shared);
  return { remaining, successor: best?.shared ? best.cause : undefined };
}
