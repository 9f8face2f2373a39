import { LRUCache } from "lru-cache";
import type { KubeObject } from "../../api/object.ts";
import { apiPath } from "../../api/resource.ts";
import { type Client, hasCode } from "../../kube/client.ts";
import { Coalescer } from "../../kube/coalescer.ts";
import type { Discovery } from "../../kube/discovery.ts";
import { getOne, listEach } from "../../kube/list.ts";
import type { Address } from "../../needs/need.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import type { Rules } from "../../readiness/rules.ts";
import { unknown } from "../../readiness/verdict.ts";
import { before } from "../../util/timing.ts";
import { addressKey, UNANSWERED } from "../probes/address-probes.ts";
import { type Caches, familyOf, narrowing } from "./caches.ts";
import type { Probes } from "../probes/probes.ts";
import {
  COLD,
  type Outcome,
  problemOf,
  type Query,
  type Reader,
  type Reading,
  unreachable,
} from "../evaluation/reader.ts";
import { builtInSummary, summarize, type Summary } from "../evaluation/summary.ts";

type Objects = Reading<readonly Summary[]>;

const POLLED_MS = 5000;
const LATE: Outcome = { state: "unknown", reason: "the API server did not answer in time", obstacle: "unreachable" };

export interface LiveSources {
  client: Client;
  rules: Rules;
  discovery: Discovery;
  caches: Caches;
  probes: Probes;
  dial?: (address: Address, deadline: number) => Promise<Outcome>;
}

/** Reads straight from the API server, sharing each read among all who ask at about the same time. */
export class Live {
  onRead: () => void = () => {};
  private readonly shared = new LRUCache<string, Coalescer<Objects>>({ max: 2000 });

  constructor(private readonly sources: LiveSources) {}

  list(query: Query): Promise<Objects> {
    // A read from memory is not worth waiting to share.
    if (this.sources.client.cache) return this.fetch(query);
    const key = keyOf(query);
    let coalescer = this.shared.get(key);
    if (!coalescer) this.shared.set(key, (coalescer = new Coalescer(() => this.fetch(query))));
    return coalescer.run();
  }

  /**
   * Runs `look` again and again, fetching what it lacked each time, until it lacks nothing or `deadline` has passed.
   * A `allowCached` caller takes a healthy cache's word rather than queue for a read.
   */
  async settle<T>(look: (reader: Reader) => T, deadline: number, allowCached = false): Promise<T> {
    const { client, discovery, caches, probes, dial } = this.sources;
    // A client with a cache asks again on a timer, long after this deadline.
    const polled = <A>(key: string, ask: (until: number) => Promise<A>): A | undefined =>
      once(key, () => client.cache?.poll(key, () => ask(Date.now() + POLLED_MS)) ?? ask(deadline));
    const answers = new Map<string, unknown>();
    const pending = new Map<string, Promise<unknown>>();
    let lacking = COLD;
    function once<A>(key: string, fetch: () => Promise<A>): A | undefined {
      if (!answers.has(key) && !pending.has(key) && lacking === COLD) {
        pending.set(
          key,
          fetch().then((answer) => answers.set(key, answer)),
        );
      }
      return answers.get(key) as A | undefined;
    }
    const reader: Reader = {
      types: (suffices) => {
        if (discovery.served && suffices(discovery.served)) return { value: discovery.served };
        const refresh = (): Promise<unknown> => discovery.refresh().then(() => discovery.served ?? true);
        if (!polled("discovery", refresh)) return { problem: lacking };
        return discovery.served && !discovery.error
          ? { value: discovery.served }
          : { problem: unreachable(discovery.error) };
      },
      list: (query) => {
        const watched = this.watched(query);
        if (watched) return watched;
        const key = keyOf(query);
        const crowded = allowCached && !answers.has(key) && this.shared.peek(key)?.busy;
        const cached = query.background || crowded ? caches.peek(query) : undefined;
        return cached?.value ? cached : (once(key, () => this.list(query)) ?? { problem: lacking });
      },
      probe: (api) => polled(apiPath(api), () => probes.live(api, allowCached)) ?? lacking,
      dial:
        dial &&
        ((address) =>
          polled(`dial ${addressKey(address)}`, (until) => dial(address, until)) ??
          (lacking === COLD ? COLD : UNANSWERED)),
    };
    for (;;) {
      const result = look(reader);
      if (pending.size === 0) return result;
      if (!(await before(deadline, Promise.all(pending.values())))) lacking = LATE;
      pending.clear();
    }
  }

  /** From the client's cache with no wait, which spares `settle` a round for each link that it follows. */
  private watched(query: Query): Objects | undefined {
    const { client, rules } = this.sources;
    const { resource, namespace, tests } = query;
    const objects = client.cache?.peek({ resource, namespace, ...narrowing(query) });
    // A ReadinessRule can change while the object does not, but none applies to a built-in type.
    const reusable = !tests?.length && isBuiltIn(resource.group);
    const judged = (object: KubeObject): Summary =>
      reusable ? builtInSummary(resource, object) : summarize(resource, object, tests, rules);
    return objects && { value: objects.map(judged) };
  }

  private async fetch(query: Query): Promise<Objects> {
    const { client, rules } = this.sources;
    const { resource, namespace, name, tests } = query;
    const value: Summary[] = [];
    this.onRead();
    try {
      const keep = (object: KubeObject): number => value.push(summarize(resource, object, tests, rules));
      if (name === undefined) await listEach(client, { resource, namespace, ...narrowing(query) }, keep);
      const named = name === undefined ? undefined : await getOne(client, { resource, namespace, name });
      if (named) keep(named);
      return { value };
    } catch (error) {
      if (!query.fieldSelector || !hasCode(error, 400)) return { problem: problemOf(error, resource) };
      return {
        problem: { ...unknown("the API server refuses the field selector", error.message), obstacle: "invalid" },
      };
    }
  }
}

function keyOf(query: Query): string {
  return familyOf(query, true) + (query.namespace ?? "");
}
