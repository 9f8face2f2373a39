import { templatePath } from "../../../api/kinds.ts";
import { isBuiltIn } from "../../../readiness/built-in.ts";
import { at, groupOf, listAt, textAt } from "../../../readiness/fields.ts";
import { memoized } from "../../../util/maps.ts";
import type { Bundle, Item } from "../bundle.ts";
import { type MayShareNamespace, References } from "./references.ts";

/** What has to be applied before a webhook configuration's webhooks answer. */
export interface WebhookParts {
  /** The configuration, its Services, their workloads, and all that those need in order to start. */
  partsOf(configuration: Item): ReadonlySet<Item>;
  /** The Jobs and custom resources that may write an object of this name for `user`. */
  makersOf(name: string, user: Item): Item[];
}

/** These decide whether a pod in their namespace can be created and reached, and nothing names them. */
const AMBIENT = /^(NetworkPolicy|ResourceQuota|LimitRange)$/;

/** When in doubt an object is a part, since a part that waits for its webhook deadlocks. */
export function webhookPartsIn(bundle: Bundle, mayShareNamespace: MayShareNamespace): WebhookParts {
  const references = new References(bundle, mayShareNamespace);
  const ofKind = (kind: RegExp) => bundle.items.filter((item) => kind.test(item.kind));
  const [bindings, ambient, definitions] = [
    ofKind(/RoleBinding$/),
    ofKind(AMBIENT),
    ofKind(/^CustomResourceDefinition$/),
  ];
  const makers = bundle.items.filter(({ kind, object }) => kind === "Job" || !isBuiltIn(groupOf(object)));
  const search = (items: readonly Item[], isWanted: (item: Item) => boolean) => {
    bundle.budget.spend("matches", items.length);
    return items.filter(isWanted);
  };
  const makersOf = (name: string, user: Item) =>
    search(
      makers,
      (maker) =>
        mayShareNamespace(user, maker) &&
        (maker.name === name ||
          references.wordsOf(maker).some((word) => word.name === name && (word.hint !== "" || maker.kind === "Job"))),
    );

  const bindingsOf = ({ object, kind }: Item) => {
    const account = textAt(object, ...templatePath(kind), "spec", "serviceAccountName") || "default";
    const covers = (subject: unknown) =>
      textAt(subject, "kind") === "ServiceAccount"
        ? at(subject, "name") === account
        : /^system:/.test(textAt(subject, "name"));
    return search(bindings, (binding) => listAt(binding.object, "subjects").some(covers));
  };
  const neededBy = memoized((item: Item): Item[] => {
    const { kind, namespace, object, workload } = item;
    // A name in one of these, such as a conversion webhook's Service, is not needed for the object to take effect.
    if (kind === "CustomResourceDefinition" || kind === "Namespace" || AMBIENT.test(kind)) return [];
    return [
      ...references.from(item),
      ...bundle.named("", "Namespace", "", namespace),
      ...(kind === "Service" ? bundle.behind(item).flat() : []),
      ...bundle
        .needsOf(item)
        .flatMap(({ need }) => [...bundle.targets(need, namespace), ...bundle.runners(need, namespace).flat()]),
      ...(at(object, "aggregationRule") ? search(bundle.items, (each) => each.kind === "ClusterRole") : []),
      ...(workload ? [...bindingsOf(item), ...search(ambient, (each) => mayShareNamespace(item, each))] : []),
      ...(workload || kind.endsWith("Issuer")
        ? references.missingFor(item).flatMap((each) => makersOf(each, item))
        : []),
    ];
  });

  const partsOf = memoized((configuration: Item) => {
    const patchers = makersOf(configuration.name, configuration).filter(({ kind }) => kind === "Job");
    // An operator exits if a kind that it watches is not served.
    const parts = new Set([configuration, ...patchers, ...definitions]);
    for (const part of parts) {
      bundle.budget.spend("matches", neededBy(part).length);
      for (const next of neededBy(part)) parts.add(next);
    }
    return parts;
  });
  return { partsOf, makersOf };
}
