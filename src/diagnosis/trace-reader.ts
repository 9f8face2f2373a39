import type { BindingResult } from "../core/binding/binding-result.ts";
import type { Workload } from "../core/workloads/workload.ts";
import type { Reader } from "../engine/evaluation/reader.ts";
import type { Lister } from "../kube/lister.ts";
import type { ServedType } from "../kube/served-types.ts";
import type { Node } from "./graph.ts";
import type { PodSummary, WorkloadIndex } from "./workload-index.ts";

/** What the gate does to one workload. */
export interface Standing {
  /** Set if its pods are held or refused, or its rollout waits: what the workload's own node then says. */
  stuck?: Pick<Node, "state"> & Partial<Node>;
  /** The unmet needs among these are its causes. */
  results: readonly BindingResult[];
  /** For the whole graph: all that a new revision would be asked for, met or not. */
  declared?: readonly BindingResult[];
  /** The cycle in its NeedsStatus, for a reader who cannot see all of the way round. */
  reported?: { cycle: string; leavesNamespace: boolean };
}

/** The cluster, as the tracer sees it: through the gate's informers, or with the credentials of whoever runs `why`. */
export interface TraceReader {
  /** For the objects behind an unready pod, such as its claims, its node and its Events. */
  lister: Lister;
  /** Runs an evaluation, with the rules that decide the needs themselves. */
  look<T>(look: (reader: Reader) => T): Promise<T>;
  resolve(type: string): ServedType | undefined;
  /** `partial` if some kind of workload could not be listed. */
  workloads(namespace: string): Promise<WorkloadIndex & { partial?: boolean }>;
  /** Undefined if they may not be listed. */
  pods(namespace: string): Promise<readonly PodSummary[] | undefined>;
  standing(namespace: string, workload: Workload): Promise<Standing>;
  /** Whether to find out why a namespace's objects are unready. Elsewhere the tracer only follows who waits for whom. */
  diagnoses(namespace: string | undefined): boolean;
}
