import { VERDICT } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { at, listAt, numberAt, textAt } from "../../readiness/fields.ts";
import { declare } from "../declarations/declaration.ts";
import { INIT_CONTAINER, isInitPod, isToldToWait } from "../workloads/init-container.ts";
import { isGated, type Pod } from "../workloads/pod.ts";
import { type HeldPod, keyOf, type PodGroup, podWaitingAs } from "./held-pod.ts";

/** Undefined for a pod in mode `init` that asks nothing of the gate, or that a scheduling gate still holds. */
export function initPodOf(object: KubeObject): HeldPod | undefined {
  const pod = object as Pod;
  if (!isInitPod(pod) || isGated(pod) || ["Succeeded", "Failed"].includes(pod.status?.phase ?? "")) return undefined;
  const verdict = pod.metadata?.annotations?.[VERDICT];
  const status = listAt(pod.status, "initContainerStatuses").find((each) => textAt(each, "name") === INIT_CONTAINER);
  if (numberAt(status, "state", "terminated", "exitCode") === 0) {
    const spent = verdict === "used" ? undefined : podWaitingAs(pod, "init", true);
    return spent && { ...spent, gated: false, spent: true, key: keyOf(spent.group, false) };
  }

  const asks = verdict !== "go" && at(status, "state", "running") !== undefined;
  const held = podWaitingAs(pod, "init", asks || isToldToWait(pod));
  if (!held?.gated || verdict === "wait") return held;
  // No source holds it until the gate has answered, so one that has stopped checking pods meanwhile has no say.
  const group = asStarted(verdict === "wait-again" ? held.group : { ...held.group, heldBy: [] });
  const since = Date.parse(textAt(status, "state", "running", "startedAt")) + 999 || held.created;
  // Until the gate has answered, the pod's condition and label date from an earlier wait.
  const unanswered = verdict !== "wait-again" && { labelled: false, condition: undefined };
  return { ...held, ...unanswered, rerun: true, created: since, group, key: keyOf(group, true) };
}

/** A pod that has run is its own proof of a start. Otherwise one with no history would wait for a Job that is long gone. */
function asStarted(group: PodGroup): PodGroup {
  const { record, self } = group;
  if (!record || record.started) return group;
  const { needs = [] } =
    declare(record.declared?.kind ?? "Pod", [...(record.declared?.layers ?? []), self.inner]) ?? {};
  return { ...group, record: { ...record, started: true, startedUnder: needs.map(({ text }) => text) } };
}
