import type { Need, ObjectNeed } from "../../needs/need.ts";
import type { Trust } from "../../core/declarations/access.ts";
import { isSameImage, isSameNode } from "../../core/declarations/requirement.ts";
import type { State } from "../../readiness/verdict.ts";
import type { Summary } from "./summary.ts";

/** Who is asking about a need. */
export interface Context {
  /** The dependent's namespace. Empty if it is cluster-scoped. */
  namespace: string;
  /** The dependent's node, for `--same-node`. */
  node?: string;
  /** The images of the dependent's pod, for `--same-image`. */
  images?: readonly string[];
  /** `caller` is someone using their own credentials, and sees everything. */
  trust: Trust;
  /** The chart's `strictNamespaces`. */
  strictNamespaces?: boolean;
  /** False where the gate has not been given Secrets. */
  secrets?: boolean;
  /** Set by `check` and `wait`, which may test a Secret's keys with their caller's rights. */
  secretData?: boolean;
  /** Names the providers of a met need too, for drawing a healthy graph. */
  allProviders?: boolean;
  /** What the gate last reported of a need. It stands in for a probe, since the caller's network is not the gate's. */
  reported?: (need: Need) => { state: State; reason: string } | undefined;
  /** Amends the Jobs that a need found with those that this workload saw complete before they were deleted. */
  recall?: (need: ObjectNeed, namespace: string, found: readonly Summary[]) => readonly Summary[];
}

/** Any NeedSet may have, or gain, a member with `--same-image`. */
export function mayUseImages(need: Need): boolean {
  return need.kind === "needset" || isSameImage(need);
}

/** What a need reads of its dependent. Dependents of one namespace that agree on this can share a finding. */
export function dependentKey(need: Need, { node, images }: Context): string {
  return mayUseImages(need) ? JSON.stringify(images ?? []) : isSameNode(need) ? (node ?? "") : "";
}
