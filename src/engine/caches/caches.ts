import { nameOf, type Resource } from "../../api/resource.ts";
import type { Client } from "../../kube/client.ts";
import type { Scope } from "../../kube/list.ts";
import { shouldWiden } from "../../kube/lister.ts";
import { formatSelector } from "../../needs/selector.ts";
import type { Rules } from "../../readiness/rules.ts";
import type { Clock } from "../../util/clock.ts";
import { Cache, type CacheOptions } from "./cache.ts";
import type { Outcome, Query, Reading } from "../evaluation/reader.ts";
import { summarize, type Summary } from "../evaluation/summary.ts";
import { type Interest, SHARED, type Tenant } from "./interest.ts";
import type { WatchQuota } from "./watch-quota.ts";

interface Entry {
  cache: Cache;
  family: string;
  tenant: Tenant;
  pinned?: boolean;
  usedAt: number;
}

const WIDE_RETRY_MS = 5 * 60_000;
/** Appended to the key of a cache that leaves some objects out. No namespace has this character, so keys cannot clash. */
const PARTIAL = "*";

/** Starts, shares and drops caches. A family is one type under one test; each has a cache per namespace, or one for all. */
export class Caches {
  private readonly entries = new Map<string, Entry>();
  private readonly keepNarrowUntil = new Map<string, number>();

  constructor(
    private readonly client: Client,
    private readonly rules: Rules,
    private readonly quota: WatchQuota,
    private readonly clock: Clock,
    /** Watches and probes open elsewhere, which count against the same cap. */
    private readonly others: () => number,
  ) {}

  get all(): Cache[] {
    return [...this.entries.values()].map(({ cache }) => cache);
  }

  get open(): number {
    return this.entries.size + this.others();
  }

  /** A cluster-wide cache that is never dropped or capped. With `keep` it leaves objects out, so no need reads it. */
  pin(resource: Resource, keep?: CacheOptions["keep"]): Cache {
    const family = familyOf({ resource }, false) + (keep ? PARTIAL : "");
    const entry = this.entries.get(family) ?? this.start({ resource }, false, undefined, keep);
    entry.pinned = true;
    return entry.cache;
  }

  /** The answer of a cache that is running already, if any. */
  peek(query: Query): Reading<readonly Summary[]> | undefined {
    const family = familyOf(query, query.fieldSelector !== undefined);
    const whole = this.entries.get(family) ?? this.entries.get(family + (query.namespace ?? ""));
    if (whole || query.name === undefined) return whole?.cache.read(query);
    const reading = this.entries.get(family + PARTIAL)?.cache.read(query);
    return reading?.value?.length ? reading : undefined;
  }

  read(query: Query, interest: Interest): Reading<readonly Summary[]> {
    const jsonpath = query.tests?.some(({ kind }) => kind === "jsonpath") ?? false;
    const reading = this.readFamily(query, jsonpath || query.fieldSelector !== undefined, interest);
    // RBAC may allow just this name. That takes a watch for each name, so it gets half of a tenant's cap at most.
    const tryName =
      reading.problem?.obstacle === "forbidden" && query.name !== undefined && !jsonpath && !query.background;
    if (!tryName || this.quota.usedBy(interest.tenant) >= 0.5) return reading;
    const named = this.readFamily(query, true, interest);
    return named.problem?.obstacle === "capped" ? reading : named;
  }

  /** Drops unused caches if the tenant or the gate is at its cap. Returns the refusal if there is still no room. */
  makeRoom(tenant: Tenant): Outcome | undefined {
    if (this.quota.watchRoom(tenant, this.open)) this.sweep(0);
    return this.quota.watchRoom(tenant, this.open);
  }

  /** Drops caches that nobody has read lately, and those that overflowed, so that the next read tries them afresh. */
  sweep(idleMs: number): void {
    const now = this.clock.now();
    const split = new Set([...this.entries].flatMap(([key, { family }]) => (key === family ? [] : family)));
    for (const [key, entry] of this.entries) {
      if (entry.pinned || split.has(key)) continue;
      const wide = this.entries.get(entry.family);
      const replaced = wide !== undefined && wide !== entry && !wide.cache.problem;
      if (entry.cache.watched && !entry.cache.overflow) entry.usedAt = now;
      if (replaced || (now - entry.usedAt >= idleMs && (!entry.cache.watched || (entry.cache.overflow && idleMs > 0))))
        this.drop(key);
    }
    for (const [family, until] of this.keepNarrowUntil) if (until < now) this.keepNarrowUntil.delete(family);
  }

