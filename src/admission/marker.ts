import { isDeepStrictEqual } from "node:util";
import { INHERITED, MODE, NEEDS } from "../api/keys.ts";
import { JOB_TEMPLATE, templatePath } from "../api/kinds.ts";
import { type KubeObject, lastApplied } from "../api/object.ts";
import { checksPods } from "../core/declarations/requirement.ts";
import { controllerOf, declarationOf, type Template, type Workload, workloadOf } from "../core/workloads/workload.ts";
import { at } from "../readiness/fields.ts";
import { setEntries } from "./patches.ts";
import type { Patch } from "./review.ts";

/**
 * Whether pods have to look up their owner: to be checked by its declaration, or to learn that its mode spares them.
 * Pods that are never checked get no marker, so they start even while the gate is down.
 */
export function wantsMarker(workload: Workload): boolean {
  if (inheritsMarker(workload)) return true;
  const declaration = workload.outer && declarationOf([workload]);
  if (!declaration) return false;
  return checksPods(declaration) || Boolean(workload.inner?.[NEEDS]?.trim() && !workload.inner[MODE]?.trim());
}

/** A Job whose CronJob keeps the marker on its job template. */
export function inheritsMarker({ kind, labels }: Workload): boolean {
  return kind === "Job" && labels?.[INHERITED] !== undefined;
}

/** The maps that can hold the marker. A CronJob's Jobs get `jobLabels`, and are marked as they are made. */
type MarkerMap = "annotations" | "labels" | "jobLabels";
/** The marker's value in each map that has it. */
type Markers = Partial<Record<MarkerMap, string>>;

/** The path of each place that this kind has, the best first. */
function mapsOf({ kind = "" }: KubeObject): [MarkerMap, string[]][] {
  const metadata = [...templatePath(kind), "metadata"];
  const maps: [MarkerMap, string[]][] = [
    ["annotations", [...metadata, "annotations"]],
    ["labels", [...metadata, "labels"]],
    ["jobLabels", [...JOB_TEMPLATE, "metadata", "labels"]],
  ];
  return kind === "CronJob" ? maps : maps.slice(0, -1);
}

function markersOf(object: KubeObject): Markers | undefined {
  const values = mapsOf(object).map(([map, path]) => [map, at(object, ...path, INHERITED)]);
  const markers = values.filter(([, value]) => value !== undefined);
  return markers.length > 0 ? Object.fromEntries(markers) : undefined;
}

function unmarkedTemplate(object: KubeObject): Template {
  const template = at(object, ...templatePath(object.kind ?? "")) as Template | undefined;
  const { annotations, labels } = template?.metadata ?? {};
  const blank = { [INHERITED]: "" };
  const maps = { annotations: { ...annotations, ...blank }, labels: { ...labels, ...blank } };
  return { ...template, metadata: { ...template?.metadata, ...maps } };
}

/** The marker comes or goes only on create, or when the template changes anyway. It never causes a rollout. */
export function markerPatch(object: KubeObject, old: KubeObject | undefined): Patch {
  // The Deployment controller finds its ReplicaSets by comparing templates.
  if (object.kind === "ReplicaSet" && controllerOf(object)) return [];
  if (!at(object, ...templatePath(object.kind ?? ""))) return [];
  const wanted = markersFor(object, old && { ...old, kind: object.kind });
  return mapsOf(object).flatMap(([map, path]) => setEntries(object, path, { [INHERITED]: wanted?.[map] }));
}

function markersFor(object: KubeObject, old: KubeObject | undefined): Markers | undefined {
  const [markers, former] = [markersOf(object), old && markersOf(old)];
  // A Job's template is immutable, so an update can only get back the marker that it dropped.
  if (old && object.kind === "Job") return markers ?? former;
  // `kubectl replace` drops the marker. It also drops what other webhooks added, so the first call may have taken
  // this for a change and added a marker, which the second call must take back.
  if (old && isDeepStrictEqual(unmarkedTemplate(object), unmarkedTemplate(old))) {
    const kept = Object.keys(former ?? {}) as MarkerMap[];
    return Object.fromEntries(kept.map((map) => [map, markers?.[map] ?? former?.[map]]));
  }
  if (wantsMarker(workloadOf(object))) return markers ?? { [lastingPlace(object)]: "true" };
  // A Job made by hand from a CronJob has a marker, and no declaration of its own.
  return old ? undefined : markers;
}

/**
 * A client-side apply sends an empty `annotations:` or `labels:` as null, which deletes the whole map at every re-apply.
 * With the gate down nothing would put the marker back, so it goes in the first map that no apply deletes. Moving a
 * marker would cause a rollout, so one that was set before its map became empty stays until the template changes.
 */
function lastingPlace(object: KubeObject): MarkerMap {
  const { annotations, managedFields } = object.metadata ?? {};
  // Helm leaves no record of what it rendered, so any map that is absent may have come from an empty key.
  const serverSide = Array.isArray(managedFields) && managedFields.some((entry) => entry?.operation === "Apply");
  const byHelm = annotations?.["meta.helm.sh/release-name"] !== undefined && !serverSide;
  const applied = lastApplied(object);
  const mayBeDeleted = (path: string[]): boolean =>
    (byHelm && !at(object, ...path)) || path.some((_, index) => at(applied, ...path.slice(0, index + 1)) === null);
  const maps = mapsOf(object);
  return (maps.find(([, path]) => !mayBeDeleted(path)) ?? maps.at(-1))?.[0] ?? "annotations";
}
