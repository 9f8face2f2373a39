// What the server sends to the page. Both are built from this file, so it imports types only.
import type { StartUp } from "../inspect/timeline/types.ts";

/** The first seven are `why`'s. `declared` and `external` are for manifests: in the files, and not in them. */
export type ViewState =
  | "ready"
  | "waiting"
  | "missing"
  | "failed"
  | "unknown"
  | "held"
  | "refused"
  | "declared"
  | "external"
  | "warning"
  | "error";

export interface ViewEdge {
  to: string;
  /** From a workload to a need: `annotation` or `policy/NAME`, after `needset/NAME in` if a NeedSet lists it. */
  sources?: string[];
  /** `to` is a reason why the node that has this edge is not ready. */
  stops?: boolean;
}

export interface ViewNode {
  /** The same from one view to the next, and in the page's URL. */
  id: string;
  type: "workload" | "need" | "pod" | "object";
  title: string;
  namespace?: string;
  state: ViewState;
  reason: string;
  notes: string[];
  /** What it needs, met or not. From a need, its providers. */
  edges: ViewEdge[];
  /** By a scheduling gate, as a suspended Job, as a rollout that keeps its old pods, or in mode `init`. */
  heldAs?: ("pod" | "job" | "rollout" | "init")[];
  heldPods?: number;
  /** When its oldest hold began, or when its pods were first refused. */
  stuckSince?: string;
  fromGate?: boolean;
  cycle?: string;
  /** What to type next, as arguments. */
  commands?: { purpose: string; args: string[] }[];
}

export interface ViewCause {
  id: string;
  /** Each need and mount by which the broken object was reached, or each member of the cycle. `id` is the first. */
  nodes: string[];
  cycle?: string;
  /** The workloads that it stops. */
  workloads: string[];
}

export interface ViewFinding {
  id: string;
  object: string;
  place: string;
  severity: "error" | "warning";
  rule: string;
  message: string;
}

export interface View {
  /** The cluster's context, or the files. */
  title: string;
  /** Absent for all namespaces. */
  namespace?: string;
  /** `--context` and `--kubeconfig`, so that a copied command goes to this cluster. */
  flags: string[];
  nodes: ViewNode[];
  /** Largest first. */
  causes: ViewCause[];
  /** Only for a cluster. It is left unread until a page asks for it. */
  timeline?: StartUp[] | "unread";
  /** Only for files. */
  findings?: ViewFinding[];
}

export interface ViewEvent {
  /** Each object that it was said of, newest first. */
  objects: string[];
  type: string;
  reason: string;
  message: string;
  at: string;
  /** For all of them together. */
  count: number;
}

/** One message of the stream. With `lost`, the view is the last that was known. */
export interface Update {
  view: View;
  lost?: { reason: string; since: string };
}
