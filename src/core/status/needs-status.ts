import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Labels } from "../../needs/need.ts";
import type { State } from "../../readiness/verdict.ts";
import type { JobImages } from "../workloads/images.ts";
import { digest } from "../policies/needs-policy.ts";
import { isOperator } from "../workloads/operators.ts";
import { type Owner, type Workload, type WorkloadRef } from "../workloads/workload.ts";

/** A Job that a workload saw complete. Of one in another namespace, nothing is kept that the tenant did not write. */
export interface JobRecord {
  namespace: string;
  /** A digest of the Job's uid. */
  run: string;
  /** The needs that it met. */
  meets: string[];
  name?: string;
  labels?: Labels;
  images?: JobImages;
  /** It ended without completing, and meets `--for finished` only. */
  failed?: boolean;
  /** Set on a record that is kept by its images, after another Job takes the name. The lowest is dropped first. */
  sequence?: number;
}

/** What the gate must not forget about a workload. Any replica adds to these maps, by merge patch. */
export interface Memory {
  /** Revisions whose pods have started, and when. */
  started?: Record<string, string>;
  /** The needs that each revision started under. Once it is superseded, its pods wait for no others. */
  startedUnder?: Record<string, string[]>;
  /** Revisions whose pods have been held or refused, and when. Such a revision never passes for being older than a policy. */
  held?: Record<string, string>;
  /** Revisions that have had a pod refused and none made since, and when. */
  refused?: Record<string, string>;
  /** What that pod was like, for a StatefulSet: its controller makes pods of earlier templates too. */
  refusedPods?: Record<string, Required<Pick<Workload, "labels" | "inner" | "images" | "marked">>>;
  /** By a digest of the Job's namespace and name. */
  jobs?: Record<string, JobRecord>;
}

export type MemoryEntry<K extends keyof Memory> = NonNullable<Memory[K]>[string];

export interface MemoryReader {
  get<K extends keyof Memory>(map: K, key: string): MemoryEntry<K> | undefined;
  keys(map: keyof Memory): string[];
}

/** For the commands, which read what the gate has stored. */
export function storedMemory(memory: Memory | undefined): MemoryReader {
  return {
    get: <K extends keyof Memory>(map: K, key: string) => memory?.[map]?.[key] as MemoryEntry<K> | undefined,
    keys: (map) => Object.keys(memory?.[map] ?? {}),
  };
}

export function newestFirst(memory: MemoryReader, map: "started" | "held" | "refused"): string[] {
  return memory.keys(map).sort((a, b) => (memory.get(map, b) ?? "").localeCompare(memory.get(map, a) ?? ""));
}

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

export interface NeedsStatus extends KubeObject {
  spec: { workload: string; workloadUID: string };
  status?: Memory & Partial<Report>;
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
