import { isDeepStrictEqual } from "node:util";
import type { HeldPod, PodGroupKey } from "../core/held/held-pod.ts";
import { type NeedsStatus, ownerOf } from "../core/status/needs-status.ts";
import { reportedAs, topOf, type Workload } from "../core/workloads/workload.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import { declares } from "../informers/workloads.ts";
import { type Informers, refOf } from "../verdicts/evaluation.ts";
import { groupsUnder, workloadKey, type WorkloadKey } from "./state.ts";

// Handlers only map an event to keys. A key that they miss is caught by the next resync.

/** Keyed by group of held pods. */
export function watchGroups(deps: Informers, enqueue: (key: PodGroupKey) => void): () => void {
  const { heldPods, workloads, policies, statuses, revisions } = deps;
  const all = (namespace?: string): void => {
    for (const { key } of heldPods.values(namespace)) enqueue(key);
  };
  heldPods.onChange((now, was) => {
    for (const pod of [was, now]) if (pod) enqueue(pod.key);
  });
  workloads.onChange((now, was) => {
    for (const [namespace, workload] of changed(now, was))
      groupsUnder(deps, refOf(namespace, workload)).forEach(enqueue);
  });
  policies.onChange(all);
  statuses.informer.onChange((now, was) => {
    const since = (each?: NeedsStatus): unknown => (each?.status?.keptRollout ?? each?.status?.heldRuns)?.since;
    if (now && since(now) !== since(was)) groupsUnder(deps, ownerOf(now)).forEach(enqueue);
  });
  revisions.onChange((workload, map) => {
    if (!["started", "startedUnder", "jobs", "endedReleases"].includes(map)) return;
    groupsUnder(deps, workload).forEach(enqueue);
    for (const { key } of heldPods.byRecordedOwner.get(workload.uid)) enqueue(key);
  });
  return all;
}

/** Keyed by each topmost workload that declares needs, has a NeedsStatus or has held pods. */
export function watchWorkloads(deps: Informers, enqueue: (key: WorkloadKey) => void): () => void {
  const { heldPods, workloads, policies, statuses, revisions } = deps;
  const ofPod = ({ namespace, group: { self, record } }: HeldPod): void => {
    const { chain, lost } = workloads.lineage(namespace, self);
    const recorded = record?.owners?.at(-1);
    for (const owner of [lost ?? topOf(chain), self.operator, recorded])
      if (owner) enqueue(workloadKey({ namespace, ...owner }));
  };
  heldPods.onChange((now, was) => {
    for (const pod of now?.key === was?.key && now?.uid === was?.uid ? [] : [was, now]) if (pod) ofPod(pod);
  });
  workloads.onChange((now, was) => {
    for (const [namespace, workload] of changed(now, was))
      for (const each of workloads.lineage(namespace, workload).chain)
        if (isFollowed(deps, namespace, each)) enqueue(workloadKey({ namespace, ...each }));
  });
  statuses.informer.onChange((now, was) => {
    for (const status of [was, now]) if (status) enqueue(workloadKey(ownerOf(status)));
  });
  workloads.controllerRevisions.informer.onChange((now) => {
    const top = now && workloads.get(now.namespace, now.owner);
    if (top && isFollowed(deps, now.namespace, top)) enqueue(workloadKey({ ...now.owner, namespace: now.namespace }));
  });
  revisions.onChange((workload) => enqueue(workloadKey(workload)));
  const all = (namespace?: string): void => followedWorkloads(deps, namespace).forEach(enqueue);
  policies.onChange(all);
  return all;
}

/** In one namespace, or in all. */
export function followedWorkloads(caches: Informers, only?: string): Set<WorkloadKey> {
  const { heldPods, workloads, statuses } = caches;
  const keys = new Set([...statuses.informer.values(only)].map((status) => workloadKey(ownerOf(status))));
  for (const { namespace = "", workload } of workloads.declaring(only))
    if (workload) keys.add(workloadKey({ namespace, ...workload }));
  for (const { namespace, group } of heldPods.values(only))
    keys.add(workloadKey({ namespace, ...reportedAs(topOf(workloads.lineage(namespace, group.self).chain)) }));
  for (const workload of only === undefined ? caches.revisions.pending() : []) keys.add(workloadKey(workload));
  return keys;
}

function isFollowed(caches: Informers, namespace: string, workload: Workload): boolean {
  const { statuses } = caches;
  const ref = refOf(namespace, workload);
  if (declares(workload) || statuses.named(ref)) return true;
  if (workload.owner) return false;
  const inherits = [ref, ...caches.workloads.childrenOf(namespace, ref)].some(
    ({ uid }) => statuses.byRevision.get(uid).length > 0,
  );
  return inherits || groupsUnder(caches, ref).size > 0;
}

/** A workload before and after a change to what the gate keeps of it. */
function changed(now: Summary | undefined, was: Summary | undefined): [string, Workload][] {
  if (isDeepStrictEqual(now?.workload, was?.workload)) return [];
  return [was, now].flatMap((each) =>
    each?.workload ? [[each.namespace ?? "", each.workload] as [string, Workload]] : [],
  );
}
