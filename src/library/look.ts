import PQueue from "p-queue";
import type { Finding } from "../core/binding/finding.ts";
import type { Engine } from "../engine/engine.ts";
import { type Context, dependentKey } from "../engine/evaluation/context.ts";
import type { Client } from "../kube/client.ts";
import { ListCache } from "../kube/list-cache.ts";
import type { Need } from "../needs/need.ts";
import { cached } from "../util/maps.ts";

/** The first needs make the cache list their types. Those behind them then find all that they read in one pass. */
const NEEDS_AT_ONCE = 64;

/** One live look at the cluster. Its reads begin now, and a thousand needs take a few lists between them. */
export class Look {
  private readonly lists: ListCache;
  private readonly queue = new PQueue({ concurrency: NEEDS_AT_ONCE });
  private readonly findings = new Map<string, Promise<Finding>>();

  constructor(
    client: Client,
    private readonly engine: Engine,
    private readonly deadline: number,
  ) {
    this.lists = new ListCache(client);
  }

  find(need: Need, context: Context): Promise<Finding> {
    const { engine, lists, deadline } = this;
    // The cache may come to list a whole namespace, which would fetch the data of Secrets that nobody asked about.
    const settle = () =>
      context.secretData ? engine.settle(need, context, deadline) : engine.settleFrom(lists, need, context, deadline);
    const key = `${context.namespace} ${dependentKey(need, context)} ${need.text}`;
    return cached(this.findings, key, () => this.queue.add(settle, { throwOnTimeout: true }));
  }
}
