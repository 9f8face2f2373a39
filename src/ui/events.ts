import { EVENTS } from "../api/resource.ts";
import { timeOf } from "../diagnosis/event-times.ts";
import { titleOf } from "../core/workloads/workload.ts";
import { numberAt, textAt } from "../readiness/fields.ts";
import { groupBy } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import { type Snapshot, unlessHidden } from "../inspect/cluster/snapshot.ts";
import type { Node } from "../diagnosis/graph.ts";
import type { ViewEvent } from "./view.ts";

const SHOWN = 12;

/** The newest Events of a node's object and, for a workload, of all that it owns. Undefined if they may not be read. */
export async function eventsOf(snapshot: Snapshot, node: Node): Promise<ViewEvent[] | undefined> {
  const { namespace, workload, need, resource } = node;
  if (namespace === undefined) return [];
  const events = await snapshot.lister.list({ resource: EVENTS, namespace }).catch(unlessHidden);
  const title =
    resource && need?.kind === "object" ? titleOf({ kind: resource.kind, name: need.name ?? "" }) : node.title;
  const objects = await snapshot.inNamespace(namespace);
  const pods = (workload && (await snapshot.podsByOwner(namespace)).get(workload.uid)) ?? [];
  const owned = [...objects.workloads.values()].filter((each) =>
    objects.lineage(each.workload).chain.some(({ uid }) => uid === workload?.uid),
  );
  const uids = new Set([workload, ...pods, ...owned].map((each) => each?.uid));
  const own = events
    ?.flatMap((event) => {
      const involved = (field: string): string => textAt(event, "involvedObject", field);
      const object = titleOf({ kind: involved("kind"), name: involved("name") });
      // A workload of the same name that was deleted leaves its Events behind.
      if (workload ? !uids.has(involved("uid")) : object !== title) return [];
      return {
        objects: [printable(object)],
        type: printable(textAt(event, "type")),
        reason: printable(textAt(event, "reason")),
        message: printable(textAt(event, "message"), 1000),
        at: timeOf(event),
        count: numberAt(event, "series", "count") ?? numberAt(event, "count") ?? 1,
      };
    })
    .sort((a, b) => b.at.localeCompare(a.at));
  return own && mergeAlike(own).slice(0, SHOWN);
}

/** Each replica of a workload gets the same Events, which would push all others off the list. */
function mergeAlike(events: readonly ViewEvent[]): ViewEvent[] {
  return [...groupBy(events, ({ reason, message }) => `${reason} ${message}`).values()].map((alike) => ({
    ...(alike[0] as ViewEvent),
    objects: [...new Set(alike.flatMap(({ objects }) => objects))],
    count: alike.reduce((sum, { count }) => sum + count, 0),
  }));
}
