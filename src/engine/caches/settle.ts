import { apiPath } from "../../api/resource.ts";
import { hasCode } from "../../kube/client.ts";
import type { Discovery } from "../../kube/discovery.ts";
import type { Address } from "../../needs/need.ts";
import { unknown } from "../../readiness/verdict.ts";
import { before } from "../../util/timing.ts";
import {
  type ApiVersion,
  COLD,
  type Outcome,
  problemOf,
  type Query,
  type Reader,
  type Reading,
  unreachable,
} from "../evaluation/reader.ts";
import type { Summary } from "../evaluation/summary.ts";
import { addressKey, UNANSWERED } from "../probes/address-probes.ts";
import { familyOf } from "./caches.ts";

export type Objects = Reading<readonly Summary[]>;

const LATE: Outcome = { state: "unknown", reason: "the API server did not answer in time", obstacle: "unreachable" };

/** Where `settle` gets what a look lacks. */
export interface Fetcher {
  discovery: Discovery;
  /** An answer that takes no request, if there is one. `fetched` says that this look has fetched the query already. */
  peek(query: Query, fetched: boolean): Objects | undefined;
  list(query: Query): Promise<Objects>;
  probe(api: ApiVersion): Promise<Outcome>;
  dial?: (address: Address, deadline: number) => Promise<Outcome>;
  /** Runs, or shares with other looks, a request that is not a list. */
  poll<T>(key: string, ask: (deadline: number) => Promise<T>): Promise<T>;
}

/** Runs `look` again and again, fetching what it lacked each time, until it lacks nothing or `deadline` has passed. */
export async function settle<T>(look: (reader: Reader) => T, deadline: number, fetcher: Fetcher): Promise<T> {
  const { discovery, dial } = fetcher;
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
  const polled = <A>(key: string, ask: (until: number) => Promise<A>): A | undefined =>
    once(key, () => fetcher.poll(key, ask));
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
      const key = queryKey(query);
      return fetcher.peek(query, answers.has(key)) ?? once(key, () => fetcher.list(query)) ?? { problem: lacking };
    },
    probe: (api) => polled(apiPath(api), () => fetcher.probe(api)) ?? lacking,
    hasPassed: (time) => time <= Date.now(),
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

export function queryKey(query: Query): string {
  return familyOf(query, true) + (query.namespace ?? "");
}

/** What a failed list means for the need that asked. */
export function failedRead(error: unknown, { resource, fieldSelector }: Query): Objects {
  if (!fieldSelector || !hasCode(error, 400)) return { problem: problemOf(error, resource) };
  return { problem: { ...unknown("the API server refuses the field selector", error.message), obstacle: "invalid" } };
}