  /** Forgets all that was judged of a kind, so that nothing is decided by an old rule. */
  rejudge(group: string, kind: string): void {
    for (const [key, { cache, pinned }] of this.entries) {
      const { resource } = cache.informer.scope;
      if (!pinned && resource.group === group && resource.kind === kind) this.drop(key);
    }
  }

  stop(): void {
    for (const { informer } of this.all) informer.stop();
  }

  private readFamily(query: Query, narrow: boolean, interest: Interest): Reading<readonly Summary[]> {
    const refusal = !query.free && this.quota.claim(familyOf(query, narrow) + (query.namespace ?? ""), interest);
    const cache = refusal || this.choose(query, narrow, interest.tenant);
    if (!(cache instanceof Cache)) return { problem: cache };
    interest.keep(cache.subscribe(query, interest.wake));
    return cache.read(query);
  }

  private choose(query: Query, narrow: boolean, tenant: Tenant): Cache | Outcome {
    const family = familyOf(query, narrow);
    const key = family + (query.namespace ?? "");
    let wide = query.namespace ? this.entries.get(family) : undefined;
    if (wide?.cache.overflow) {
      this.drop(family);
      this.keepNarrowUntil.set(family, this.clock.now() + WIDE_RETRY_MS);
    }
    // If the cluster-wide watch is forbidden, RBAC may still allow single namespaces. That watch keeps retrying, since
    // an API server that is starting forbids everything for a moment.
    const barred = wide !== undefined && !wide.pinned && wide.cache.problem?.obstacle === "forbidden";
    if (barred || wide?.cache.overflow) wide = undefined;
    const entry = wide && !wide.cache.problem ? wide : (this.entries.get(key) ?? wide);
    if (entry) {
      // A cache that two tenants read counts against neither's cap. Otherwise one at its cap would block the other's needs.
      const next =
        entry.tenant === tenant ? tenant : entry.tenant === undefined || tenant === undefined ? undefined : SHARED;
      const retry = next !== entry.tenant && entry.cache.overflow;
      entry.tenant = next;
      if (!retry) return entry.cache;
      this.drop(key);
      return this.start(query, narrow, next).cache;
    }
    const full = this.makeRoom(tenant);
    if (full) return full;
    const siblings = [...this.entries.values()].filter((other) => other.family === family).length;
    if (!shouldWiden(siblings) || barred || this.keepNarrowUntil.has(family))
      return this.start(query, narrow, tenant).cache;
    return this.start({ ...query, namespace: undefined }, narrow, tenant === undefined ? undefined : SHARED).cache;
  }

  private start(query: Query, narrow: boolean, tenant: Tenant, keep?: CacheOptions["keep"]): Entry {
    const { resource, namespace, tests } = query;
    const scope = { resource, namespace, ...(narrow && narrowing(query)) };
    const cache = new Cache(this.client, scope, {
      summarize: (object) => summarize(resource, object, tests, this.rules),
      keep,
      room: () => this.room(entry),
    });
    const entry: Entry = {
      cache,
      family: familyOf(query, narrow) + (keep ? PARTIAL : ""),
      tenant,
      usedAt: this.clock.now(),
    };
    this.entries.set(entry.family + (namespace ?? ""), entry);
    cache.informer.start();
    return entry;
  }

  private room({ tenant, pinned }: Entry): Outcome | undefined {
    if (pinned) return undefined;
    let [own, all] = [0, 0];
    for (const other of this.entries.values()) {
      all += other.cache.size;
      if (other.tenant === tenant) own += other.cache.size;
    }
    return this.quota.recordRoom(tenant, own, all);
  }

  private drop(key: string): void {
    const cache = this.entries.get(key)?.cache;
    this.entries.delete(key);
    cache?.informer.stop();
    cache?.wakeAll();
  }
}

/** What the API server is asked to filter by. */
export function narrowing({
  name,
  selector,
  fieldSelector,
}: Query): Pick<Scope, "name" | "labelSelector" | "fieldSelector"> {
  return name !== undefined ? { name } : { labelSelector: selector && formatSelector(selector), fieldSelector };
}

/** Ends in a character that no namespace has, so that a namespace can be appended. */
export function familyOf(query: Query, narrow: boolean): string {
  const { resource, tests = [] } = query;
  return JSON.stringify([
    nameOf(resource),
    resource.version,
    tests.map(({ text }) => text),
    narrow && narrowing(query),
  ]);
}
