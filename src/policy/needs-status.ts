import type { Labels } from "../needs/need.ts";
import type { KubeObject } from "../api/object.ts";
import type { State } from "../readiness/verdict.ts";
import { digest } from "./needs-policy.ts";
import type { Owner } from "./workload.ts";

/** A Job that a workload saw complete. Of one in another namespace, nothing is kept that the tenant did not write. */
export interface JobRecord {
  namespace: string;
  /** A digest of the Job's uid. */
  run: string;
  /** The needs that it met. */
  meets: string[];
  name?: string;
  labels?: Labels;
}

/** What the gate must not forget about a workload. Any replica adds to these maps, by merge patch. */
export interface Memory {
  /** Revisions whose pods have started, and when. */
  started?: Record<string, string>;
  /** Revisions whose pods have been held, and when. Such a revision never passes for being older than a policy. */
  held?: Record<string, string>;
  /** By a digest of the Job's namespace and name. */
  jobs?: Record<string, JobRecord>;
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
  cycle?: string;
}

export interface NeedsStatus extends KubeObject {
  spec: { workload: string; workloadUID: string };
  status?: Memory & Partial<Report>;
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
