// What the Deployment controller does next, for the strategies that the model uses.
import type { Json } from "../../sandbox/api.ts";
import { originOf } from "./manifests.ts";
import { serves } from "./pods.ts";
import type { Snapshot } from "./snapshot.ts";

export interface Moves {
  /** The ReplicaSet of the present template, if there is one yet. */
  newest?: Json;
  /** Set if it would create or resize that ReplicaSet. */
  scaleTo?: number;
  /** Otherwise, the old ReplicaSets that it would scale down. */
  stops: { set: Json; by: number }[];
}

const sum = (sets: Json[], count: (set: Json) => number) => sets.reduce((total, set) => total + count(set), 0);
const size = (set: Json): number => set.spec.replicas;
const revisionOf = ({ spec }: Json) => originOf("Deployment", spec.template).revision;

/** Takes `room` pods from the oldest ReplicaSets, and at most `spare` from each. */
function take(sets: Json[], room: number, spare: (set: Json) => number): Moves["stops"] {
  return sets.flatMap((set) => {
    const by = Math.min(spare(set), room);
    room -= Math.max(by, 0);
    return by > 0 ? { set, by } : [];
  });
}

export function deploymentMoves(owner: Json, snapshot: Snapshot): Moves {
  const { replicas, strategy } = owner.spec;
  const born = ({ metadata }: Json) => Date.parse(metadata.creationTimestamp);
  const sets = snapshot.ownedBy(owner, "ReplicaSet").sort((a, b) => born(a) - born(b));
  const newest = sets.find((set) => revisionOf(set) === revisionOf(owner));
  const old = sets.filter((set) => set !== newest);
  const resize = (to: number): Moves => ({ newest, scaleTo: to === newest?.spec.replicas ? undefined : to, stops: [] });
  if (strategy.type === "Recreate")
    return sum(old, size) > 0 ? { newest, stops: take(old, Infinity, size) } : resize(replicas);

  const { maxSurge, maxUnavailable } = strategy.rollingUpdate;
  const grown = resize(
    Math.min(replicas, (newest ? size(newest) : 0) + Math.max((maxSurge ? 2 : 1) * replicas - sum(sets, size), 0)),
  );
  if (grown.scaleTo !== undefined) return grown;
  const ready = (set: Json) => snapshot.ownedBy(set, "Pod").filter(serves).length;
  const least = replicas - Math.min(maxUnavailable, replicas);
  const room = sum(old, size) + ready(newest) - least;
  // It drops old pods that are not ready first, and then as many others as it can spare.
  const unready = take(old, room, (set) => size(set) - ready(set));
  const left = (set: Json) => size(set) - (unready.find((each) => each.set === set)?.by ?? 0);
  return { newest, stops: [...unready, ...(room > 0 ? take(old, sum(sets, ready) - least, left) : [])] };
}
