import { ENABLED, MODE, NEEDS } from "../../api/keys.ts";
import type { Item } from "../../inspect/lint/bundle.ts";
import { WebhookWaiters } from "../../inspect/lint/webhooks/waiters.ts";
import { InputWebhooks, isWebhookConfiguration } from "../../manifests/webhook-matches.ts";
import { withText } from "../../needs/format.ts";
import { isDnsSubdomain } from "../../needs/names.ts";
import type { Need } from "../../needs/need.ts";
import { at, isFields } from "../../readiness/fields.ts";
import { printable } from "../../util/text.ts";
import { withNeeds, writtenSetting, type OwnMetadata } from "../changes.ts";
import { podSpecOf, type Input } from "../input.ts";
import { backendsIn, type Backend } from "./backend.ts";
import { applyOrder, type Output } from "./order.ts";

/** What `--webhooks` does to one object that a webhook would be called for. */
export interface WebhookWait {
  needs: { need: string; webhook: string }[];
  notes: string[];
  metadata?: OwnMetadata;
}

export interface WebhookPlan {
  waits: Map<Item, WebhookWait>;
  /** The objects that a stream ends with, in that order. */
  last: Item[];
  warnings: string[];
}

/** `gainsNeeds` has the workloads whose pod template this run gives a declaration. */
export function planWebhookWaits(input: Input, output: Output, gainsNeeds: ReadonlySet<Item>): WebhookPlan {
  const { items } = input.bundle;
  const order = applyOrder(input.bundle, output);
  const webhooks = new InputWebhooks(input.objects);
  const itemOf = new Map(items.map((item) => [item.object, item]));
  const backendOf = backendsIn(input);
  const plan: WebhookPlan = { waits: new Map(), last: [], warnings: [] };
  const waiters = new WebhookWaiters(input.bundle, (configuration) => backendOf(configuration).parts);
  const moved = new Set<Item>();

  for (const item of items) {
    // The gate cannot tell whether a webhook with a `url` is up.
    const calls = webhooks.calledFor(item.object, input.statedNamespace(item)).filter(({ service }) => service);
    const configurations = [...new Set(calls.flatMap(({ configuration }) => itemOf.get(configuration) ?? []))];
    if (configurations.length === 0) continue;
    const own = configurations.find((configuration) => waiters.isNeededBy(configuration, item));
    const obstacle = own ? `${own.title} needs it in order to start` : obstacleOf(item, configurations, gainsNeeds);
    if (obstacle) {
      plan.waits.set(item, { needs: [], notes: [`it does not wait for its webhook: ${obstacle}`] });
      continue;
    }
    const canFollow = ({ parts, lacksCertificate }: Backend) => !lacksCertificate && order.canFollow(item, parts);
    if (configurations.map(backendOf).every(canFollow)) moved.add(item);
    waiters.add(item, configurations);

    const needs = configurations.map((configuration) => {
      // No webhook is called before its configuration exists. Waiting for that would only stop whatever applies it.
      const optional = !moved.has(item) && order.isBefore(item, configuration);
      const late = !moved.has(item) && !optional && order.laterAmong(item, backendOf(configuration).parts);
      if (late)
        plan.warnings.push(
          `${item.title} is applied before ${late.title}, which ${configuration.title} needs in order to start; apply it later`,
        );
      return { need: needOn(configuration, optional), configuration };
    });
    const declared = new Set(item.source.needs.flatMap(({ need }) => input.bundle.targets(need, item.namespace)));
    const added = needs.filter(({ configuration }) => !declared.has(configuration));
    const entryOf = ({ object }: Item) => calls.find((call) => call.configuration === object)?.webhook ?? "";
    plan.waits.set(item, {
      needs: added.map(({ need, configuration }) => ({ need: need.text, webhook: entryOf(configuration) })),
      notes: [],
      metadata: metadataFor(
        item,
        added.map(({ need }) => need),
      ),
    });
  }
  const waitsFor = (item: Item) =>
    isWebhookConfiguration(item.object) ? backendOf(item).parts : waiters.awaitedBy(item);
  plan.last = inOrder(moved, waitsFor, items);
  return plan;
}

function needOn({ kind, name }: Item, optional: boolean): Need {
  return withText({ kind: "object", type: kind.toLowerCase(), name, tests: [], optional, sameNode: false });
}

function obstacleOf(item: Item, configurations: readonly Item[], gainsNeeds: ReadonlySet<Item>): string | undefined {
  const { object, namespace, source } = item;
  const [labels, annotations] = ["labels", "annotations"].map((field) => at(object.metadata, field) ?? {});
  const mode = writtenSetting(item, MODE);
  const unnamed = configurations.find((each) => !isDnsSubdomain(each.object.metadata?.name ?? ""));
  if (unnamed) return `the name of ${unnamed.title} is not valid, so no need can name it`;
  if (namespace === "kube-system") return "the gate is never called for kube-system";
  if (!isFields(labels) || !isFields(annotations) || source.errors.length > 0)
    return "its labels or annotations have a mistake; run kubeneeds lint";
  if ((labels[ENABLED] ?? "true") !== "true") return `its label ${ENABLED} is not "true"`;
  if (mode !== undefined && mode !== "delay") return `its mode is ${printable(mode)}, and only delay makes it wait`;
  if (mode === undefined && podSpecOf(item) && (source.needs.length > 0 || gainsNeeds.has(item)))
    return "its pods wait for other needs, and a workload has one mode for all of its needs";
  return undefined;
}

function metadataFor(item: Item, needs: readonly Need[]): OwnMetadata | undefined {
  const { labels, annotations } = item.object.metadata ?? {};
  const metadata = {
    labels: { ...(labels?.[ENABLED] == null && { [ENABLED]: "true" }) },
    annotations: {
      ...(needs.length > 0 && { [NEEDS]: withNeeds(annotations, needs) }),
      // A workload's default mode holds its pods, and lets the workload itself through to the webhook.
      ...(Boolean(podSpecOf(item)) && item.source.needs.length === 0 && { [MODE]: "delay" }),
    },
  };
  return Object.keys({ ...metadata.labels, ...metadata.annotations }).length > 0 ? metadata : undefined;
}

/** Each object after those that it waits for. What is in a Namespace that moves has to move with it. */
function inOrder(
  moved: ReadonlySet<Item>,
  waitsFor: (item: Item) => Iterable<Item> | undefined,
  all: readonly Item[],
): Item[] {
  const namespaces = new Map([...moved].filter(({ kind }) => kind === "Namespace").map((item) => [item.name, item]));
  const moves = (item: Item) => moved.has(item) || namespaces.has(item.namespace);
  const [seen, last] = [new Set<Item>(), [] as Item[]];
  const visit = (item: Item | undefined) => {
    if (!item || seen.has(item) || !(moves(item) || isWebhookConfiguration(item.object))) return;
    seen.add(item);
    [namespaces.get(item.namespace), ...(waitsFor(item) ?? [])].forEach(visit);
    if (moves(item)) last.push(item);
  };
  all.filter(moves).forEach(visit);
  return last;
}
