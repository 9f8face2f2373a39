// The annotations with which Helm and Argo CD mark a hook.
import type { KubeObject } from "../../api/object.ts";
import { at } from "../../readiness/fields.ts";

export const ARGO_HOOK = "argocd.argoproj.io/hook";
/** Argo CD's `Skip` marks an object that something else applies. */
const OF_A_RELEASE = /^((pre|post)-(install|upgrade)|crd-install|(pre|post)?sync|skip)$/;

interface Written {
  object: KubeObject;
}

export function annotation({ object }: Written, key: string): string {
  const value = at(object, "metadata", "annotations", key) ?? "";
  return typeof value === "object" ? "" : String(value);
}

/** The entries of a comma-separated annotation, in lower case. */
export function listedIn(item: Written, key: string): string[] {
  const text = annotation(item, key);
  return text ? text.split(",").flatMap((entry) => entry.trim().toLowerCase() || []) : [];
}

export function helmHooks(item: Written): string[] {
  return listedIn(item, "helm.sh/hook");
}

export function argoHooks(item: Written): string[] {
  return listedIn(item, ARGO_HOOK);
}

export function isHook(item: Written): boolean {
  return helmHooks(item).length > 0 || argoHooks(item).length > 0;
}

/** False for a hook that only a test, a rollback, a failure or a deletion runs. */
export function isReleased(item: Written): boolean {
  return !isHook(item) || [...helmHooks(item), ...argoHooks(item)].some((hook) => OF_A_RELEASE.test(hook));
}
