import { CONTROLLERS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { CONTROLLER_REVISIONS, PODS, type Resource, STATUSES } from "../../api/resource.ts";
import type { Lister } from "../../kube/lister.ts";
import type { NeedsStatus } from "../../core/status/needs-status.ts";
import { isOperator } from "../../core/workloads/operators.ts";
import { controllerOf, type Workload } from "../../core/workloads/workload.ts";
import { at, listAt, textAt } from "../../readiness/fields.ts";
import { cached } from "../../util/maps.ts";
import { unlessHidden } from "../cluster/snapshot.ts";
import { edgesOf, type Node, reach } from "../../diagnosis/graph.ts";
import { startUpsOf } from "./last-need.ts";
import { createdAt, parseTime, type Times, timesOf } from "./revision.ts";
import type { StartUp } from "./types.ts";

/** When an object last took a step towards being ready: its creation, or its newest true condition. */
function settledAt(object: KubeObject): number {
  const conditions = listAt(object.status, "conditions").filter((each) => at(each, "status") === "True");
  return Math.max(createdAt(object), ...conditions.map((each) => parseTime(textAt(each, "lastTransitionTime")) ?? 0));
}

async function readMetAt(lister: Lister, { need, resource, namespace, state }: Node): Promise<number | undefined> {
  if (state !== "ready" || need?.kind !== "object" || need.name === undefined || !resource) return undefined;
  // A field that a test looks at keeps no time, and a workload has its own row.
  if (
    need.tests.some(({ kind }) => kind === "jsonpath") ||
    [PODS, ...CONTROLLERS].some(({ kind }) => kind === resource.kind)
  )
    return undefined;
  const [object] = (await lister.list({ resource, namespace, name: need.name }).catch(unlessHidden)) ?? [];
  return object && settledAt(object);
}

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
export async function readTimeline(lister: Lister, roots: readonly Node[]): Promise<StartUp[]> {
  const nodes = [...reach(roots, edgesOf).keys()];
  const workloads = nodes.filter(({ workload }) => workload);
  const byUid = new Map<string | undefined, KubeObject>();
  const owned = new Map<string | undefined, KubeObject[]>();
  const statuses = new Map<string, NeedsStatus>();
  const read = async (resource: Resource, namespace?: string): Promise<void> => {
    for (const object of (await lister.list({ resource, namespace }).catch(unlessHidden)) ?? []) {
      if (resource === STATUSES) statuses.set((object as NeedsStatus).spec.workloadUID, object as NeedsStatus);
      byUid.set(object.metadata?.uid, object);
      cached(owned, controllerOf(object)?.uid, () => []).push(object);
    }
  };
  const types = [PODS, ...CONTROLLERS, CONTROLLER_REVISIONS, STATUSES];
  const namespaces = [...new Set(workloads.map(({ namespace }) => namespace))];
  const metAt = new Map<Node, number>();
  await Promise.all([
    ...namespaces.flatMap((namespace) => types.map((type) => read(type, namespace))),
    ...nodes.map(async (node) => {
      const time = await readMetAt(lister, node);
      if (time !== undefined) metAt.set(node, time);
    }),
  ]);

  const times = new Map<Node, Times>();
  for (const node of workloads) {
    const uid = node.workload?.uid ?? "";
    const top = byUid.get(uid) ?? (node.workload && standInFor(node.workload, owned.get(uid)));
    // A CronJob's Job is remembered in the CronJob's status.
    const memory = (statuses.get(uid) ?? statuses.get(node.workload?.owner?.uid ?? ""))?.status;
    const own = top && timesOf(top, ({ metadata }) => owned.get(metadata?.uid) ?? [], memory);
    if (own) times.set(node, own);
  }
  return startUpsOf({ times, metAt });
}
