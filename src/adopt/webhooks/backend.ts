import type { Item } from "../../inspect/lint/bundle.ts";
import { webhookPartsIn } from "../../inspect/lint/webhooks/parts.ts";
import { at, listAt, textAt } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";
import { podSpecOf, type Input } from "../input.ts";

/** What has to be applied before a webhook configuration's webhooks answer. */
export interface Backend {
  /** The configuration, its Services, their workloads, and all that those need in order to start. */
  parts: ReadonlySet<Item>;
  /** Nothing in the input gives it its certificate. Helm 3 does not show a post-renderer the hook that does. */
  lacksCertificate: boolean;
}

export function backendsIn(input: Input): (configuration: Item) => Backend {
  const { partsOf, makersOf } = webhookPartsIn(input.bundle, (a, b) => input.mayShareNamespace(a, b));
  return memoized((configuration) => {
    const parts = partsOf(configuration);
    const { object } = configuration;
    const getsBundle =
      Object.keys(object.metadata?.annotations ?? {}).some((key) => /inject-ca/.test(key)) ||
      listAt(object, "webhooks").every((entry) => at(entry, "clientConfig", "caBundle"));
    const isUnmade = (part: Item, name: string) =>
      makersOf(name, part).length === 0 && !input.find("Secret", name, part.namespace, part);
    const mountsUnmade = (part: Item) =>
      listAt(podSpecOf(part), "volumes")
        .map((volume) => textAt(volume, "secret", "secretName"))
        .some((name) => name && isUnmade(part, name));
    return { parts, lacksCertificate: !getsBundle && [...parts].some(mountsUnmade) };
  });
}
