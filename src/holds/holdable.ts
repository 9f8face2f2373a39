import type { KubeObject } from "../api/object.ts";
import type { HeldPod } from "../core/held/held-pod.ts";
import type { HoldRecord, Marks } from "../core/held/hold-record.ts";
import { Client } from "../kube/client.ts";
import type { Scope } from "../kube/list.ts";

export interface Condition {
  status: "True" | "False";
  reason: string;
  message: string;
}

export interface ReleaseOptions {
  dryRun?: boolean;
  timedOut?: boolean;
  /** Whatever the gate has decided since it was read. */
  byHand?: boolean;
  /** What a pod that may wait again is to keep. */
  record?: HoldRecord;
}

/** One way to wait. Release, status, timeouts, `why`, `release` and `disarm` know each way only through this. */
export interface Holdable {
  /** Where to list or watch for it. */
  scope: Scope;
  /** Undefined for an object in that scope that the gate does not hold. */
  read(object: KubeObject): HeldPod | undefined;
  /** Lets it go on, and removes our marks. Safe to repeat. False if it is gone, or is another of that name. */
  release(client: Client, held: HeldPod, options?: ReleaseOptions): Promise<boolean>;
  /** Of the marks that a pod would have, those that it carries. */
  marksOf(marks: Marks): Marks;
  /** Writes only to the version that was read. Gives the new version, or undefined if it has changed or gone. */
  setMarks(client: Client, held: HeldPod, marks: Marks): Promise<string | undefined>;
  /** With `resourceVersion`, it is written only to that version: "held" must never land after a release. */
  setCondition(client: Client, held: HeldPod, condition: Condition, resourceVersion?: string): Promise<void>;
  /** Whether its revision has started once the gate lets it go. */
  startsRevision: boolean;
  /** Whether it counts among a workload's held pods. */
  countsAsPod: boolean;
}
