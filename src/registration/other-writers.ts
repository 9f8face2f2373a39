import type { KubeObject } from "../api/object.ts";
import { printable } from "../util/text.ts";

/** The field managers of an object, other than the gate, newest first. */
export function otherWriters({ metadata }: KubeObject): string[] {
  const others = (metadata?.managedFields ?? []).filter(({ manager }) => manager && manager !== "kubeneeds");
  const newestFirst = others.toSorted((a, b) => (b.time ?? "").localeCompare(a.time ?? ""));
  return [...new Set(newestFirst.map(({ manager = "" }) => printable(manager, 128)))];
}

export interface GitOpsOwner {
  /** `Flux Kustomization flux-system/platform` */
  title: string;
  /** The command that stops it from putting objects back. */
  pause: string;
}

/** Which GitOps tool applies an object, by the marks that the tool leaves on it. */
export function gitOpsOwnerOf(object: KubeObject): GitOpsOwner | undefined {
  const { labels = {}, annotations = {} } = object.metadata ?? {};
  for (const [kind, prefix] of [
    ["HelmRelease", "helm.toolkit.fluxcd.io"],
    ["Kustomization", "kustomize.toolkit.fluxcd.io"],
  ] as const) {
    const [name, namespace] = [labels[`${prefix}/name`], labels[`${prefix}/namespace`]];
    if (name && namespace)
      return {
        title: `Flux ${kind} ${namespace}/${name}`,
        pause: `flux suspend ${kind.toLowerCase()} ${name} -n ${namespace}`,
      };
  }
  // The id starts with APP, or with NAMESPACE_APP. Only a name gets into a command that someone will paste.
  const tracked = /^[\w.-]+(?=:)/.exec(annotations["argocd.argoproj.io/tracking-id"] ?? "")?.[0];
  const byArgo = otherWriters(object).some((manager) => manager.startsWith("argocd"));
  const app = tracked ?? labels["argocd.argoproj.io/instance"] ?? (byArgo && labels["app.kubernetes.io/instance"]);
  if (!app) return undefined;
  const name = app.replace("_", "/");
  return { title: `Argo CD Application ${name}`, pause: `argocd app set ${name} --sync-policy none` };
}
