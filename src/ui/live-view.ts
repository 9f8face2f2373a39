import type { WatchCache } from "../kube/watch-cache.ts";
import { describeError } from "../util/errors.ts";
import { printable } from "../util/text.ts";
import { engineWithGatesAddresses } from "../inspect/cluster/allow-list.ts";
import { follow } from "../inspect/cluster/follow.ts";
import { Snapshot } from "../inspect/cluster/snapshot.ts";
import { readTimeline } from "../inspect/timeline/read.ts";
import { edgesOf, idOf, type Node, reach } from "../diagnosis/graph.ts";
import { advise } from "../inspect/why/advice.ts";
import { Permissions } from "../inspect/why/permissions.ts";
import { traceEverything } from "../inspect/why/trace.ts";
import { graphOf } from "./cluster-view.ts";
import { eventsOf } from "./events.ts";
import type { Update, View, ViewEvent } from "./view.ts";

/** Keeps the page's view of a cluster current. */
export class LiveView {
  private last?: { snapshot: Snapshot; roots: Node[] };
  private withTimeline = false;

  constructor(
    private readonly cache: WatchCache,
    private readonly about: Pick<View, "title" | "namespace" | "flags">,
  ) {}

  /** Runs until `signal` aborts. Rejects if the cluster cannot be read to begin with. */
  async run(publish: (update: Update) => void, signal = new AbortController().signal): Promise<void> {
    const { cache, about } = this;
    const engine = await engineWithGatesAddresses(cache.client, cache);
    // Discovery and the ReadinessRules arrive with the first lists, and not after them.
    void Promise.all([engine.types.discovery.refresh(), engine.ruleCache.load(true)]);
    const everywhere = about.namespace === undefined;
    const permissions = new Permissions(cache.client);
    let update: Update;
    await follow(cache, {
      signal,
      look: async (): Promise<View> => {
        const snapshot = new Snapshot(cache, everywhere);
        const roots = await traceEverything(engine, snapshot, about.namespace);
        await advise(roots, cache, permissions);
        this.last = { snapshot, roots };
        return {
          ...about,
          ...(await graphOf(roots, permissions)),
          timeline: this.withTimeline ? await readTimeline(engine, snapshot, roots) : "unread",
        };
      },
      onResult: (view) => publish((update = { view })),
      onLost(error) {
        const since = update.lost?.since ?? new Date().toISOString();
        publish((update = { view: update.view, lost: { reason: printable(describeError(error)), since } }));
      },
    }).finally(() => engine.stop());
  }

  /** Reading the times makes each update a quarter slower, so they are left out until a page shows the timeline. */
  addTimeline(): void {
    this.withTimeline = true;
    this.cache.onChange();
  }

  /** The Events of a node in the latest graph. Any other id has none, so a page cannot ask about other objects. */
  async events(id: string): Promise<ViewEvent[] | undefined> {
    const node = [...reach(this.last?.roots ?? [], edgesOf).keys()].find((each) => idOf(each) === id);
    return this.last && node ? eventsOf(this.last.snapshot, node) : [];
  }
}
