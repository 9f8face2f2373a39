import { isDeepStrictEqual } from "node:util";
import { INHERITED, MODE, NEEDS } from "../api/keys.ts";
import { templatePath } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { checksPods } from "../policy/requirement.ts";
import { at, controllerOf, declarationOf, type Template, type Workload, workloadOf } from "../policy/workload.ts";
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

const PLACES = ["annotations", "labels"] as const;
type Place = (typeof PLACES)[number];
/** The marker's value in each map that has it. */
type Markers = Partial<Record<Place, string>>;

function markersOf(template: Template | undefined): Markers | undefined {
  const [annotations, labels] = PLACES.map((place) => template?.metadata?.[place]?.[INHERITED]);
  return (annotations ?? labels) === undefined ? undefined : { annotations, labels };
}

function unmarked(template: Template): Template {
  const [annotations, labels] = PLACES.map((place) => ({ ...template.metadata?.[place], [INHERITED]: "" }));
  return { ...template, metadata: { ...template.metadata, annotations, labels } };
}

/** The marker comes or goes only on create, or when the template changes anyway. It never causes a rollout. */
export function markerPatch(object: KubeObject, old: KubeObject | undefined): Patch {
  // The Deployment controller finds its ReplicaSets by comparing templates.
  if (object.kind === "ReplicaSet" && controllerOf(object)) return [];
  const path = templatePath(object.kind ?? "");
  const [now, was] = [object, old].map((each) => at(each, path) as Template | undefined);
  if (!now) return [];
  const wanted = markersFor(object, now, old && (was ?? {}));
  return PLACES.flatMap((place) => setEntries(object, [...path, "metadata", place], { [INHERITED]: wanted?.[place] }));
}

function markersFor(object: KubeObject, now: Template, was: Template | undefined): Markers | undefined {
  const [markers, former] = [markersOf(now), markersOf(was)];
  // A Job's template is immutable, so an update can only get back the marker that it dropped.
  if (was && object.kind === "Job") return markers ?? former;
  // `kubectl replace` drops the marker. It also drops what other webhooks added, so the first call may have taken
  // this for a change and added a marker, which the second call must take back.
  if (was && isDeepStrictEqual(unmarked(now), unmarked(was))) {
    const kept = PLACES.filter((place) => former?.[place] !== undefined);
    return Object.fromEntries(kept.map((place) => [place, markers?.[place] ?? former?.[place]]));
  }
  if (wantsMarker(workloadOf(object)))
    return markers ?? { [mayDropAnnotations(object) ? "labels" : "annotations"]: "true" };
  // A Job made by hand from a CronJob has a marker, and no declaration of its own.
  return was ? undefined : markers;
}

/**
 * A client-side apply sends an empty `annotations:` as null, which deletes the whole map at every re-apply. With the gate
 * down nothing would put the marker back, so on such a template it is a label.
 */
function mayDropAnnotations(object: KubeObject): boolean {
  const path = [...templatePath(object.kind ?? ""), "metadata", "annotations"];
  const { annotations, managedFields } = object.metadata ?? {};
  if (at(lastApplied(object), path) === null) return true;
  // Helm leaves no record of what it rendered, so any template with no annotations may have come from an empty key.
  const serverSide = Array.isArray(managedFields) && managedFields.some((entry) => entry?.operation === "Apply");
  return annotations?.["meta.helm.sh/release-name"] !== undefined && !serverSide && !at(object, path);
}

function lastApplied({ metadata }: KubeObject): unknown {
  try {
    return JSON.parse(metadata?.annotations?.["kubectl.kubernetes.io/last-applied-configuration"] ?? "{}");
  } catch {
    return undefined;
  }
}
