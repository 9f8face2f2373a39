import { BY_CONTROLLER, type EntrySettings, literal } from "./policy-entries.ts";
import type { WebhookEntry } from "./webhook-configurations.ts";

/** The API server takes an expression of at most 100,000 characters. */
const UIDS_PER_ENTRY = 2000;
const MAX_SECONDS = 4;

const rule = (operation: string, group: string, resource: string): object => ({
  operations: [operation],
  apiGroups: [group],
  apiVersions: ["v1"],
  resources: [resource],
  scope: "Namespaced",
});

/**
 * The validating entries that bring the gate a controller's stop of these workloads' pods.
 *
 * The chart's admission policies refuse that stop first, and work with the gate down. But an API server that has just
 * started may not know the NeedsStatus type for 30 s, and skips them meanwhile. It never skips a webhook.
 */
export function keptEntries(uids: readonly string[], settings: EntrySettings): WebhookEntry[] {
  const { service, excludedNamespaces, timeoutSeconds } = settings;
  const sorted = uids.toSorted();
  return Array.from({ length: Math.ceil(sorted.length / UIDS_PER_ENTRY) }, (_, index) => {
    const owners = sorted.slice(index * UIDS_PER_ENTRY, (index + 1) * UIDS_PER_ENTRY);
    const conditions = [
      BY_CONTROLLER,
      '(request.operation == "DELETE" || object.spec.replicas < oldObject.spec.replicas)',
      `oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.uid in ${literal(owners)})`,
    ];
    return {
      name: `keep.old-pods.${index}.kubeneeds.io`,
      clientConfig: { service: { ...service, path: "/validate" } },
      rules: [rule("DELETE", "", "pods"), rule("UPDATE", "apps", "replicasets")],
      namespaceSelector: {
        matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: excludedNamespaces }],
      },
      matchConditions: [{ name: "controller-stops-old-pods", expression: conditions.join(" && ") }],
      failurePolicy: "Ignore",
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
      timeoutSeconds: Math.min(timeoutSeconds, MAX_SECONDS),
    };
  });
}

export function namesWorkload({ matchConditions }: WebhookEntry, uid: string): boolean {
  return matchConditions?.some(({ expression }) => expression.includes(literal(uid))) ?? false;
}
