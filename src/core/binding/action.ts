import { checksPods, holdsPods, isPolicy, modeFor, type Requirement } from "../declarations/requirement.ts";
import type { Finding } from "./finding.ts";

/** The facts about a request that decide how a mode acts on it. */
export interface Situation {
  /** `deployment/api` */
  title: string;
  kind: string;
  /** Added by a chart value, so its pods cannot be told apart. */
  extraKind: boolean;
  update: boolean;
  dryRun: boolean;
  /** `controller` is a built-in one working for an admitted workload; `operator` is any other controller. */
  madeBy: "user" | "operator" | "controller";
  /** A pod that can take a scheduling gate. */
  gateable: boolean;
  /** A pod that can take the container of mode `init`. */
  takesContainer?: boolean;
  /** A backup tool is creating it, or so its label says. A pod must also be gateable. */
  restored?: boolean;
  /** Its sender may lift a policy's hold. Looked up only for a restored added kind. */
  mayRelease?: boolean;
  /** An update that goes back to a revision which has started. */
  rollback?: boolean;
}

/** What happens if something is unmet. A `notice` tells whoever applies a workload what its pods will meet. */
export type Action = "refuse" | "delay" | "hold" | "warn" | "notice";

/** Undefined if this requirement has no say in this request. */
export function actionFor(requirement: Requirement, situation: Omit<Situation, "title">): Action | undefined {
  const { kind, extraKind, update, dryRun, madeBy, gateable } = situation;
  const mode = modeFor(requirement, situation);
  const newPod = kind === "Pod" && !update;
  const hold = gateable ? "hold" : "refuse";
  if (newPod && mode === "init" && situation.takesContainer) return "hold";
  if (newPod && holdsPods(mode)) return hold;
  if (newPod && mode === "reject-pods") return "refuse";
  if (madeBy === "controller") return undefined;
  if (mode === "warn") return "warn";
  if (situation.rollback) return checksPods(requirement) ? "notice" : undefined;
  if (newPod && madeBy === "operator" && (isPolicy(requirement) || mode === "delay")) return hold;
  if (mode === "reject") return "refuse";
  if (mode === "delay" || (extraKind && holdsPods(mode))) {
    // A controller that is kept waiting starves all its other work.
    if (madeBy === "operator") return "refuse";
    return dryRun ? "warn" : "delay";
  }
  // A ReplicaSet's template can be edited in place, which would pass new pods off as a started revision.
  const reusesRevision = update && kind === "ReplicaSet" && isPolicy(requirement) && requirement.scope === "revision";
  return extraKind || reusesRevision ? "refuse" : "notice";
}

export interface Judged {
  requirement: Requirement;
  action: Action;
  unmet: readonly Finding[];
}
