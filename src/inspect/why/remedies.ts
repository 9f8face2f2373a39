import { workloadResource } from "../../api/kinds.ts";
import { JOBS, PODS, sameType } from "../../api/resource.ts";
import { isRememberable } from "../../engine/evaluation/jobs.ts";
import { wasRestored } from "../../core/binding/restore.ts";
import { isSuperseded } from "../../core/workloads/rollout.ts";
import { imagesOf, titleOf, type Workload } from "../../core/workloads/workload.ts";
import type { Holding } from "../cluster/namespace-snapshot.ts";
import { type Command, kubectl, rightTo } from "../../diagnosis/commands.ts";
import type { Node } from "../../diagnosis/graph.ts";

/** Long enough for the rest of a restore to arrive and remember it. After that the name is free for the real Job. */
const STAND_IN_SECONDS = 600;

/** A StatefulSet that starts its pods in order never replaces one that has not become ready. */
export function replaceOutdatedPods(namespace: string, held: readonly Holding[]): Command[] {
  const outdated = held.filter(
    ({ pod, lineage: { chain } }) =>
      pod.kind === "Pod" && chain[1]?.kind === "StatefulSet" && isSuperseded(chain) && !pod.group.record?.started,
  );
  if (outdated.length === 0) return [];
  const purpose = "Delete the held pod of an earlier template, which the StatefulSet does not replace";
  return [
    kubectl(purpose, rightTo("delete", PODS, namespace), "delete", "pod", ...outdated.map(({ pod }) => pod.name)),
  ];
}

/** Any change to a workload makes its controller try again. The value is new for each refusal, and the same until then. */
export function endBackoff(namespace: string, maker: Workload, refusedAt: string): Command[] {
  const resource = workloadResource(maker.kind);
  const args = ["annotate", titleOf(maker), "--overwrite", `retry=${Date.parse(refusedAt)}`];
  return resource ? [kubectl("Make its controller try now", rightTo("patch", resource, namespace), ...args)] : [];
}

/** Velero leaves completed Jobs out. A Job with no completions to make is complete at once, and runs no pod. */
export function standInForLostJob(node: Node, dependent: Workload | undefined): string | undefined {
  const { need, resource, namespace, state } = node;
  if (!dependent || !wasRestored(dependent) || state !== "missing") return undefined;
  if (need?.kind !== "object" || !resource || !sameType(resource, JOBS) || !isRememberable(need)) return undefined;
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
  return `printf %s '${json}' | kubectl create -f -`;
}
