// What passes between a sequence and whatever runs it: actions one way, observations the other.
import type { Copying, Declaration, Kind, Need, NeedChange, Policy, Relabelling, Strategy } from "./steps.ts";

export interface Manifest {
  kind: Kind;
  /** The image's tag. Each new pod template has its own. */
  version: number;
  replicas: number;
  strategy: Strategy;
  declaration?: Declaration;
  /** Declared on the pod template. */
  templateNeeds: Need[];
  deadline?: true;
}

export interface NeedUpdate extends NeedChange {
  /** The version that a Job is to run. */
  version: number;
}

export type Action =
  | { do: "nothing" }
  | { do: "apply"; manifest: Manifest; was?: Manifest }
  | { do: "run-cronjob"; job: string }
  | { do: "delete" | "orphan" | "delete-status"; kind: Kind }
  | { do: "restore"; kind: Kind; pods: PodSeen[] }
  | { do: "evict" | "release" | "resume-job"; pod: PodSeen }
  | { do: "restart-node"; pods: PodSeen[] }
  | { do: "relabel"; how: Relabelling; pod: PodSeen }
  | { do: "copy"; how: Copying; pod: PodSeen; name: string }
  /** Applies one policy and waits until it is enforced, then deletes another. */
  | { do: "policies"; apply?: Policy & { name: string }; remove?: string }
  | ({ do: "set-need" } & NeedUpdate)
  | { do: "edit-set"; needs: Need[] }
  /** Meets a need, and takes it away again. */
  | { do: "blink"; need: Need };

/** Where a pod comes from, while it has an owner. A bare pod that the sequence applied is its own owner. */
export interface Origin {
  kind: Kind;
  /** Names the pod template within its workload, or the Job. */
  revision: string;
  version: number;
  marked: boolean;
  templateNeeds: Need[];
  /** Set if the owner is a ReplicaSet or Job that has lost its own owner. It has what its annotations declare. */
  orphaned?: { declaration?: Declaration };
  /** What a ReplicaSet's Deployment declared when the ReplicaSet was last its newest. */
  copied?: Declaration;
}

export const revisionName = (version: number, marked: boolean) => `app:${version}${marked ? ", marked" : ""}`;

interface Placed {
  /** The topmost owner, or else the pod, as kubectl takes it. */
  top: string;
  /** The kinds of the pod and its owners. */
  chain: string[];
}

export interface PodSeen extends Placed {
  uid: string;
  name: string;
  origin?: Origin;
  /** It waits, behind the scheduling gate or in the container of mode `init`. */
  held: boolean;
  gated: boolean;
  hasContainer: boolean;
  neverRestarts: boolean;
  node?: string;
  ready: boolean;
  /** From `kubeneeds.io/held-by`. */
  heldBy: string[];
  /** Whether its labels match the policies' `objectSelector`. */
  selected: boolean;
  /** This is a Job with a deadline, in place of its first pod. It is `held` while it is suspended. */
  isJob?: true;
}

/** A pod that a controller tries to create, and cannot. */
export interface Attempt extends Placed {
  origin: Origin;
  /** If not, another pod has its name. */
  refused: boolean;
}

/** As kubectl takes it. Each workload that a sequence applies is named `app`. */
export function titleOf(kind: string, name = "app"): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** A pod that a workload would make from this template. */
export function nextPodOf(origin: Origin): Attempt {
  const { kind } = origin;
  const between = kind === "Deployment" ? ["ReplicaSet"] : kind === "CronJob" ? ["Job"] : [];
  return { top: titleOf(kind), chain: ["Pod", ...between, kind], origin, refused: false };
}

/** An update for which a controller would stop an old pod, and does not get to. */
export interface KeptRollout {
  /** The pod that would replace it. */
  next: Attempt;
  /** The old pod, or one like those of the old ReplicaSet. */
  old: Attempt;
}

/** What a NeedsStatus or `why` says of one workload. */
export interface Report {
  top: string;
  /** Whether it says that something is unmet, held or refused. */
  waiting: boolean;
  heldPods: number;
  needs: { source: string; need: Need; met: boolean }[];
}

/** A namespace whose controllers have nothing left to do. */
export interface Seen {
  /** Each workload's present pod template. */
  templates: Partial<Record<Kind, Origin>>;
  /** With the suspended Jobs. */
  pods: PodSeen[];
  /** The Jobs that have a deadline and are not suspended. */
  activeJobs: PodSeen[];
  attempts: Attempt[];
  kept: KeptRollout[];
  /** Set if the Deployment is past its progress deadline. No leader can stop that clock just after a crash. */
  deadlineExceeded?: { afterCrash: boolean };
  statuses?: Report[];
  why?: Report[];
  /** What `why` said of each workload that could have had its pod, but whose controller was backing off. */
  backoffs?: { top: string; said: string }[];
}

export interface Violation {
  rule:
    | "started early"
    | "stranded"
    | "blocked what ran"
    | "stopped what served"
    | "wrong admission"
    | "rolled"
    | "deadline ran"
    | "held-by"
    | "NeedsStatus"
    | "why"
    | "never settled";
  text: string;
  /** Waiting cannot mend it. */
  final?: boolean;
}
