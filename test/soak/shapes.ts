import { workload } from "../cluster/support/builders.ts";
import type { Json } from "../sandbox/api.ts";
import type { Shape } from "./model.ts";

export const FLIPPING = ["flip-1", "flip-2", "flip-3"];
export const NEEDS = ["always", "never", ...FLIPPING];

const KINDS = ["Pod", "Deployment"] as const;
const MODES = ["hold", "reject", "delay", "reject-pods", "warn"] as const;

export const POLICIES = [
  { mode: "hold", need: "flip-1" },
  { mode: "hold", need: "never" },
  { mode: "reject", need: "flip-2" },
  { mode: "reject", need: "never" },
] as const;

/** Every kind in every mode with every need, and under every policy. */
export const SHAPES: Shape[] = KINDS.flatMap((kind) => [
  ...MODES.flatMap((mode) => NEEDS.map((need) => ({ kind, mode, need }))),
  ...POLICIES.map((policy) => ({ kind, ...policy, policy: true })),
]);

export function nameOf({ kind, mode, need, policy }: Shape, serial: number): string {
  return `${policy ? "policy" : "annotated"}-${kind.toLowerCase()}-${mode}-${need}-${serial}`;
}

export function objectOf({ kind, mode, need, policy }: Shape, namespace: string, name: string): Json {
  const source = policy ? { labels: { policy: `${mode}-${need}` } } : { needs: `configmap/${need}`, mode };
  // No scheduler takes these pods, so they cost little and their deletion is immediate.
  return workload(kind, namespace, name, { ...source, podSpec: { schedulerName: "none" } });
}

export function policyOf(namespace: string, name: string, spec: object): Json {
  return {
    apiVersion: "kubeneeds.io/v1alpha1",
    kind: "NeedsPolicy",
    metadata: { name: `${namespace}-${name}` },
    spec: {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
      objectSelector: { matchLabels: { policy: name } },
      ...spec,
    },
  };
}
