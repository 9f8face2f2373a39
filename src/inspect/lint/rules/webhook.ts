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
import { webhookPartsIn } from "../webhooks/parts.ts";
import { WebhookWaiters } from "../webhooks/waiters.ts";

const NAME = { path: ["metadata", "name"] };

const webhooksIn = memoized((bundle: Bundle) => {
  const configurations = bundle.items.filter(({ object }) => isWebhookConfiguration(object));
  return {
    matcher: new InputWebhooks(bundle.items.map(({ object }) => object)),
    itemOf: new Map(configurations.map((item) => [item.object, item])),
    count: configurations.reduce((sum, { object }) => sum + listAt(object, "webhooks").length, 0),
  };
});

const waitersIn = memoized((bundle: Bundle) => {
  const mayShareNamespace = (a: Item, b: Item) => a.namespace === b.namespace || !a.namespace || !b.namespace;
  return new WebhookWaiters(bundle, webhookPartsIn(bundle, mayShareNamespace).partsOf);
});

/** An object that a fail-closed webhook in the same files must admit, and that does not wait for that webhook. */
export function unawaitedWebhooks(item: Item, bundle: Bundle): Problem[] {
  return findingsIn(bundle).get(item) ?? [];
}

/** One pass in the bundle's order, because the advice to one object decides whether a later one can wait. */
const findingsIn = memoized((bundle: Bundle) => new Map(bundle.items.map((item) => [item, check(item, bundle)])));

function check(item: Item, bundle: Bundle): Problem[] {
  const { matcher, itemOf, count } = webhooksIn(bundle);
  // The gate is never called for kube-system, so nothing there can wait.
  if (count === 0 || item.namespace === "kube-system") return [];
  bundle.budget.spend("matches", count / 10);
  // A webhook with a URL runs outside the cluster, and does not start with these files.
  for (const { configuration, webhook, service, certain } of matcher.calledFor(item.object, item.namespace)) {
    const owner = itemOf.get(configuration);
    if (!owner || !service || !certain) continue;
    const servers = serversOf(owner, service, bundle);
    if (!races(item, owner, servers, bundle) || needsAny(item, servers, bundle)) continue;
    const name = `the webhook ${printable(webhook, 253)}`;
    const waiters = waitersIn(bundle);
    if (!waiters.isNeededBy(owner, item)) {
      waiters.add(item, [owner]);
      return [
        warning(NAME, `${name} must admit this, and does not run yet at a first install; ${fixFor(item, owner)}`),
      ];
    }
    // A part that comes before the configuration is not sent to the webhook, which is how it has to be.
    if (isLater(owner, item, firstOperation(bundle))) continue;
    const cause = `${name} is applied first and must admit this, though it cannot run without it`;
    return [warning(NAME, `${cause}; leave it out of the webhook's selectors, or apply it before ${owner.title}`)];
  }
  return [];
}

/** The configuration, its Service, and the workloads behind that with their config. Once these are ready, it answers. */
function serversOf(
  configuration: Item,
  { namespace, name }: { namespace: string; name: string },
  bundle: Bundle,
): Item[] {
  const services = bundle.named("", "Service", namespace, name).slice(0, 1);
  const runners = services.flatMap((service) => bundle.behind(service)[0] ?? []);
  const config = runners.flatMap((each) => configOf(each, bundle).flatMap((sources) => sources.slice(0, 1)));
  const servers = [configuration, ...services, ...runners, ...config];
  bundle.budget.spend("matches", servers.length);
  return servers;
}

/** Whether the tool may send this object while the webhook is starting. */
function races(item: Item, configuration: Item, servers: readonly Item[], bundle: Bundle): boolean {
  const operation = firstOperation(bundle);
  if (!slotOf(item, operation) || isInLaterStage(configuration, item, operation)) return false;
  if (servers.every((server) => isInLaterStage(item, server, operation))) return false;
  // What comes before the configuration is not sent to the webhook. An add-on relies on that for its own parts, but a
  // custom resource that the webhook is written for would be stored without its defaults and checks.
  return !isLater(configuration, item, operation) || customGroupsOf(configuration).has(groupOf(item.object));
}

const customGroupsOf = memoized(({ object }: Item) => {
  const rules = listAt(object, "webhooks").flatMap((webhook) => listAt(webhook, "rules"));
  const groups = rules.flatMap((rule) => listAt(rule, "apiGroups"));
  return new Set(groups.filter((group) => typeof group === "string" && !isBuiltIn(group)));
});

function needsAny(item: Item, servers: readonly Item[], bundle: Bundle): boolean {
  return bundle.needsOf(item).some(({ need }) => {
    const targets = membersOf(bundle.targets(need, item.namespace));
    return servers.some((server) => targets.has(server));
  });
}

const membersOf = memoized((targets: Item[]) => new Set(targets));

function fixFor({ workload }: Item, configuration: Item): string {
  const setting = workload ? "mode delay" : `the label ${ENABLED}: "true"`;
  return `give it ${setting} and the need ${configuration.title}, as kubeneeds adopt --webhooks does`;
}
