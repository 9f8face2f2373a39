// Which object a need waits for longest, in the order in which a tool applies the bundle.
import { templatePath } from "../../api/kinds.ts";
import { requiredConfig } from "../../diagnosis/pod-trouble.ts";
import type { Need } from "../../needs/need.ts";
import { at, textAt } from "../../readiness/fields.ts";
import { cached, memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { mountersOf } from "./mounts.ts";
import { helmHooks, isHook } from "./hooks.ts";
import { firstOperation, isInLaterStage, isLater, type Operation, slotOf } from "./order.ts";
import { secretSources } from "./secret-makers.ts";
import { startersOf } from "./starters.ts";
import { isRefused, type Wait, waitsOf } from "./waits.ts";

/** A longer chain of needs would overflow the call stack, and is taken to end there. */
const MAX_DEPTH = 200;

/** The needs that keep an item from starting until something is applied. A policy binds only what comes after it. */
export function waitsDuring(item: Item, bundle: Bundle): Wait[] {
  const operation = firstOperation(bundle);
  return waitsOf(item, bundle).filter(({ need, policyItem }) => {
    if (policyItem && !isInLaterStage(item, policyItem, operation)) return false;
    if (!("optional" in need) || !need.optional) return true;
    // An optional need is met while nothing matches it, and binds like any other once something does.
    const [target] = bundle.targets(need, item.namespace);
    return target !== undefined && !isHook(target) && isLater(item, target, operation);
  });
}

/** Whether a tool that waits for this item to be ready would wait for a pod. */
function runsPods({ kind, object }: Item): boolean {
  return kind !== "CronJob" && at(object.spec, "replicas") !== 0;
}

/** The last object to be applied of those that meet a need, if that is later than `item`. */
export function lateProvider(item: Item, need: Need, operation: Operation, bundle: Bundle): Item | undefined {
  return arrivalsOf(bundle, operation, "nothing").laterThan(item, need);
}

/** The same, counting too what those objects need before they can start. */
export function lateIndirectly(item: Item, need: Need, operation: Operation, bundle: Bundle): Item | undefined {
  return arrivalsOf(bundle, operation, "all").laterThan(item, need);
}

/**
 * What a need waits for that comes in a later wave, phase or hook than `item`. If the tool waits for a provider, that
 * provider has a finding of its own for its needs, so they are not followed.
 */
export function inLaterStage(item: Item, need: Need, operation: Operation, bundle: Bundle): Blocker | undefined {
  const direct = lateProvider(item, need, operation, bundle);
  if (direct && isInLaterStage(direct, item, operation)) return { blocker: direct, lead: "" };
  // The rule `order` follows a refused item's providers.
  const blocker = isRefused(item) ? undefined : arrivalsOf(bundle, operation, "unreported").laterThan(item, need);
  if (!blocker || !isInLaterStage(blocker, item, operation)) return undefined;
  return { blocker, lead: `that takes ${blocker.title}; ` };
}

export interface Blocker {
  blocker: Item;
  /** Opens the message where the need does not lead straight to the blocker. */
  lead: string;
}

/** Whether the tool goes no further until this item is ready. Of its hooks, Helm waits only for Jobs and Pods. */
export function isAwaited(item: Item, operation: Operation): boolean {
  if (isRefused(item)) return true;
  return operation !== "sync" && helmHooks(item).length > 0 ? /^(Job|Pod)$/.test(item.kind) : runsPods(item);
}

/** The ServiceAccount, ConfigMaps and Secrets without which Kubernetes does not start a workload's pods: one of each list. */
export function configOf({ object, kind, namespace }: Item, bundle: Bundle): Item[][] {
  const spec = at(object, ...templatePath(kind), "spec");
  const account = textAt(spec, "serviceAccountName");
  return [
    // Kubernetes makes the account `default` by itself.
    account === "default" ? [] : bundle.named("", "ServiceAccount", namespace, account),
    ...requiredConfig({ spec, status: { phase: "Pending" } }).map(({ resource: { kind }, name }) =>
      kind === "Secret" ? secretSources(namespace, name, bundle) : bundle.named("", kind, namespace, name),
    ),
  ];
}

/** How much counts of what a provider needs in order to start. */
type Follow = "nothing" | "unreported" | "all";

const knownArrivals = memoized<Bundle, Map<string, Arrivals>>(() => new Map());

function arrivalsOf(bundle: Bundle, operation: Operation, follow: Follow): Arrivals {
  return cached(knownArrivals(bundle), `${operation} ${follow}`, () => new Arrivals(bundle, operation, follow));
}

class Arrivals {
  private readonly starts = new Map<Item, Item>();
  private depth = 0;

  constructor(
    private readonly bundle: Bundle,
    private readonly operation: Operation,
    private readonly follow: Follow,
  ) {}

  laterThan(item: Item, need: Need): Item | undefined {
    const last = this.ofNeed(need, item.namespace);
    return last && isLater(last, item, this.operation) ? last : undefined;
  }

  private ofNeed(need: Need, home: string): Item | undefined {
    const mounters = mountersOf(need, home, this.bundle);
    return this.last([
      this.ofTargets(this.sourcesOf(need, home)),
      this.ofRunners(startersOf(need, home, this.bundle)),
      mounters && this.firstToStart(mounters.items),
    ]);
  }

  private sourcesOf(need: Need, home: string): Item[] {
    const targets = this.bundle.targets(need, home);
    if (targets.length > 0 || need.kind !== "object" || need.name === undefined || need.selector) return targets;
    const waitsForSecret =
      this.bundle.types.resolve(need.type)?.kind === "Secret" && need.tests.every(({ kind }) => kind !== "delete");
    return waitsForSecret ? secretSources(need.namespace ?? home, need.name, this.bundle) : targets;
  }

  // Many dependents share a need, and the bundle gives them the same arrays, so each array is walked once.
  private readonly ofTargets = memoized((targets: Item[]) => {
    const first = this.first(targets);
    return first && this.last([first, ...this.bundle.servicesOf(first)]);
  });
  private readonly firstApplied = memoized((list: Item[]) => this.first(list));
  private readonly ofRunners = memoized((lists: Item[][]) => this.last(lists.map(this.firstToStart)));
  private readonly firstToStart = memoized((list: Item[]) => this.first(list.map((item) => this.startOf(item))));

  /** The last object that a workload needs in order to start, which may be the workload itself. */
  private startOf(item: Item): Item {
    // A refused workload stops the tool itself, and has a finding of its own.
    if (this.follow === "nothing" || isRefused(item) || this.depth >= MAX_DEPTH) return item;
    const known = this.starts.get(item);
    if (known) return known;
    // A cycle comes back to this entry, and ends.
    this.starts.set(item, item);
    this.depth++;
    const reported = this.follow === "unreported" && isAwaited(item, this.operation);
    const needed = (reported ? [] : waitsDuring(item, this.bundle)).map(({ need }) =>
      this.ofNeed(need, item.namespace),
    );
    this.depth--;
    const last = this.last([item, ...needed, ...configOf(item, this.bundle).map(this.firstApplied)]) ?? item;
    this.starts.set(item, last);
    return last;
  }

  /** Undefined if the operation leaves one of them alone: that one may be there already. */
  private first(list: readonly Item[]): Item | undefined {
    if (list.length === 0 || list.some((item) => !slotOf(item, this.operation))) return undefined;
    return list.reduce((first, item) => (isLater(first, item, this.operation) ? item : first));
  }

  private last(list: readonly (Item | undefined)[]): Item | undefined {
    return list.reduce(
      (last, item) => (!last || (item && isLater(item, last, this.operation)) ? item : last),
      undefined,
    );
  }
}
