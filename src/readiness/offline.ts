import { at, groupOf, listAt, textAt } from "./fields.ts";
import { judge } from "./judge.ts";
import type { KubeObject } from "../api/object.ts";
import type { Rules } from "./rules.ts";
import { ready, unknown, waiting, type Link, type Verdict } from "./verdict.ts";

type Lookup = (key: string) => readonly KubeObject[];

/** Judges objects with no cluster. Links are followed within the input, and what is not there is said to be unchecked. */
export function judgeAll(objects: readonly KubeObject[], rules?: Rules): Verdict[] {
  const index = new Map<string, KubeObject[]>();
  for (const object of objects) {
    const key = keyOf(object);
    if (key && !index.get(key)?.push(object)) index.set(key, [object]);
  }
  const lookup: Lookup = (key) => index.get(key) ?? [];
  return objects.map((object) => {
    const own = judge(object, rules);
    if (own.blank) return hasNoStatus(object, lookup) ? ready("exists", "its CRD has no status") : own;
    if (own.state !== "ready" || !own.links) return own;
    const followed = own.links.flatMap((link) => follow(link, own, lookup) ?? []);
    const inState = (state: Verdict["state"]) => followed.find((verdict) => verdict.state === state);
    return inState("waiting") ?? inState("unknown") ?? followed[0] ?? ready(own.reason, own.detail);
  });
}

function keyOf(object: KubeObject): string | undefined {
  const meta = (...path: string[]) => textAt(object, "metadata", ...path);
  switch (`${groupOf(object)}/${object.kind}`) {
    case "/Node":
      return `node ${meta("name")}`;
    case "storage.k8s.io/StorageClass":
      return `class ${meta("name")}`;
    case "discovery.k8s.io/EndpointSlice":
      return `endpoints ${meta("namespace")}/${meta("labels", "kubernetes.io/service-name")}`;
    case "apiextensions.k8s.io/CustomResourceDefinition":
      return `crd ${textAt(object.spec, "group")}/${textAt(object.spec, "names", "kind")}`;
    default:
      return undefined;
  }
}

/**
 * Nothing, if the link holds. A Pod, a CRD or an APIService has evidence of its own, so it stays ready with a note. The
 * others have none without the link.
 */
function follow(link: Link, own: Verdict, lookup: Lookup): Verdict | undefined {
  switch (link.to) {
    case "api":
    case "discovery":
      return ready(own.reason, "discovery was not checked, as that takes a cluster");
    case "node": {
      const node = lookup(`node ${link.name}`).at(-1);
      if (!node) return ready(own.reason, `node/${link.name} is not in the input, and was not checked`);
      return judge(node).state === "ready" ? undefined : waiting("its node is not ready", `node/${link.name}`);
    }
    case "endpoints": {
      const slices = link.name ? lookup(`endpoints ${link.namespace}/${link.name}`) : [];
      const service = `service/${link.name}`;
      if (slices.length === 0) return unknown("endpoints not checked", `the input has no EndpointSlice of ${service}`);
      return slices.some((slice) => judge(slice).state === "ready") ? undefined : waiting("no ready endpoint", service);
    }
    case "storageClass": {
      const found = lookup(`class ${link.name}`).at(-1);
      if (!found) return unknown("not bound", `storageclass/${link.name} is not in the input; it may wait for a pod`);
      return at(found, "volumeBindingMode") === "WaitForFirstConsumer" ? undefined : waiting("not bound");
    }
  }
}

function hasNoStatus(object: KubeObject, lookup: Lookup): boolean {
  const crd = lookup(`crd ${groupOf(object)}/${object.kind}`).at(-1);
  const version = listAt(crd?.spec, "versions").find((v) => object.apiVersion?.endsWith(`/${textAt(v, "name")}`));
  if (!version) return false;
  return !at(version, "subresources", "status") && !at(version, "schema", "openAPIV3Schema", "properties", "status");
}
