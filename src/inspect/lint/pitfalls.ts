import { formatSelector } from "../../needs/selector.ts";
import { describeRunningDeadline, runningDeadline } from "../../core/workloads/suspension.ts";
import { at } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { error, type Problem, warning } from "./problem.ts";

/** Needs whose labels the object that they name does not carry. */
export function missingLabels(item: Item, bundle: Bundle): Problem[] {
  return bundle.needsOf(item).flatMap((placed) => {
    const { need } = placed;
    if (need.kind !== "object" || need.name === undefined || need.tests.some(({ kind }) => kind === "delete"))
      return [];
    const [named] = bundle.candidates(need, item.namespace);
    if (!named || !need.selector || bundle.targets(need, item.namespace).length > 0) return [];
    const cause = `${named.title} in these files does not carry the labels ${formatSelector(need.selector)}`;
    return error("labels", placed, `${need.text}: ${cause}; add them to its metadata.labels`);
  });
}

const ACT_AT_CREATION = [
  "MutatingWebhookConfiguration",
  "MutatingAdmissionPolicy",
  "MutatingAdmissionPolicyBinding",
  "ResourceQuota",
  "LimitRange",
];

/** A held pod exists already, so it has missed whatever acts on new pods. */
export function heldTooLate(item: Item, bundle: Bundle): Problem[] {
  if (item.source.settings?.mode !== "hold" || !(item.workload || item.kind === "NeedsPolicy")) return [];
  return bundle.needsOf(item).flatMap((placed) => {
    const { need } = placed;
    const kind = need.kind === "object" ? bundle.types.resolve(need.type)?.kind : undefined;
    if (!kind || !ACT_AT_CREATION.includes(kind)) return [];
    const known = bundle.targets(need, item.namespace);
    if (allLeavePodsAlone(known)) return [];
    return warning(
      "hold-too-late",
      placed,
      `${need.text}: a ${kind} acts when a pod is created, so pods in mode hold would start without it; use mode reject-pods`,
    );
  });
}

const allLeavePodsAlone = memoized((items: Item[]) => items.length > 0 && items.every(leavesPodsAlone));

function leavesPodsAlone({ object }: Item): boolean {
  const list = (value: unknown, key: string): unknown[] => [at(value, key) ?? []].flat();
  const resources = list(object, "webhooks")
    .flatMap((webhook) => list(webhook, "rules"))
    .flatMap((rule) => list(rule, "resources"));
  return resources.length > 0 && !resources.some((resource) => resource === "pods" || String(resource).startsWith("*"));
}

export function eatenDeadline({ object, kind, source: { settings } }: Item): Problem[] {
  const seconds = runningDeadline(object);
  if (seconds === undefined || settings?.mode !== "hold") return [];
  if (settings.onTimeout === "release" && (settings.timeoutMs ?? Infinity) < seconds * 1000) return [];
  const path = ["spec", ...(kind === "CronJob" ? ["jobTemplate", "spec"] : []), "activeDeadlineSeconds"];
  const cause = describeRunningDeadline(seconds);
  return [warning("deadline", { path }, `${cause}; move it to the pod's spec, where it counts from the start`)];
}
