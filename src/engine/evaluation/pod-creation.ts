import { MUTATING_WEBHOOKS, nameOf, type Resource, sameType, SERVICES } from "../../api/resource.ts";
import type { Trust } from "../../core/declarations/access.ts";
import type { Context } from "./context.ts";
import type { Outcome, Reader } from "./reader.ts";
import type { Summary } from "./summary.ts";

/** What a need names, and the objects that it found. */
interface Target {
  type: Resource;
  namespace?: string;
  name?: string;
  objects: readonly Summary[];
}

/** What to add to an unmet need's outcome if its objects act on the dependent's pod as that pod is created. */
export function actionOnNewPods(
  { type, namespace, name, objects }: Target,
  reader: Reader,
  context: Context,
): Pick<Outcome, "actsOnNewPods" | "webhookCreated"> | undefined {
  if (sameType(type, SERVICES)) {
    const names = name === undefined ? objects.map((each) => each.name) : [name];
    const callers = names.flatMap((each) => podWebhooksOf(`${namespace}/${each}`, reader, context.trust));
    if (callers.length === 0) return undefined;
    return { actsOnNewPods: true, webhookCreated: Math.max(...callers.map(({ created = 0 }) => created)) };
  }
  // A configuration that does not exist yet may turn out to mutate pods.
  const acts = sameType(type, MUTATING_WEBHOOKS)
    ? objects.length === 0 || objects.some(({ mutator }) => mutator?.podServices.length)
    : ["limitranges", "resourcequotas"].includes(nameOf(type)) && namespace === context.namespace;
  return acts ? { actsOnNewPods: true } : undefined;
}

/**
 * The configurations whose webhooks mutate pods by calling the Service `namespace/name`. The gate always has them cached.
 * A command would have to list them, which its user may not be allowed to do, so for a command there are none.
 */
export function podWebhooksOf(service: string, reader: Reader, trust: Trust = "caller"): Summary[] {
  if (trust === "caller") return [];
  const { value = [] } = reader.list({ resource: MUTATING_WEBHOOKS, background: true, free: true });
  return value.filter(({ mutator }) => mutator?.podServices.includes(service));
}
