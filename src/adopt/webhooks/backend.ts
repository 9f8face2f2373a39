import type { Item } from "../../inspect/lint/bundle.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import { at, groupOf, listAt, textAt } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";
import { podSpecOf, type Input } from "../input.ts";
import { serviceNeed } from "../site.ts";
import { References } from "./references.ts";

/** What has to be applied before a webhook configuration's webhooks answer. */
export interface Backend {
  /** The configuration, its Services, their workloads, and all that those need in order to start. */
  parts: ReadonlySet<Item>;
  /** Nothing in the input gives it its certificate. Helm 3 does not show a post-renderer the hook that does. */
  lacksCertificate: boolean;
}

/** These decide whether a pod in their namespace can be created and reached, and nothing names them. */
const AMBIENT = /^(NetworkPolicy|ResourceQuota|LimitRange)$/;

/** Finds each webhook configuration's backend. When in doubt an object is a part, since a part that waits deadlocks. */
export function backendsIn(input: Input): (configuration: Item) => Backend {
  const { bundle } = input;
  const references = new References(input);
  const ofKind = (kind: RegExp) => bundle.items.filter((item) => kind.test(item.kind));
  const [bindings, ambient, namespaces] = [ofKind(/RoleBinding$/), ofKind(AMBIENT), ofKind(/^Namespace$/)];
  const makers = bundle.items.filter(({ kind, object }) => kind === "Job" || !isBuiltIn(groupOf(object)));
  const makersOf = (name: string, user: Item) =>
    makers.filter(
      (maker) =>
        input.mayShareNamespace(user, maker) &&
        (maker.name === name ||
          references.wordsOf(maker).some((word) => word.name === name && (word.hint !== "" || maker.kind === "Job"))),
    );

  const bindingsOf = (workload: Item) => {
    const account = textAt(podSpecOf(workload), "serviceAccountName") || "default";
    const covers = (subject: unknown) =>
      textAt(subject, "kind") === "ServiceAccount"
        ? at(subject, "name") === account
        : /^system:/.test(textAt(subject, "name"));
    return bindings.filter(({ object }) => listAt(object, "subjects").some(covers));
  };
  const neededBy = memoized((item: Item): Item[] => {
    const { kind, name, namespace, object, workload } = item;
    // A name in one of these, such as a conversion webhook's Service, is not needed for the object to take effect.
    if (kind === "CustomResourceDefinition" || kind === "Namespace" || AMBIENT.test(kind)) return [];
    const needs = bundle.needsOf(item).map(({ need }) => need);
    if (kind === "Service") needs.push(serviceNeed(name, namespace, item));
    return [
      ...references.from(item),
      ...namespaces.filter((each) => each.name === namespace),
      ...needs.flatMap((need) => [...bundle.targets(need, namespace), ...bundle.runners(need, namespace).flat()]),
      ...(at(object, "aggregationRule") ? ofKind(/^ClusterRole$/) : []),
      ...(workload ? [...bindingsOf(item), ...ambient.filter((each) => input.mayShareNamespace(item, each))] : []),
      ...(workload || kind.endsWith("Issuer")
        ? references.missingFor(item).flatMap((each) => makersOf(each, item))
        : []),
    ];
  });

  return memoized((configuration) => {
    const patchers = makersOf(configuration.name, configuration).filter(({ kind }) => kind === "Job");
    // An operator exits if a kind that it watches is not served.
    const parts = new Set([configuration, ...patchers, ...ofKind(/^CustomResourceDefinition$/)]);
    for (const part of parts) for (const next of neededBy(part)) parts.add(next);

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
