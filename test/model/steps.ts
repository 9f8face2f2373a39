// What people do, as data. A step that has nothing to act on does nothing, so any part of a sequence is a sequence.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";

export const KINDS = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"] as const;
/** A sequence has at most one workload of each kind, so the kind names it. */
export type Kind = (typeof KINDS)[number];

export const ROLLING: readonly Kind[] = ["Deployment", "StatefulSet", "DaemonSet"];

export const MODES = ["hold", "reject-pods", "reject", "delay", "warn"] as const;
export type Mode = (typeof MODES)[number];
/** Only a workload can ask for `init`. */
export type OwnMode = Mode | "init";
export type Scope = "pod" | "revision";

/** To add a need, name it here and say in cluster/needs.ts how it is written, met and unmet. */
export const NEEDS = ["settings", "flags", "migrate", "db", "cleanup", "port", "schema", "hook", "agent"] as const;
export type Need = (typeof NEEDS)[number];
/** A Job with `--optional`, so it is met until such a Job is run. Every other need begins unmet. */
export const OPTIONAL = "hook";
/** Pods with `--same-node`, which only a DaemonSet can need. It is met on all nodes or on none. */
export const SAME_NODE = "agent";
/** A Job with `--same-image`. Setting it runs that Job for the newest image, so it is met for some pods only. */
export const SAME_IMAGE = "schema";
/** An address. A request never waits for its probe, and so may find it `unknown` while it is met. */
export const PROBED = "port";
/** Those that can be `failed` while they are unmet. */
export const MAY_FAIL: readonly Need[] = ["migrate", OPTIONAL, SAME_IMAGE];
/** The needs on Jobs. Setting one replaces the Job, as the next release does. */
export const JOBS: readonly Need[] = [...MAY_FAIL, "cleanup"];
/** What a sequence's one NeedSet has at first. */
export const FIRST_SET: Need[] = ["settings"];

/**
 * `surge` makes new pods before it stops old ones, and keeps a StatefulSet's first pod below its partition.
 * The others stop an old pod first, as a DaemonSet always does. For a StatefulSet they are the same.
 */
export type Strategy = "surge" | "no-surge" | "recreate";

/** The `progressDeadlineSeconds` of a Deployment that has a deadline. A busy gate has half of it to spare. */
export const PROGRESS_SECONDS = 10;

/** What an annotation or a policy asks for. */
export interface Source {
  needs: Need[];
  /** It needs the sequence's NeedSet too. */
  set?: true;
  /** Under `hold` and `init`, it has a `timeout` of one second, after which it releases. */
  expires?: true;
}

/** A workload's own annotations. */
export interface Declaration extends Source {
  mode?: OwnMode;
  updateMode?: "stop-first" | "reject";
  scope?: Scope;
}

export interface Policy extends Source {
  mode: Mode;
  scope: Scope;
  /** Which namespaces it selects: the sequence's (the default), that and another, only another, or that one exempted. */
  reach?: "here" | "wider" | "elsewhere" | "exempt";
  kinds?: string[];
}

/** The `index`th of the pods in that state, oldest revision first. An eviction or detachment settles for any pod. */
export interface PodChoice {
  pod: "held" | "running";
  index?: number;
}

export interface NeedChange {
  need: Need;
  met: boolean;
}

/** Takes a pod from its owner, matches it to the Service `db`, or takes it out of the policies' `objectSelector`. */
export type Relabelling = "detach" | "provide" | "deselect";
/** By `kubectl debug --copy-to --profile general`, or by creating the pod's manifest under another name. */
export type Copying = "debug" | "manifest";

/** From the mildest to the worst. Sequences that share a gate all suffer the worst that one of them asks for. */
export const OUTAGES = ["hang-one", "crash-both", "stop-both"] as const;
export type Outage = (typeof OUTAGES)[number];

type Scaling = { do: "scale"; kind: Kind; replicas: number };
/** What can be done without the gate. */
export type Meanwhile = Scaling | ({ do: "evict" } & PodChoice) | ({ do: "set-need" } & NeedChange);

export type Step =
  /** `deadline` gives Jobs an `activeDeadlineSeconds`, and a Deployment a short progress deadline and a long `timeout`. */
  | {
      do: "apply";
      kind: Kind;
      replicas?: number;
      strategy?: Strategy;
      declaration?: Declaration;
      templateNeeds?: Need[];
      deadline?: true;
    }
  /** A new pod template. It keeps the declaration unless it brings one. */
  | { do: "revise"; kind: Kind; declaration?: Declaration; templateNeeds?: Need[] }
  | { do: "declare"; kind: Kind; declaration?: Declaration }
  | Scaling
  | { do: "delete-status"; kind: Kind }
  /** `restore` deletes the workload, and creates its held pods again with no owner. `reapply` then adopts them. */
  | { do: "reapply" | "undo" | "delete" | "orphan" | "restore"; kind: Kind }
  | { do: "run-cronjob" }
  /** Clears `suspend` on the `index`th of the suspended Jobs. */
  | { do: "resume-job"; index?: number }
  /** Does nothing until a progress deadline that began with the last step would have passed. */
  | { do: "outlast-deadline" }
  | ({ do: "evict" | "release" } & PodChoice)
  /** Restarts the node of that pod, so the container of mode `init` runs again in each pod there that has one. */
  | ({ do: "restart-node" } & PodChoice)
  | ({ do: "relabel"; how: Relabelling } & PodChoice)
  | ({ do: "copy"; how: Copying } & PodChoice)
  | { do: "create-policy"; name: string; policy: Policy }
  | { do: "edit-policy"; name: string; change: Partial<Policy> }
  | { do: "rename-policy" | "delete-policy"; name: string }
  | ({ do: "set-need" } & NeedChange)
  | { do: "edit-set"; needs: Need[] }
  /** Only `stop-both` lasts until the controllers have settled. It is judged then, and again once the gate is back. */
  | { do: "outage"; how: Outage; meanwhile?: Meanwhile }
  /** An unmet need is met for half a second, during which the gate can write no pod, Job or status. */
  | { do: "fail-writes"; need: "settings" | "flags" };

export interface Sequence {
  /** Its seed, or what a written sequence shows. */
  name: string;
  steps: Step[];
}

/** JSON that `--replay` reads, one step to a line. */
export function formatSteps(steps: readonly Step[]): string {
  return `[\n${steps.map((step) => `  ${JSON.stringify(step)}`).join(",\n")}\n]`;
}

export function readSequence(file: string): Sequence {
  const steps = JSON.parse(readFileSync(resolve(process.env.INIT_CWD ?? "", file), "utf8"));
  if (!Array.isArray(steps) || !steps.every((step) => step?.do)) throw new Error(`${file} is not a list of steps`);
  return { name: file, steps };
}
