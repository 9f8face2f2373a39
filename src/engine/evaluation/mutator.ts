import type { KubeObject } from "../../api/object.ts";
import { at, listAt, textAt } from "../../readiness/fields.ts";

/** What is kept of a MutatingWebhookConfiguration. */
export interface Mutator {
  generation?: number;
  /** The API groups that its rules name. */
  groups: readonly string[];
  /** For each entry that is called for new pods, its Service as `namespace/name`. Empty for an entry with a `url`. */
  podServices: readonly string[];
}

export function mutatorOf(configuration: KubeObject): Mutator {
  const entries = listAt(configuration, "webhooks");
  const groups = entries.flatMap((entry) => listAt(entry, "rules")).flatMap((rule) => listAt(rule, "apiGroups"));
  return {
    generation: configuration.metadata?.generation,
    groups: [...new Set(groups.map(String))],
    podServices: entries
      .filter((entry) => listAt(entry, "rules").some(coversNewPods))
      .map((entry) => at(entry, "clientConfig", "service"))
      .map((service) => (service ? `${textAt(service, "namespace")}/${textAt(service, "name")}` : "")),
  };
}

function coversNewPods(rule: unknown): boolean {
  const has = (field: string, ...wanted: unknown[]): boolean =>
    listAt(rule, field).some((value) => value === "*" || wanted.includes(value));
  const namespaced = at(rule, "scope") !== "Cluster";
  return namespaced && has("apiGroups", "") && has("operations", "CREATE") && has("resources", "pods", "*/*");
}
