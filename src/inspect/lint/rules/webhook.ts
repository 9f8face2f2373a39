import { ENABLED } from "../../../api/keys.ts";
import { InputWebhooks, isWebhookConfiguration } from "../../../manifests/webhook-matches.ts";
import { isBuiltIn } from "../../../readiness/built-in.ts";
import { groupOf, listAt } from "../../../readiness/fields.ts";
import { memoized } from "../../../util/maps.ts";
import { printable } from "../../../util/text.ts";
import { configOf } from "../arrivals.ts";
import type { Bundle, Item } from "../bundle.ts";
import { firstOperation, isInLaterStage, isLater, slotOf } from "../order.ts";
import { type Problem, warning } from "../problem.ts";

const webhooksIn = memoized(({ items }: Bundle) => {
  const configurations = items.filter(({ object }) => isWebhookConfiguration(object));
  return {
    matcher: new InputWebhooks(items.map(({ object }) => object)),
    itemOf: new Map(configurations.map((item) => [item.object, item])),
    count: configurations.reduce((sum, { object }) => sum + listAt(object, "webhooks").length, 0),
  };
});

/** An object that a fail-closed webhook in the same files must admit, and that does not wait for that webhook. */
export function unawaitedWebhooks(item: Item, bundle: Bundle): Problem[] {
  const { matcher, itemOf, count } = webhooksIn(bundle);
  // The gate is never called for kube-system, so nothing there can wait.
  if (count === 0 || item.namespace === "kube-system") return [];
  bundle.budget.spend("matches", count / 10);
  // A webhook with a URL runs outside the cluster, and does not start with these files.
  for (const { configuration, webhook, service, certain } of matcher.calledFor(item.object, item.namespace)) {
    const owner = itemOf.get(configuration);
    if (!owner || !service || !certain) continue;
    const [backend] = bundle.named("", "Service", service.namespace, service.name);
    const runners = backend ? (bundle.behind(backend)[0] ?? []) : [];
    const parts = [
      owner,
      ...(backend ? [backend] : []),
      ...runners,
      ...runners.flatMap((each) => configOf(each, bundle).flatMap((sources) => sources.slice(0, 1))),
    ];
    bundle.budget.spend("matches", parts.length);
    if (!races(item, owner, parts, bundle) || needsAny(item, parts, bundle)) continue;
    const name = `the webhook ${printable(webhook, 253)}`;
    const message = parts.includes(item)
      ? `${name} is applied first and must admit this, though it cannot run without it; leave it out of the webhook's selectors`
      : `${name} must admit this, and does not run yet at a first install; ${fixFor(item, owner)}`;
    return [warning({ path: ["metadata", "name"] }, message)];
  }
  return [];
}

/** Whether the tool may send this object while the webhook is starting. */
function races(item: Item, configuration: Item, parts: readonly Item[], bundle: Bundle): boolean {
  const operation = firstOperation(bundle);
  if (!slotOf(item, operation) || isInLaterStage(configuration, item, operation)) return false;
  if (parts.every((part) => isInLaterStage(item, part, operation))) return false;
  // What comes before the configuration is not sent to the webhook. An add-on relies on that for its own parts, but a
  // custom resource that the webhook is written for would be stored without its defaults and checks.
  return !isLater(configuration, item, operation) || customGroupsOf(configuration).has(groupOf(item.object));
}

const customGroupsOf = memoized(({ object }: Item) => {
  const rules = listAt(object, "webhooks").flatMap((webhook) => listAt(webhook, "rules"));
  const groups = rules.flatMap((rule) => listAt(rule, "apiGroups"));
  return new Set(groups.filter((group) => typeof group === "string" && !isBuiltIn(group)));
});

function needsAny(item: Item, parts: readonly Item[], bundle: Bundle): boolean {
  return bundle.needsOf(item).some(({ need }) => {
    const targets = membersOf(bundle.targets(need, item.namespace));
    return parts.some((part) => targets.has(part));
  });
}

const membersOf = memoized((targets: Item[]) => new Set(targets));

function fixFor({ workload }: Item, configuration: Item): string {
  const setting = workload ? "mode delay" : `the label ${ENABLED}: "true"`;
  return `give it ${setting} and the need ${configuration.title}, as kubeneeds adopt --webhooks does`;
}
