import { holdsPods } from "../../../core/declarations/requirement.ts";
import { describeRunningDeadline, runningDeadline } from "../../../core/workloads/suspension.ts";
import type { Item } from "../bundle.ts";
import { type Problem, warning } from "../problem.ts";

/** A Job whose `activeDeadlineSeconds` runs while its pods are held, so that it can fail without having started. */
export function eatenDeadline({ object, kind, source: { settings } }: Item): Problem[] {
  const seconds = runningDeadline(object);
  if (seconds === undefined || !settings || !holdsPods(settings.mode)) return [];
  if (settings.onTimeout === "release" && (settings.timeoutMs ?? Infinity) < seconds * 1000) return [];
  const path = ["spec", ...(kind === "CronJob" ? ["jobTemplate", "spec"] : []), "activeDeadlineSeconds"];
  const cause = describeRunningDeadline(seconds);
  return [warning({ path }, `${cause}; move it to the pod's spec, where it counts from the start`)];
}
