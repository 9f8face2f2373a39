import { CONTROLLERS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { CONTROLLER_REVISIONS, PODS, type Resource, STATUSES } from "../../api/resource.ts";
import type { NeedsStatus } from "../../core/status/needs-status.ts";
import { isOperator } from "../../core/workloads/operators.ts";
import { controllerOf, type Workload } from "../../core/workloads/workload.ts";
import { edgesOf, type Node, reach } from "../../diagnosis/graph.ts";
import type { Engine } from "../../engine/engine.ts";
import { textAt } from "../../readiness/fields.ts";
import { addTo } from "../../util/maps.ts";
import { type Snapshot, unlessHidden } from "../cluster/snapshot.ts";
import { startUpsOf } from "./last-need.ts";
import { type Times, timesOf } from "./times.ts";
import type { StartUp } from "./types.ts";

/** The types that times are read from. */
export const TIMED = [STATUSES, PODS, ...CONTROLLERS, CONTROLLER_REVISIONS];

/** An operator's resource is not read, so its start-up runs from its oldest pod until all of them are ready. */
function standInFor({ kind, uid }: Workload, owned: readonly KubeObject[] = []): KubeObject | undefined {
  const pods = owned.filter(
    ({ kind, metadata, status }) =>
      kind === "Pod" && !metadata?.deletionTimestamp && !["Succeeded", "Failed"].includes(textAt(status, "phase")),
  );
  const [creationTimestamp] = pods.map(({ metadata }) => metadata?.creationTimestamp).sort();
  return isOperator({ kind })
    ? { kind, metadata: { uid, creationTimestamp }, spec: { replicas: pods.length } }
    : undefined;
}

/** The start-up of the workloads in a whole graph, and of those that provide for them. */
export async function readTimeline(engine: Engine, snapshot: Snapshot, roots: readonly Node[]): Promise<StartUp[]> {
  const workloads = [...reach(roots, edgesOf).keys()].filter(({ workload }) => workload);
  const byUid = new Map<string | undefined, KubeObject>();
  const owned = new Map<string | undefined, KubeObject[]>();
  const statuses = new Map<string, NeedsStatus>();
  const read = async (resource: Resource, namespace?: string): Promise<void> => {
    for (const object of (await snapshot.lister.list({ resource, namespace }).catch(unlessHidden)) ?? []) {
      if (resource === STATUSES) statuses.set((object as NeedsStatus).spec.workloadUID, object as NeedsStatus);
      byUid.set(object.metadata?.uid, object);
      addTo(owned, controllerOf(object)?.uid, object);
    }
  };
  const namespaces = snapshot.everywhere ? [undefined] : [...new Set(workloads.map(({ namespace }) => namespace))];
  await Promise.all(namespaces.flatMap((namespace) => TIMED.map((type) => read(type, namespace))));

  const times = new Map<Node, Times>();
  for (const node of workloads) {
    const uid = node.workload?.uid ?? "";
    const top = byUid.get(uid) ?? (node.workload && standInFor(node.workload, owned.get(uid)));
    // A CronJob's Job is remembered in the CronJob's status.
    const status = statuses.get(uid) ?? statuses.get(node.workload?.owner?.uid ?? "");
    const own = top && timesOf(top, ({ metadata }) => owned.get(metadata?.uid) ?? [], node, status);
    if (own) times.set(node, own);
  }
  const resolve = (type: string): Resource | undefined => engine.types.discovery.served?.resolve(type).resource;
  return startUpsOf({ times, resolve, now: Date.now() });
}
