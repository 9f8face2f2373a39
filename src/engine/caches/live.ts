import { LRUCache } from "lru-cache";
import type { Client } from "../../kube/client.ts";
import { Coalescer } from "../../kube/coalescer.ts";
import { listOrGet } from "../../kube/list.ts";
import type { Rules } from "../../readiness/rules.ts";
import type { Query, Reader } from "../evaluation/reader.ts";
import { summarize, type Summary } from "../evaluation/summary.ts";
import type { Probes } from "../probes/probes.ts";
import { type Caches, narrowing } from "./caches.ts";
import { failedRead, type Fetcher, type Objects, queryKey, settle } from "./settle.ts";

export interface LiveSources extends Pick<Fetcher, "discovery" | "dial"> {
  client: Client;
  rules: Rules;
  caches: Caches;
  probes: Probes;
}

/** Reads straight from the API server, sharing each read among all who ask at about the same time. */
export class Live {
  onRead: () => void = () => {};
  private readonly shared = new LRUCache<string, Coalescer<Objects>>({ max: 2000 });

  constructor(private readonly sources: LiveSources) {}

  list(query: Query): Promise<Objects> {
    const key = queryKey(query);
    let coalescer = this.shared.get(key);
    if (!coalescer) this.shared.set(key, (coalescer = new Coalescer(() => this.fetch(query))));
    return coalescer.run();
  }

  /** With `allowCached`, a healthy watch cache answers a query whose live read would have to wait its turn. */
  settle<T>(look: (reader: Reader) => T, deadline: number, allowCached = false): Promise<T> {
    const { discovery, caches, probes, dial } = this.sources;
    return settle(look, deadline, {
      discovery,
      dial,
      peek: (query, fetched) => {
        const crowded = allowCached && !fetched && this.shared.peek(queryKey(query))?.busy;
        const cached = query.background || crowded ? caches.peek(query) : undefined;
        return cached?.value ? cached : undefined;
      },
      list: (query) => this.list(query),
      probe: (api) => probes.live(api, allowCached),
      poll: (_key, ask) => ask(deadline),
    });
  }

  private async fetch(query: Query): Promise<Objects> {
    const { client, rules } = this.sources;
    const { resource, namespace, tests } = query;
    const value: Summary[] = [];
    this.onRead();
    return listOrGet(client, { resource, namespace, ...narrowing(query) }, (object) =>
      value.push(summarize(resource, object, tests, rules)),
    ).then(
      () => ({ value }),
      (error: unknown) => failedRead(error, query),
    );
  }
}
