import { isWebhookConfiguration } from "../../../manifests/webhook-matches.ts";
import type { Bundle, Item } from "../bundle.ts";
import type { WebhookParts } from "./parts.ts";

/** Which objects can wait for a webhook without a deadlock, given those that have been told to wait so far. */
export class WebhookWaiters {
  private readonly configurations: Item[];
  /** The configurations that an object waits for. For a configuration, those that any of its parts waits for. */
  private readonly awaited = new Map<Item, Set<Item>>();

  constructor(
    private readonly bundle: Bundle,
    private readonly partsOf: WebhookParts["partsOf"],
  ) {
    this.configurations = bundle.items.filter(({ object }) => isWebhookConfiguration(object));
  }

  /** Whether the webhook cannot start without the item, directly or through another webhook that its parts wait for. */
  isNeededBy(configuration: Item, item: Item): boolean {
    const reached = new Set([configuration]);
    for (const each of reached) {
      if (this.partsOf(each).has(item)) return true;
      for (const next of this.awaitedBy(each)) reached.add(next);
    }
    return false;
  }

  add(item: Item, configurations: readonly Item[]): void {
    this.bundle.budget.spend("matches", this.configurations.length / 10);
    for (const waiter of [item, ...this.configurations.filter((each) => this.partsOf(each).has(item))])
      this.awaited.set(waiter, new Set([...this.awaitedBy(waiter), ...configurations]));
  }

  awaitedBy(item: Item): Iterable<Item> {
    return this.awaited.get(item) ?? [];
  }
}
