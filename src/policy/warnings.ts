import { UPDATE_MODE } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { at } from "../readiness/fields.ts";
import type { Settings } from "./requirement.ts";
import { runningDeadline } from "./suspension.ts";

const ADVICE = `set ${UPDATE_MODE} to reject or delay`;

/** Where holding this workload's pods costs more than time. `installing` leaves out what only a later update costs. */
export function holdCosts(object: KubeObject, { updateMode }: Settings, installing = false): string[] {
  const costs: string[] = [];
  const stopsFirst = stopsOldPodsFirst(object);
  if (stopsFirst && !updateMode && !installing)
    costs.push(`${stopsFirst}, so an update while a need is unmet causes downtime; ${ADVICE}`);
  const deadline = runningDeadline(object);
  if (deadline !== undefined)
    costs.push(
      `activeDeadlineSeconds (${deadline}) keeps running during a hold, since the gate does not suspend a Job that others resume`,
    );
  if (object.kind === "CronJob" && (at(object.spec, "concurrencyPolicy") ?? "Allow") === "Allow") {
    costs.push(
      "concurrencyPolicy is Allow, so held runs pile up and then all start at once; set it to Forbid or Replace",
    );
  }
  return costs;
}

function stopsOldPodsFirst({ kind, spec }: KubeObject): string | undefined {
  if (kind === "Deployment") {
    return at(spec, "strategy", "type") === "Recreate"
      ? "the Recreate strategy stops old pods before new ones are held"
      : undefined;
  }
  if (kind !== "StatefulSet" && kind !== "DaemonSet") return undefined;
  if (at(spec, "updateStrategy", "type") === "OnDelete") return undefined;
  const surge = at(spec, "updateStrategy", "rollingUpdate", "maxSurge");
  return surge && surge !== "0%" ? undefined : `a ${kind} update stops an old pod before its replacement is held`;
}
