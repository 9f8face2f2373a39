import type { KubeObject } from "../../api/object.ts";
import { conditionOf, describe, describeOrLack, staleness } from "../conditions.ts";
import { at, isFields, textAt } from "../fields.ts";
import { failed, ready, waiting, type Verdict } from "../verdict.ts";

/** Node and ServiceCIDR. A cordoned node is still Ready. */
export function readyCondition(object: KubeObject): Verdict {
  const condition = conditionOf(object, "Ready");
  return condition?.status === "True" ? ready("ready") : waiting("not ready", describeOrLack(condition, "Ready"));
}

export function namespace({ status }: KubeObject): Verdict {
  return textAt(status, "phase") === "Active" ? ready("active") : waiting("not active");
}

/** Admission enforces `status.hard`, and refuses pods while a limit's usage is unknown. */
export function resourceQuota({ spec, status }: KubeObject): Verdict {
  const hard = at(spec, "hard");
  const pending = Object.entries(isFields(hard) ? hard : {}).find(
    ([name, limit]) => at(status, "hard", name) !== limit || at(status, "used", name) === undefined,
  );
  return pending ? waiting("quota not yet computed", `no usage of ${pending[0]} is recorded`) : ready("quota computed");
}

export function podDisruptionBudget(object: KubeObject): Verdict {
  if (at(object.status, "observedGeneration") === undefined) return waiting("not yet seen by its controller");
  const allowed = conditionOf(object, "DisruptionAllowed");
  if (allowed?.reason === "SyncFailed") return waiting("budget not computed", describe(allowed));
  return staleness(object) ?? ready("budget computed");
}

export function horizontalPodAutoscaler(object: KubeObject): Verdict {
  const able = conditionOf(object, "AbleToScale");
  if (able?.status !== "True") return waiting("cannot scale", able && describe(able));
  const active = conditionOf(object, "ScalingActive");
  return active?.status === "True" ? ready("scaling") : waiting("not scaling", active && describe(active));
}

export function certificateSigningRequest(object: KubeObject): Verdict {
  const refusal = [conditionOf(object, "Denied"), conditionOf(object, "Failed")].find((c) => c?.status === "True");
  if (refusal) return failed("not signed", describe(refusal));
  if (textAt(object.status, "certificate")) return ready("issued");
  return waiting(conditionOf(object, "Approved") ? "approved, and not yet issued" : "not approved");
}
