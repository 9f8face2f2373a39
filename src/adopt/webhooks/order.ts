import type { Item } from "../../inspect/lint/bundle.ts";
import { isWebhookConfiguration } from "../../manifests/webhook-matches.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import { at, groupOf } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";
import { scalar } from "../environment.ts";

/**
 * Who decides the order of applying. kubectl and Helm 3 keep that of adopt's `stream`, or of the `files`. Kustomize
 * puts webhook configurations last, and Helm 4 sorts by kind after its post-renderer has run.
 */
export type Order = "stream" | "files" | "kustomize" | "helm4";

const annotation = ({ object }: Item, key: string) => scalar(at(object, "metadata", "annotations", key));

export function isFromHelm4(item: Item): boolean {
  return annotation(item, "postrenderer.helm.sh/postrender-filename") !== "";
}

/** Helm's hooks and Argo CD's phases and waves come before any order within the manifests. */
const stageOf = memoized((item: Item): number[] => {
  const hooks = `${annotation(item, "helm.sh/hook")} ${annotation(item, "argocd.argoproj.io/hook")}`.trim();
  const phase = /pre-?(install|sync)/i.test(hooks) ? -1 : hooks === "" || hooks === "Sync" ? 0 : 1;
  const wave = annotation(item, "argocd.argoproj.io/sync-wave") || (hooks && annotation(item, "helm.sh/hook-weight"));
  return [phase, Number(wave) || 0];
});

function rankOf(item: Item, order: Order): (number | string)[] {
  const isConfiguration = isWebhookConfiguration(item.object);
  if (order === "kustomize") return [Number(isConfiguration)];
  if (order !== "helm4") return [item.index];
  return isConfiguration ? [1] : isBuiltIn(groupOf(item.object)) ? [0] : [2, item.kind];
}

function precedes(a: readonly (number | string)[], b: readonly (number | string)[]): boolean {
  const first = a.findIndex((part, index) => part !== b[index]);
  return (a[first] ?? 0) < (b[first] ?? 0);
}

export function isInEarlierStage(a: Item, b: Item): boolean {
  return precedes(stageOf(a), stageOf(b));
}

/** Where both stay in place. */
export function isAppliedBefore(a: Item, b: Item, order: Order): boolean {
  return precedes([...stageOf(a), ...rankOf(a, order)], [...stageOf(b), ...rankOf(b, order)]);
}
