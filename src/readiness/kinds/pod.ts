import type { KubeObject } from "../../api/object.ts";
import { conditionOf, describe, describeOrLack } from "../conditions.ts";
import { at, listAt, quote, textAt } from "../fields.ts";
import { failed, ready, waiting, type Verdict } from "../verdict.ts";

/** A dead node's pods stay Ready until the node controller gets to them, so the node must be Ready too. */
export function pod(object: KubeObject): Verdict {
  const name = textAt(object.spec, "nodeName");
  const verdict = ownState(object, name !== "");
  return name ? { ...verdict, links: [{ to: "node", name }] } : verdict;
}

function ownState(object: KubeObject, scheduled: boolean): Verdict {
  const { status } = object;
  const phase = textAt(status, "phase");
  if (phase === "Succeeded")
    return failed("finished", "to wait for that, use --for jsonpath={.status.phase}=Succeeded");
  if (phase === "Failed") return failed("failed", cause(status) || containerTrouble(status) || "its phase is Failed");
  if (!scheduled) {
    const gates = listAt(object.spec, "schedulingGates").map((gate) => textAt(gate, "name"));
    if (gates.length > 0) return waiting("held by a scheduling gate", gates.join(", "));
    const scheduling = conditionOf(object, "PodScheduled");
    return waiting("not scheduled", scheduling && describe(scheduling));
  }
  if (phase !== "Running") return waiting("not running", containerTrouble(status));
  const condition = conditionOf(object, "Ready");
  if (condition?.status === "True") return ready("running and ready");
  return waiting("not ready", containerTrouble(status) || describeOrLack(condition, "Ready"));
}

function cause(holder: unknown): string {
  return [textAt(holder, "reason"), quote(textAt(holder, "message"))].filter(Boolean).join(": ");
}

function containerTrouble(status: unknown): string {
  for (const container of [...listAt(status, "initContainerStatuses"), ...listAt(status, "containerStatuses")]) {
    const ended = at(container, "state", "terminated");
    const trouble = cause(at(container, "state", "waiting")) || (at(ended, "exitCode") === 0 ? "" : cause(ended));
    if (trouble) return `container ${textAt(container, "name")}: ${trouble}`;
  }
  return "";
}
