// The order in which kubectl, Helm or Argo CD applies a bundle.
import { textAt } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { annotation, ARGO_HOOK, argoHooks, helmHooks } from "./hooks.ts";

const ARGO_WAVE = "argocd.argoproj.io/sync-wave";
const HELM_WEIGHT = "helm.sh/hook-weight";

/** Within a wave, Argo CD applies these kinds in this order, and then all others. */
const ARGO_KINDS =
  `Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass
   PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service
   DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass
   Ingress APIService`.split(/\s+/);

/** Helm's `install` is also what kubectl does with a bundle that has no hooks. `sync` is Argo CD's. */
export type Operation = "install" | "upgrade" | "sync";

/** When an operation applies an object. Slots compare field by field. */
export interface Slot {
  /** -1 for a hook before the ordinary objects, 0 among them, and 1 for a hook after them. */
  phase: number;
  /** The sync wave, or the hook's weight. */
  wave: number;
  turn: number | string;
}

/** Whether Helm rendered this object from a template, going by the labels that nearly every chart sets. */
export function isFromTemplate(item: Item): boolean {
  const label = (key: string): string => textAt(item.object, "metadata", "labels", key);
  const named = [label("app.kubernetes.io/managed-by"), label("heritage")].includes("Helm");
  return named || label("helm.sh/chart") !== "" || helmHooks(item).length > 0;
}

/**
 * A bundle with Argo CD's annotations is taken to be Argo CD's alone. Such annotations are often added to a chart to
 * mend an order that would deadlock under Helm.
 */
export const isForArgo = memoized(({ items }: Bundle): boolean =>
  items.some((item) => annotation(item, ARGO_HOOK) !== "" || annotation(item, ARGO_WAVE) !== ""),
);

export function firstOperation(bundle: Bundle): Operation {
  return isForArgo(bundle) ? "sync" : "install";
}

/** Helm runs hooks one by one, by weight and then by name, wherever `helm template` prints them. */
function helmSlot(item: Item, operation: Operation): Slot | undefined {
  const hooks = helmHooks(item);
  if (hooks.length === 0) return { phase: 0, wave: 0, turn: item.index };
  const phase = hooks.includes(`pre-${operation}`) ? -1 : hooks.includes(`post-${operation}`) ? 1 : undefined;
  return phase && { phase, wave: integer(annotation(item, HELM_WEIGHT)) ?? 0, turn: item.name };
}

/** Argo CD cannot tell an install from an upgrade, so it runs Helm's hooks for either at every sync. */
const ARGO_PHASES = [
  { phase: -1, hooks: ["presync", "pre-install", "pre-upgrade"] },
  { phase: 0, hooks: ["sync", "crd-install"] },
  { phase: 1, hooks: ["postsync", "post-install", "post-upgrade"] },
];

function argoSlot(item: Item): Slot | undefined {
  const hooks = [argoHooks(item), helmHooks(item)].find(({ length }) => length > 0) ?? ["sync"];
  const first = ARGO_PHASES.find((each) => each.hooks.some((hook) => hooks.includes(hook)));
  const wave = integer(annotation(item, ARGO_WAVE)) ?? integer(annotation(item, HELM_WEIGHT)) ?? 0;
  const turn = ARGO_KINDS.includes(item.kind) ? ARGO_KINDS.indexOf(item.kind) : ARGO_KINDS.length;
  return first && { phase: first.phase, wave, turn };
}

/** Both tools take a wave or weight that is not a whole number as unset. */
function integer(text: string): number | undefined {
  return /^[-+]?\d+$/.test(text) ? Number(text) : undefined;
}

const SLOTS = {
  install: memoized((item: Item) => helmSlot(item, "install")),
  upgrade: memoized((item: Item) => helmSlot(item, "upgrade")),
  sync: memoized(argoSlot),
};

/** Undefined if the operation leaves this object alone. */
export function slotOf(item: Item, operation: Operation): Slot | undefined {
  return SLOTS[operation](item);
}

export function isLater(a: Item, b: Item, operation: Operation): boolean {
  const [first, second] = [slotOf(a, operation), slotOf(b, operation)];
  if (!first || !second) return false;
  if (first.phase !== second.phase) return first.phase > second.phase;
  return first.wave === second.wave ? first.turn > second.turn : first.wave > second.wave;
}

/** Whether the tool finishes the wave, phase or hook that `b` is in before it applies `a`. */
export function isInLaterStage(a: Item, b: Item, operation: Operation): boolean {
  const [first, second] = [slotOf(a, operation), slotOf(b, operation)];
  if (!first || !second || !isLater(a, b, operation)) return false;
  return first.phase !== second.phase || first.wave !== second.wave || (operation !== "sync" && first.phase !== 0);
}

/** `wave -1`, `the PostSync phase`, `wave 2 of the PreSync phase` */
export function describeWave(item: Item): string {
  const { phase = 0, wave = 0 } = slotOf(item, "sync") ?? {};
  if (phase === 0) return `wave ${wave}`;
  return `${wave === 0 ? "" : `wave ${wave} of `}the ${phase < 0 ? "PreSync" : "PostSync"} phase`;
}
