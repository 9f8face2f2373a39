import { isDeepStrictEqual } from "node:util";
import { INHERITED, MODE, NEEDS } from "../api/keys.ts";
import { checksPods } from "../policy/requirement.ts";
import {
  at,
  controllerOf,
  declarationOf,
  type Template,
  templatePath,
  type Workload,
  workloadOf,
} from "../policy/workload.ts";
import type { KubeObject } from "../api/object.ts";
import { setEntries } from "./patches.ts";
import type { Patch } from "./review.ts";

/**
 * Whether pods have to look up their owner: to be checked by its declaration, or to learn that its mode spares them.
 * Pods that are never checked get no marker, so they start even while the gate is down.
 */
export function wantsMarker(workload: Workload): boolean {
  const declaration = workload.outer && declarationOf([workload]);
  if (!declaration) return false;
  return checksPods(declaration) || Boolean(workload.inner?.[NEEDS]?.trim() && !workload.inner[MODE]?.trim());
}

function markerOf(template: Template | undefined): string | undefined {
  return template?.metadata?.annotations?.[INHERITED];
}

function unmarked(template: Template | undefined): Template {
  const annotations = { ...template?.metadata?.annotations, [INHERITED]: "" };
  return { ...template, metadata: { ...template?.metadata, annotations } };
}

/** The marker comes or goes only on create, or when the template changes anyway. It never causes a rollout. */
export function markerPatch(object: KubeObject, old: KubeObject | undefined): Patch {
  // A Job's template is immutable, and a controller finds its ReplicaSets by comparing templates.
  if ((old && object.kind === "Job") || (object.kind === "ReplicaSet" && controllerOf(object))) return [];
  const path = templatePath(object.kind ?? "");
  const [now, was] = [object, old].map((each) => at(each, path) as Template | undefined);
  if (!now) return [];
  const value = markerFor(object, now, old && (was ?? {}));
  return setEntries(object, [...path, "metadata", "annotations"], { [INHERITED]: value });
}

function markerFor(object: KubeObject, now: Template, was: Template | undefined): string | undefined {
  const [marker, former] = [markerOf(now), markerOf(was)];
  // `kubectl replace` drops the marker. It also drops what other webhooks added, so the first call may have taken
  // this for a change and added a marker, which the second call must take back.
  if (was && isDeepStrictEqual(unmarked(now), unmarked(was))) return former === undefined ? former : (marker ?? former);
  if (wantsMarker(workloadOf(object))) return marker ?? former ?? "true";
  // A Job made by hand from a CronJob has a marker, and no declaration of its own.
  return was ? undefined : marker;
}
