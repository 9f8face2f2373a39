import { MUTATING_WEBHOOKS, nameOf, type Resource, sameType, SERVICES } from "../../api/resource.ts";
import type { Trust } from "../../core/declarations/access.ts";
import type { Context } from "./context.ts";
import type { Reader } from "./reader.ts";
import type { Summary } from "./summary.ts";

/** What a need names, and the objects that it found. */
interface Target {
  type: Resource;
  namespace?: string;
  name?: string;
  objects: readonly Summary[];
}

/** Whether a need's objects act on the dependent's pod as that pod is created. */
export function actsOnNewPods({ type, namespace, name, objects }: Target, reader: Reader, context: Context): boolean {
  if (["limitranges", "resourcequotas"].includes(nameOf(type))) return namespace === context.namespace;
  // A configuration that does not exist yet may turn out to mutate pods.
  if (sameType(type, MUTATING_WEBHOOKS))
    return objects.length === 0 || objects.some(({ mutator }) => mutator?.podServices.length);
  if (!sameType(type, SERVICES)) return false;
  const names = name === undefined ? objects.map((each) => each.name) : [name];
  return names.some((each) => isBehindPodWebhook(`${namespace}/${each}`, reader, context.trust));
}

/**
 * Whether a webhook that mutates pods calls the Service `namespace/name`. The gate always has the configurations cached.
 * A command would have to list them, which its user may not be allowed to do, so for a command this is false.
 */
export function isBehindPodWebhook(service: string, reader: Reader, trust: Trust = "caller"): boolean {
  if (trust === "caller") return false;
  const { value = [] } = reader.list({ resource: MUTATING_WEBHOOKS, background: true, free: true });
  return value.some(({ mutator }) => mutator?.podServices.includes(service));
}
