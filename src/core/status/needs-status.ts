import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { State } from "../../readiness/verdict.ts";
import { digest } from "../../util/digest.ts";
import { isOperator } from "../workloads/operators.ts";
import type { Owner, Workload, WorkloadRef } from "../workloads/workload.ts";
import type { Memory } from "./memory.ts";

export interface NeedReport {
  need: string;
  source: string;
  state: State;
  reason: string;
}

/** How things stand. Only the Lease holder writes this. */
export interface Report {
  state: State;
  waitingFor: string;
  heldPods: number;
  needs: NeedReport[];
  /** Why its controller lacks pods: they are refused, or were and it has yet to try again. */
  newPods?: "refused" | "backoff";
  /** The API server's answer, while other admission refuses the release of a held pod. */
  releaseRefused?: string;
  /** The messages of the policies that stop its pods. */
  messages?: { source: string; message: string }[];
  /** While its pods are held or refused: where its needs lead, within its namespace. */
  rootCause?: string;
  /** The needs that lead there, unless it is one of its own. */
  rootCauseVia?: string[];
  cycle?: string;
  /** Part of the cycle is in another namespace, and is left out of `cycle`. */
  cycleLeavesNamespace?: boolean;
}

/** Which version of a workload something was decided for. Admission stores that before the API server has the version. */
export interface Decided {
  generation: number;
  /** ISO 8601. */
  decidedAt: string;
}

/** Set while a revision waits for its start. The chart's admission policy refuses its pods when the gate does not answer. */
export interface Waiting extends Decided {
  /** The unmet needs. */
  needs: string;
  /** The revisions that do not wait, although they have no recorded start. */
  spared: string[];
  /** A policy is among the sources, so pods with no annotation of ours wait too. */
  byPolicy: boolean;
}

/** Set while the chart's admission policy keeps a workload's controller from stopping old pods. */
export interface KeptRollout extends Decided {
  /** The digest of the template that waits, and its revision once it has one. */
  template: string;
  revision?: string;
  since: string;
  heldBy: string[];
  /** As in a held pod's condition. */
  reason?: string;
  message: string;
  /** The ordinals that a StatefulSet wants, from the first to before the second. Other pods may go. */
  ordinals?: [number, number];
  /** The nodes that a DaemonSet no longer selects. Their pods may go. */
  leavingNodes?: string[];
  /** A node whose pod would wait for a `--same-node` need. There may be others. */
  node?: string;
  /** Its timeout has let it go on. The timeouts of its pods count from `since`. */
  timedOut?: boolean;
}

/** Set while a CronJob's runs are held, one after another. */
export interface HeldRuns {
  /** The digest of the CronJob's template, as last seen. */
  template: string;
  since: string;
}

export interface NeedsStatus extends KubeObject {
  spec: { workload: string; workloadUID: string };
  status?: Memory & Partial<Report> & { waiting?: Waiting; keptRollout?: KeptRollout; heldRuns?: HeldRuns };
}

/** How long the rest of admission, and the watch, get to bring a version that the gate has decided on. */
export const ARRIVAL_MS = 30_000;

/** Whether a decision is about a version of the workload that may yet arrive. A failed request's version never does. */
export function isAhead(
  decided: Decided | undefined,
  seen: Pick<Workload, "generation"> | undefined,
  now: number,
): boolean {
  if (!decided || decided.generation <= (seen?.generation ?? 0)) return false;
  return now < Date.parse(decided.decidedAt) + ARRIVAL_MS;
}

/** For a merge patch: the report of a status whose workload the gate no longer follows. */
export function emptyReport(waitingFor: string): Record<keyof Report, unknown> {
  const cleared = { newPods: null, releaseRefused: null, messages: null, rootCause: null, rootCauseVia: null };
  return { state: "unknown", waitingFor, heldPods: 0, needs: [], ...cleared, cycle: null, cycleLeavesNamespace: null };
}

/** The workload that a status is, or was, about. */
export function ownerOf({ metadata, spec }: NeedsStatus): WorkloadRef {
  const [type = "", name = ""] = spec.workload.split("/");
  const kind = isOperator({ kind: type }) ? type : (WORKLOAD_KINDS.find((each) => each.toLowerCase() === type) ?? "");
  return { namespace: metadata?.namespace ?? "", kind, name, uid: spec.workloadUID };
}

export function revisionsIn({ status }: NeedsStatus): string[] {
  return Object.keys({ ...status?.started, ...status?.startedUnder, ...status?.held });
}

/** `deployment-api`. A digest keeps long names apart once they are cut. */
export function statusName({ kind, name }: Pick<Owner, "kind" | "name">): string {
  const whole = `${kind.toLowerCase()}-${name}`;
  return whole.length <= 253 ? whole : `${whole.slice(0, 240).replace(/[.-]+$/, "")}-${digest(whole)}`;
}

/** For a printer column: the first few, and how many more. */
export function shortList(items: readonly string[]): string {
  const shown = items.slice(0, 3).join(", ");
  return items.length > 3 ? `${shown} and ${items.length - 3} more` : shown;
}
