import { RESTORED } from "../../api/keys.ts";
import { refusesWorkloads, type Requirement } from "../declarations/requirement.ts";
import type { Policy } from "../policies/needs-policy.ts";
import type { Workload } from "../workloads/workload.ts";
import type { Action, Situation } from "./action.ts";

// Velero does not retry a refusal. Anyone can write its label, so under a policy it only turns a refusal into a hold.

/** Velero puts this label on each object that it restores, and not on pod templates. */
export const RESTORE_NAME = "velero.io/restore-name";

export function wasRestored({ labels }: Workload): boolean {
  return labels?.[RESTORE_NAME] !== undefined;
}

/** Whether a policy that would have refused a restored workload holds the pods of this template instead. */
export function holdsInstead(requirement: Requirement, { podLabels }: Workload): boolean {
  return podLabels?.[RESTORED] !== undefined && refusesWorkloads(requirement.mode);
}

/** What `action` becomes because of a restore. `policy` is absent for a workload's own annotations. */
export function afterRestore(
  action: Action | undefined,
  { kind, extraKind, restored, mayRelease, madeBy, gateable }: Omit<Situation, "title">,
  self: Workload,
  policy: Policy | undefined,
): Action | undefined {
  const deferred = policy !== undefined && holdsInstead(policy.requirement, self);
  if (kind === "Pod" && madeBy === "controller" && deferred) return gateable ? "hold" : "refuse";
  if (!restored || (action !== "refuse" && action !== "delay")) return action;
  if (kind === "Pod") return "hold";
  // An added kind's pods cannot be told apart, so only a policy for all pods still stops them. Past any other policy,
  // the label counts only from someone who could lift its holds anyway.
  if (!policy || (extraKind && (policy.kinds.includes("Pod") || mayRelease))) return "warn";
  return deferred && !extraKind ? "notice" : action;
}
