import { CONTROLLER_REVISIONS, ENDPOINT_SLICES, pathOf, PODS, SERVICES, STATUSES } from "../../api/resource.ts";
import { Engine } from "../../engine/engine.ts";
import type { Client } from "../../kube/client.ts";
import { describeError } from "../../util/errors.ts";
import { printable } from "../../util/text.ts";
import { gatesAddresses } from "../allow-list.ts";
import { follow } from "../follow.ts";
import { Snapshot } from "../snapshot.ts";
import { readTimeline } from "../timeline/read.ts";
import { edgesOf, idOf, type Node, reach } from "../why/graph.ts";
import { Tracer } from "../why/tracer.ts";
import { graphOf } from "./cluster-view.ts";
import { eventsOf } from "./events.ts";
import type { Update, View, ViewEvent } from "./view.ts";

const NEEDED_LATER = [STATUSES, SERVICES, ENDPOINT_SLICES, CONTROLLER_REVISIONS];

/** Keeps the page's view of a cluster current. */
export class LiveView {
  private last?: { snapshot: Snapshot; roots: Node[] };

  constructor(
    private readonly client: Client,
    private readonly about: Pick<View, "title" | "namespace" | "flags">,
  ) {}

  /** Throws unless the caller can list pods, without which the page would say that nothing is held. */
  async checkAccess(): Promise<void> {
    await this.client.get(pathOf(PODS, this.about.namespace), { query: { limit: "1" } });
  }

  /** Runs until `signal` aborts. Rejects if the cluster cannot be read to begin with. */
  async run(publish: (update: Update) => void, signal = new AbortController().signal): Promise<void> {
    const { client, about } = this;
    const engine = new Engine(client, { addresses: await gatesAddresses(client) });
    const everywhere = about.namespace === undefined;
    let update: Update;
    await follow(client, {
      everywhere,
      signal,
      look: async (): Promise<View> => {
        // The trace would come to these one after another. If one fails, its reader says so.
        if (!this.last) {
          for (const resource of NEEDED_LATER)
            void client.cache?.list({ resource, namespace: about.namespace }).catch(() => {});
          void engine.look((reader) => reader.types(() => true), Date.now() + 10_000);
        }
        const snapshot = new Snapshot(client, everywhere);
        const roots = await new Tracer(engine, snapshot, { whole: true }).ofEverything(about.namespace);
        this.last = { snapshot, roots };
        return { ...about, ...graphOf(roots), timeline: await readTimeline(client, roots) };
      },
      onResult: (view) => publish((update = { view })),
      onLost(error) {
        const since = update.lost?.since ?? new Date().toISOString();
        publish((update = { view: update.view, lost: { reason: printable(describeError(error)), since } }));
      },
    }).finally(() => engine.stop());
  }

  /** Only what is in the graph can be asked about. */
  async events(id: string): Promise<ViewEvent[] | undefined> {
    const node = [...reach(this.last?.roots ?? [], edgesOf).keys()].find((each) => idOf(each) === id);
    return this.last && node ? eventsOf(this.client, this.last.snapshot, node) : [];
  }
}
