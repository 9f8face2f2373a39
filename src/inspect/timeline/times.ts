import { CONDITION } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { revisionIn } from "../../core/status/memory.ts";
import type { NeedsStatus } from "../../core/status/needs-status.ts";
import type { Node } from "../../diagnosis/graph.ts";
import { at, textAt } from "../../readiness/fields.ts";
import { readinessOf, wantedPods } from "./readiness.ts";
import { newestRevision, type Owned } from "./revision.ts";
import { conditionOf, createdAt, inOrder, parseTime, REACTION_MS, since } from "./stamps.ts";
import type { StartUp } from "./types.ts";

const EARLY_RELEASES = new Map([
  ["ReleasedByHand", "it was released by hand"],
  ["ReleasedOnTimeout", "it was released at its timeout"],
]);

/** The start-up of one workload's newest revision, as far as its own objects and record tell. */
export interface Times extends Pick<StartUp, "created" | "released" | "ready" | "end" | "waiting" | "notes"> {
  wasHeld: boolean;
  /** From the record: the needs that were the last to be met. */
  waitedFor?: readonly string[];
  /** Why `ready` is absent for good, and what its pods say. */
  unknown?: string;
  unconfirmed?: number;
}

type Standing = Pick<Node, "state" | "heldAs" | "heldSince">;

/** A Recreate Deployment has no revision to record while its rollout is kept. Only its condition shows the wait's end. */
function wasKeptBefore(top: KubeObject, sets: readonly KubeObject[], newest?: KubeObject): boolean {
  const freed = top.kind === "Deployment" ? since(top, CONDITION) : undefined;
  if (freed === undefined || !newest || freed > createdAt(newest) + REACTION_MS) return false;
  return sets.every((set) => set === newest || set.kind !== newest.kind || createdAt(set) < freed);
}

/** Undefined for a workload that wants no pod, such as a CronJob that has not run. */
export function timesOf(top: KubeObject, owned: Owned, node: Standing, status?: NeedsStatus): Times | undefined {
  const revision = newestRevision(top, owned);
  const stuck = node.state === "held" || node.state === "refused" ? node.state : undefined;
  const keptSince = node.heldAs?.includes("rollout") ? parseTime(node.heldSince) : undefined;
  // A kept rollout may have no revision yet, and the newest one is then that of the old pods.
  if (keptSince !== undefined) return { created: keptSince, waiting: "held", wasHeld: true, notes: [] };
  if (!revision || wantedPods(top) === 0) return undefined;

  const { object, key, pods } = revision;
  const record = revisionIn(status?.status, key);
  const [held, started] = [parseTime(record.held), parseTime(record.started)];
  const [firstPod] = inOrder(pods.map(createdAt));
  const [created = createdAt(top)] = inOrder([object ? createdAt(object) : firstPod, held]);
  const hasRun = started !== undefined || pods.some((pod) => at(pod.status, "phase") === "Running");
  if (stuck && !hasRun && !record.startedUnder) return { created, waiting: stuck, wasHeld: true, notes: [] };
  if (object && at(object.spec, "suspend") === true && !hasRun) return undefined;

  // A bare pod has no revision, and a record that was deleted is gone. A held pod's condition then tells its release.
  const firstPods = pods.filter((pod) => createdAt(pod) <= created + REACTION_MS);
  const [lifted] = inOrder(firstPods.map((pod) => since(pod, CONDITION)));
  const release = held === undefined ? lifted : (started ?? lifted);
  // A hold that no need explains, and that ends within the next second, is only the gate catching up.
  const wasHeld =
    release === undefined ? held !== undefined : record.waitedFor !== undefined || release > (held ?? created) + 1000;
  const notes = firstPods.flatMap((pod) => EARLY_RELEASES.get(textAt(conditionOf(pod, CONDITION), "reason")) ?? []);
  if (!wasHeld && wasKeptBefore(top, owned(top), object))
    notes.push("its rollout was kept before its ReplicaSet was made; for how long is unknown");
  const known = { created, wasHeld, waitedFor: record.waitedFor, notes: [...new Set(notes)] };
  if (wasHeld && release === undefined) return { ...known, end: created, unknown: "no release is recorded" };

  const released = wasHeld ? Math.max(created, release ?? created) : created;
  const failed = object && since(object, "Failed");
  if (failed !== undefined) return { ...known, released, end: failed, notes: [...known.notes, "it failed"] };
  // If the needs were declared later, the record starts with some later pod, and its time of readiness is that pod's.
  const isWhole = held !== undefined || (status !== undefined && createdAt(status) <= created + REACTION_MS);
  const start = { created, released, ready: isWhole ? parseTime(record.ready) : undefined };
  const { at: first, ...doubt } = readinessOf(top, revision, start);
  const ready = first && Math.max(first, released);
  if (ready && revision.rolledBackTo)
    known.notes.push("a rollback has brought this revision back; this was its first start");
  if (ready && started && !wasHeld && started > created + REACTION_MS && started <= ready)
    known.notes.push("its first pod came late, and the gate has no record of a hold");
  return { ...known, ...doubt, released, ready, end: doubt.unknown ? released : ready };
}
