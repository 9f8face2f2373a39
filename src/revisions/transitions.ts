import { isWaiting, type RefusedPod, type Revision } from "../core/status/revision.ts";
import { ordinalOf, podNameOf } from "../core/workloads/ordinals.ts";
import { withoutMarker } from "../core/workloads/rollout.ts";
import type { Workload } from "../core/workloads/workload.ts";
import { groupBy } from "../util/maps.ts";

/** Something that was seen of a revision. `needs` are those that bound its pod, with NeedSets opened up. */
export type Evidence =
  /** One of its pods is held. */
  | { type: "held" }
  /** One of its pods was refused. `waits` is false if every source that refused it counts the revision as started. */
  | { type: "refused"; pod: Workload; node?: string; waits: boolean }
  /** Its controller has made the pod that was refused, or no longer wants it. */
  | { type: "refusalOver" }
  /** Its controller made a pod that is not held. `unchecked` if the gate did not let it through, and would not now. */
  | { type: "created"; needs: string[]; unchecked: boolean }
  /** A held pod is let go, by the gate or by hand, or says that it replaces a pod which had started. */
  | { type: "released"; needs: string[]; waitedFor?: string[] }
  /** The release that had just started it failed, for every pod. */
  | { type: "releaseFailed" }
  /** Its controller reports a ready pod, although no replica saw one start. */
  | { type: "running"; needs: string[] }
  /** After its start: the Jobs' needs that are met now, and the members of the NeedSets that it names. */
  | { type: "needsSeen"; jobs: string[]; sets: Record<string, string[]> }
  | { type: "ready" }
  /** Its ReplicaSet or ControllerRevision has the template with this digest. */
  | { type: "templateSeen"; template: string }
  /** Its record in another NeedsStatus, or in one that was deleted. */
  | { type: "inherited"; from: Revision };

/** Every change to a revision's record. `now` is in ISO 8601. */
export function next(revision: Revision, evidence: Evidence, now: string): Revision {
  const { held, started, startedUnder, refused, ready } = revision;
  const waiting = started ? revision : { ...revision, held: held ?? now };
  const withEarlier = (needs: string[]): string[] => [...new Set([...(startedUnder ?? []), ...needs])];
  switch (evidence.type) {
    case "held":
      return waiting;
    case "refused":
      return {
        ...(evidence.waits ? waiting : revision),
        refused: refused ?? now,
        refusedPods: firstWanted(revision.refusedPods, likenessOf(evidence.pod, evidence.node)),
      };
    case "refusalOver":
      return { ...revision, refused: undefined, refusedPods: undefined };
    case "created":
      if (started || (held && evidence.unchecked)) return revision;
      return { ...revision, started: now, startedUnder: withEarlier(evidence.needs) };
    case "released":
      if (started) return revision;
      return { ...revision, started: now, startedUnder: withEarlier(evidence.needs), waitedFor: evidence.waitedFor };
    case "releaseFailed":
      return {
        ...revision,
        held: held ?? now,
        started: undefined,
        startedUnder: undefined,
        waitedFor: undefined,
        template: undefined,
      };
    case "running":
      return { ...revision, startedUnder: startedUnder ?? evidence.needs };
    case "needsSeen": {
      if (!startedUnder) return revision;
      const opened = startedUnder.flatMap((text) => evidence.sets[text] ?? text);
      return { ...revision, startedUnder: [...new Set([...opened, ...evidence.jobs])] };
    }
    case "ready":
      return started ? { ...revision, ready: ready ?? now } : revision;
    case "templateSeen":
      return startedUnder && !isWaiting(revision)
        ? { ...revision, template: withoutMarker(evidence.template) }
        : revision;
    case "inherited": {
      const { from } = evidence;
      if (started) return revision;
      if (from.started) return { ...from, refused, refusedPods: revision.refusedPods };
      return { ...revision, held: held ?? from.held, startedUnder: startedUnder ?? from.startedUnder };
    }
  }
}

/** Of a StatefulSet's refused pods, the one with the lowest ordinal is the last that a scale-down does away with. */
function firstWanted(known: RefusedPod | undefined, seen: RefusedPod | undefined): RefusedPod | undefined {
  return !known || ordinalOf(podNameOf(seen)) < ordinalOf(podNameOf(known)) ? seen : known;
}

function likenessOf(
  { owner, labels = {}, inner = {}, images = {}, marked }: Workload,
  node?: string,
): RefusedPod | undefined {
  if (owner?.kind === "DaemonSet" && node) return { node };
  return owner?.kind === "StatefulSet" ? { labels, inner, images, marked } : undefined;
}

/** More than a workload's history holds by default. A CronJob makes revisions without end. */
export const KEPT_REVISIONS = 32;

/** The revisions to forget. Started ones have a cap of their own, so that no number of held ones displaces one that runs. */
export function surplusRevisions(revisions: ReadonlyMap<string, Revision>): string[] {
  const timeOf = ([, { started, held, refused }]: [string, Revision]): string => started ?? held ?? refused ?? "";
  const newestFirst = [...revisions].sort((a, b) => timeOf(b).localeCompare(timeOf(a)) || a[0].localeCompare(b[0]));
  const classes = groupBy(newestFirst, ([, each]) =>
    each.started ? "started" : each.startedUnder ? "running" : "waiting",
  );
  return [...classes.values()].flatMap((some) => some.slice(KEPT_REVISIONS).map(([name]) => name));
}
