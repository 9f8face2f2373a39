import type { Source } from "../declarations/source.ts";
import type { HoldRecord } from "../held/hold-record.ts";
import type { User } from "../workloads/makers.ts";
import type { Lineage } from "../workloads/workload.ts";
import type { Situation } from "./action.ts";

interface Common extends Lineage {
  namespace: string;
  situation: Omit<Situation, "title">;
  /** Only a built-in controller's pod has one, and only its owners are believed. */
  revision?: string;
  node?: string;
}

/** When a revision came to be, in epoch ms. Without it, the revision is newer than every policy. */
export type Birth = number | "before every policy";

/** The pod or workload in an admission request. */
export interface Reviewed extends Common {
  stage: "review";
  user?: User;
  born?: Birth;
  /** Of a pod that arrives with our scheduling gate. This is its author's word, so it can only add needs. */
  record?: HoldRecord;
}

/** A pod or workload that is yet to be made. */
export interface Planned extends Common {
  stage: "planned";
  born?: Birth;
  /** It would take an old pod's place, and the question is whether that old pod may be stopped. */
  replacing?: boolean;
  record?: undefined;
}

/** A pod that is held already, or the first pod of a Job that the gate has suspended. */
export interface Held extends Common {
  stage: "held";
  heldBy: readonly Source[];
  record: HoldRecord;
}

/** Whatever `bindings` is asked about. */
export type Dependent = Reviewed | Planned | Held;
