import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { apiPath } from "../api/resource.ts";
import type { Client } from "../kube/client.ts";
import type { ReadCache } from "../kube/read-cache.ts";
import type { Address, Need } from "../needs/need.ts";
import type { Finding } from "../core/binding/finding.ts";
import { type Clock, SYSTEM_CLOCK } from "../util/clock.ts";
import type { Log } from "../util/log.ts";
import { before } from "../util/timing.ts";
import { WorkQueue } from "../util/work-queue.ts";
import { addressKey, AddressProbes } from "./probes/address-probes.ts";
import { Caches } from "./caches/caches.ts";
import { type Interest, SHARED, type Tenant } from "./caches/interest.ts";
import { type Context, dependentKey, mayUseImages } from "./evaluation/context.ts";
import { dial } from "./probes/dial.ts";
import { evaluate } from "./evaluation/evaluate.ts";
import { FromCache } from "./caches/from-cache.ts";
import { Live, type LiveSources } from "./caches/live.ts";
import { Probes } from "./probes/probes.ts";
import { COLD, type Outcome, type Reader } from "./evaluation/reader.ts";
import { type Allowed, denial, Resolver } from "./probes/resolver.ts";
import { RuleCache } from "./caches/rule-cache.ts";
import { Tracker } from "./caches/tracker.ts";
import { TypeWatch } from "./caches/type-watch.ts";
import { WatchQuota, type Limits, LIMITS } from "./caches/watch-quota.ts";

export interface EngineOptions {
  limits?: Limits;
  log?: Log;
  clock?: Clock;
  /** For a command: `settle` and `look` read objects from this cache, in place of the API server. */
  cache?: ReadCache;
  /** Without this the engine dials nothing, and a need on an address is `unknown`. */
  addresses?: {
    allow: Allowed;
    /** For the gate: `settle` takes a timer's recent result, so that a slow address never slows an admission. */
    timersOnly?: boolean;
  };
}

export interface SubscribeOptions {
  /** The listener only reports the state, and nothing waits for it. An address is then probed slowly. */
  passive?: boolean;
}

const SWEEP_MS = 2000;
/** A need that nobody has asked about for this long is forgotten, and its caches a minute later. */
const IDLE_MS = 10 * 60_000;
/** The same while the gate is at an overall limit. Any shorter, and one tenant could keep the others' caches cold. */
const FULL_IDLE_MS = 60_000;
const MAX_IDLE_TRACKERS = 20_000;

/** Knows the state of needs. `find` and `subscribe` work from caches; `settle` asks the API server. Call `stop` when done. */
export class Engine {
  readonly caches: Caches;
  readonly live: Live;
  readonly types: TypeWatch;
  private readonly sources: LiveSources;
  private readonly source: Pick<Live, "settle">;
  private readonly probes: Probes;
  private readonly addresses?: { allow: Allowed; probes: AddressProbes };
  readonly ruleCache: RuleCache;
  private readonly clock: Clock;
  private readonly quota: WatchQuota;
  private readonly trackers = new Map<string, Tracker>();
  /** Parsed needs are shared, and mostly asked about from one place. This saves building and hashing a key. */
  private readonly lastAsked = new WeakMap<
    Need,
    Pick<Context, "namespace" | "trust" | "node" | "images"> & { tracker: Tracker }
  >();
  private readonly woken: WorkQueue<Tracker>;
  private readonly stopped = new AbortController();
  private rulesLoaded = false;
  private sweeper?: NodeJS.Timeout;

  constructor(client: Client, { limits = LIMITS, addresses, log, cache, clock = SYSTEM_CLOCK }: EngineOptions = {}) {
    this.clock = clock;
    const { signal } = this.stopped;
    setMaxListeners(0, signal);
    this.woken = new WorkQueue({ what: "evaluate a need", reconcile: (tracker) => tracker.tell(), log });
    this.quota = new WatchQuota(limits, clock);
    this.ruleCache = new RuleCache(client, (group, kind) => this.caches.rejudge(group, kind), clock);
    this.probes = new Probes(client, signal);
    const { rules } = this.ruleCache;
    const probeCount = (): number => this.probes.size + (this.addresses?.probes.size ?? 0);
    this.caches = new Caches(client, rules, this.quota, clock, probeCount);
    this.types = new TypeWatch(client, () => {
      this.probes.nudge();
      for (const cache of this.caches.all) if (cache.problem?.state === "missing") cache.informer.relist();
    });
    const sources: LiveSources = {
      client,
      rules,
      discovery: this.types.discovery,
      caches: this.caches,
      probes: this.probes,
    };
    if (addresses) {
      const resolver = new Resolver(addresses.allow);
      const probes = new AddressProbes((address) => dial(address, resolver, { signal }), clock);
      this.addresses = { allow: addresses.allow, probes };
      sources.dial = addresses.timersOnly
        ? async (address) => this.denial(address) ?? this.room(probes.has(address), SHARED) ?? probes.recent(address)
        : (address, deadline) => dial(address, resolver, { deadline, signal });
    }
    this.sources = sources;
    this.live = new Live(sources);
    this.source = cache ? new FromCache(cache, sources) : this.live;
  }

  /** For the gate, which may watch CRDs and must know the ReadinessRules. Others need not call this. */
  start(): void {
    this.types.start(true);
    void this.begin(false);
  }

  get synced(): boolean {
    return this.ruleCache.informer.synced && this.types.discovery.served !== undefined;
  }

  /** The refusal, if `probes.allow` rules this address out. It takes no lookup. */
  denial(address: Address): Outcome | undefined {
    return this.addresses && denial(this.addresses.allow, address);
  }

