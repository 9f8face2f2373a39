import { JOBS, sameType } from "../../api/resource.ts";
import { isRememberable } from "../../engine/evaluation/jobs.ts";
import { wasRestored } from "../../core/binding/restore.ts";
import { isSuperseded } from "../../core/workloads/rollout.ts";
import { imagesOf, type Workload } from "../../core/workloads/workload.ts";
import type { Holding } from "../cluster/place.ts";
import type { Node } from "./graph.ts";

/** Long enough for the rest of a restore to arrive and remember it. After that the name is free for the real Job. */
const STAND_IN_SECONDS = 600;

/** A StatefulSet that starts its pods in order never replaces one that has not become ready. */
export function outdatedPodNotes(namespace: string, held: readonly Holding[]): string[] {
  const outdated = held.filter(
    ({ pod, lineage: { chain } }) =>
      chain[1]?.kind === "StatefulSet" && isSuperseded(chain) && !pod.group.record?.started,
  );
  if (outdated.length === 0) return [];
  const names = outdated.map(({ pod }) => pod.name).join(" ");
  return [
    `the StatefulSet does not replace a held pod of an earlier template; run: kubectl delete pod ${names} -n ${namespace}`,
  ];
}

/** Velero leaves completed Jobs out. A Job with no completions to make is complete at once, and runs no pod. */
export function noteLostJob(node: Node, dependent: Workload | undefined): void {
  const { need, resource, namespace, state, notes } = node;
  if (!dependent || !wasRestored(dependent) || state !== "missing" || notes.length > 0) return;
  if (need?.kind !== "object" || !resource || !sameType(resource, JOBS) || !isRememberable(need)) return;
  const wanted = need.selector?.filter(({ operator }) => operator === "In" || operator === "Exists");
  const labels = wanted && Object.fromEntries(wanted.map(({ key, values }) => [key, values[0] ?? ""]));
  const image = (need.sameImage && imagesOf([dependent])[0]) || "none";
  const job = {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { ...(need.name ? { name: need.name } : { generateName: "restored-" }), namespace, labels },
    spec: {
      completions: 0,
      ttlSecondsAfterFinished: STAND_IN_SECONDS,
      template: { spec: { restartPolicy: "Never", containers: [{ name: "none", image }] } },
    },
  };
  const json = JSON.stringify(job).replaceAll("'", "'\\''");
  notes.push(
    `a restore leaves out completed Jobs; if this one had completed, run: printf %s '${json}' | kubectl create -f -`,
  );
}
