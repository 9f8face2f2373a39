import { templatePath } from "../../api/kinds.ts";
import type { KubeObject, Labels } from "../../api/object.ts";
import { CLAIMS, STORAGE_CLASSES } from "../../api/resource.ts";
import { type Find, type MountEffect, mountEffects, waitsForEffect } from "../../diagnosis/own-mount.ts";
import type { Need, ObjectNeed } from "../../needs/need.ts";
import { at, isFields, listAt, numberAt, textAt } from "../../readiness/fields.ts";
import { cached, memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";

/** A StatefulSet's claims are looked at for this many ordinals. */
const MAX_ORDINALS = 10;
const DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class";

/** The workloads whose pods bring one effect about. Any one of them is enough. */
export interface Mounters {
  effect: MountEffect;
  items: Item[];
}

/** The workloads of which one must be scheduled before a need can be met. Undefined for all other needs. */
export function mountersOf(need: Need, home: string, bundle: Bundle): Mounters | undefined {
  if (need.kind !== "object") return undefined;
  const effects = effectsIn(bundle).get(need.namespace ?? home);
  const type = effects && bundle.types.resolve(need.type);
  if (!effects || !type) return undefined;
  const found = candidatesFor(need, type.kind, effects, bundle).find(({ effect }) =>
    waitsForEffect(need, type, effect),
  );
  // A Secret that the files hold does not depend on the mount.
  return found && (found.effect.before || bundle.targets(need, home).length === 0) ? found : undefined;
}

function candidatesFor({ name }: ObjectNeed, kind: string, all: Map<string, Mounters>, { budget }: Bundle): Mounters[] {
  if (name !== undefined) return [all.get(`${kind}/${name}`) ?? []].flat();
  budget.spend("matches", all.size);
  return [...all.values()];
}

/** By namespace, and then by `KIND/NAME`. */
const effectsIn = memoized((bundle: Bundle) => {
  const byNamespace = new Map<string, Map<string, Mounters>>();
  const defaultClass = bundle
    .named(STORAGE_CLASSES.group, STORAGE_CLASSES.kind, "", undefined)
    .findLast(({ object }) => textAt(object, "metadata", "annotations", DEFAULT_CLASS) === "true");
  for (const item of bundle.items) {
    if (!item.workload) continue;
    const claims = templateClaims(item);
    const find: Find = (resource, name) => {
      if (resource === STORAGE_CLASSES && name === "") return defaultClass?.object;
      const written = bundle.named(resource.group, resource.kind, resource.namespaced ? item.namespace : "", name);
      return written.at(-1)?.object ?? (resource === CLAIMS ? claims.get(name) : undefined);
    };
    for (const effect of mountEffects(podOf(item, [...claims.keys()]), find)) {
      bundle.budget.spend("matches", 1);
      const effects = cached(byNamespace, item.namespace, () => new Map<string, Mounters>());
      cached(effects, `${effect.resource.kind}/${effect.name}`, () => ({ effect, items: [] })).items.push(item);
    }
  }
  return byNamespace;
});

function podOf({ object, kind, name }: Item, claims: readonly string[]): KubeObject {
  const spec = at(object, ...templatePath(kind), "spec");
  const volumes = [
    ...listAt(spec, "volumes"),
    ...claims.map((claimName) => ({ persistentVolumeClaim: { claimName } })),
  ];
  return { metadata: { name }, spec: { volumes, resourceClaims: at(spec, "resourceClaims") } };
}

/** The claims that a StatefulSet's controller makes, by name. It gives them the labels of the set's selector. */
function templateClaims({ object: { spec }, kind, name }: Item): Map<string, KubeObject> {
  const claims = new Map<string, KubeObject>();
  const count = Math.min(numberAt(spec, "replicas") ?? 1, MAX_ORDINALS);
  const labelsAt = (...path: [unknown, ...string[]]) => (isFields(at(...path)) ? (at(...path) as Labels) : {});
  for (const template of kind === "StatefulSet" ? listAt(spec, "volumeClaimTemplates") : []) {
    const labels = { ...labelsAt(template, "metadata", "labels"), ...labelsAt(spec, "selector", "matchLabels") };
    const claim = { metadata: { labels }, spec: at(template, "spec") };
    for (let ordinal = 0; ordinal < count; ordinal++)
      claims.set(`${textAt(template, "metadata", "name")}-${name}-${ordinal}`, claim);
  }
  return claims;
}