  stop(): void {
    clearInterval(this.sweeper);
    this.types.stop();
    this.ruleCache.informer.stop();
    this.caches.stop();
    this.addresses?.probes.stop();
    this.stopped.abort();
    for (const tracker of this.trackers.values()) tracker.listeners.clear();
  }

  /** The cached finding, with no API call. The first call starts the caches, and finds `obstacle: "cold"`. */
  find(need: Need, context: Context): Finding {
    const finding = this.tracker(need, context).current();
    if (finding.state === "ready" || !context.recall) return finding;
    // What one workload remembers is not shared, so it is worked out apart. The shared tracker does the waking.
    const own = new Tracker(this.clock, tenantOf(context), (interest) =>
      evaluate(need, this.cachedReader(interest), context),
    );
    try {
      return own.current();
    } finally {
      own.close();
    }
  }

  /** Calls `listener` whenever `find` would answer differently. Returns how to stop. */
  subscribe(need: Need, context: Context, listener: () => void, { passive }: SubscribeOptions = {}): () => void {
    return this.tracker(need, context).listen(listener, passive);
  }

  /** A finding from reads that began after this call. What has not answered by `deadline` (epoch ms) is `unknown`. */
  settle(need: Need, context: Context, deadline: number, allowCached = false): Promise<Finding> {
    return this.look((reader) => evaluate(need, reader, context), deadline, allowCached);
  }

  /** As `settle`, with objects from `cache`. Needs that are given the same cache share its lists. */
  async settleFrom(cache: ReadCache, need: Need, context: Context, deadline: number): Promise<Finding> {
    if (!this.rulesLoaded) await before(deadline, this.begin(true));
    return new FromCache(cache, this.sources).settle((reader) => evaluate(need, reader, context), deadline);
  }

  /** As `settle`, for many needs at once: whatever they have in common is read once. */
  async look<T>(look: (reader: Reader) => T, deadline: number, allowCached = false): Promise<T> {
    if (!this.rulesLoaded) await before(deadline, this.begin(true));
    return this.source.settle(look, deadline, allowCached);
  }

  private async begin(rulesOptional: boolean): Promise<void> {
    this.sweeper ??= setInterval(() => this.sweep(), SWEEP_MS).unref();
    await this.ruleCache.load(rulesOptional);
    if (this.rulesLoaded) return;
    this.rulesLoaded = true;
    for (const tracker of this.trackers.values()) tracker.wake();
  }

  private tracker(need: Need, context: Context): Tracker {
    const last = this.lastAsked.get(need);
    const same =
      last &&
      last.namespace === context.namespace &&
      last.trust === context.trust &&
      last.node === context.node &&
      (!mayUseImages(need) || isDeepStrictEqual(last.images, context.images));
    const tracker = same && !last.tracker.closed ? last.tracker : this.lookUp(need, context);
    tracker.usedAt = this.clock.now();
    return tracker;
  }

  private lookUp(need: Need, context: Context): Tracker {
    const key = `${context.trust} ${context.namespace} ${dependentKey(need, context)} ${need.text}`;
    let tracker = this.trackers.get(key);
    if (!tracker) {
      if (!this.sweeper) void this.begin(true);
      const shared = { ...context, recall: undefined };
      tracker = new Tracker(
        this.clock,
        tenantOf(context),
        (interest) => (this.rulesLoaded ? evaluate(need, this.cachedReader(interest), shared) : { need, ...COLD }),
        (woken) => this.woken.add(woken),
      );
      this.trackers.set(key, tracker);
    }
    const { namespace, trust, node, images } = context;
    this.lastAsked.set(need, { namespace, trust, node, images, tracker });
    return tracker;
  }

  private cachedReader(interest: Interest): Reader {
    const probes = this.addresses?.probes;
    return {
      types: () => this.types.read(interest),
      list: (query) => this.caches.read(query, interest),
      probe: (api) =>
        this.quota.claim(apiPath(api), interest) ??
        this.room(this.probes.has(api), interest.tenant) ??
        this.probes.read(api, interest),
      hasPassed: (time) => {
        if (time <= this.clock.now()) return true;
        interest.keep(this.clock.after(time - this.clock.now(), interest.wake));
        return false;
      },
      dial:
        probes &&
        ((address) =>
          this.denial(address) ??
          this.quota.claim(addressKey(address), interest) ??
          this.room(probes.has(address), interest.tenant) ??
          probes.read(address, interest)),
    };
  }

  /** The refusal, if a probe that is not running yet would be one too many. */
  private room(running: boolean, tenant: Tenant): Outcome | undefined {
    return running ? undefined : this.caches.makeRoom(tenant);
  }

  private sweep(): void {
    const all = [...this.trackers.values()];
    const capped = all.filter((tracker) => tracker.capped);
    // A tenant at its cap should not have to wait for needs that it has given up to grow old.
    const cramped = new Set(capped.map(({ tenant }) => tenant));
    const othersIdleMs = this.clock.now() - this.quota.fullAt < FULL_IDLE_MS ? FULL_IDLE_MS : IDLE_MS;
    let surplus = all.filter(({ listeners }) => listeners.size === 0).length - MAX_IDLE_TRACKERS;
    for (const [key, tracker] of this.trackers) {
      if (tracker.listeners.size > 0) continue;
      const idleMs = cramped.has(tracker.tenant) ? SWEEP_MS : othersIdleMs;
      if (surplus-- <= 0 && this.clock.now() - tracker.usedAt < idleMs) continue;
      tracker.close();
      this.trackers.delete(key);
    }
    this.caches.sweep(60_000);
    for (const tracker of capped) tracker.wake();
  }
}

function tenantOf({ trust, namespace }: Context): string | undefined {
  return trust === "annotation" ? namespace : undefined;
}
