import type { KubeObject } from "../../api/object.ts";
import { conditionOf, describe, staleness } from "../conditions.ts";
import { at, numberAt, textAt } from "../fields.ts";
import { ready, waiting, type Verdict } from "../verdict.ts";

interface Replicas {
  wanted: number;
  existing: number;
  updated: number;
  available: number;
}

function replicasOf({ kind, spec, status }: KubeObject): Replicas {
  const count = (key: string) => numberAt(status, key) ?? 0;
  if (kind === "DaemonSet") {
    return {
      wanted: count("desiredNumberScheduled"),
      existing: count("currentNumberScheduled"),
      updated: count("updatedNumberScheduled"),
      available: count("numberAvailable"),
    };
  }
  return {
    wanted: numberAt(spec, "replicas") ?? 1,
    existing: count("replicas"),
    // A ReplicaSet has one template, so every pod is up to date.
    updated: count(kind === "Deployment" || kind === "StatefulSet" ? "updatedReplicas" : "replicas"),
    available: count("availableReplicas"),
  };
}

/** Why a workload fails both the default test and `rollout`, whatever its pods are doing. */
function idle(object: KubeObject, { wanted }: Replicas): Verdict | undefined {
  const unseen = at(object.status, "observedGeneration") === undefined;
  if (unseen && at(object, "metadata", "generation") !== undefined) return waiting("not yet seen by its controller");
  const stale = staleness(object);
  if (stale || wanted > 0) return stale;
  return object.kind === "DaemonSet" ? { ...waiting("runs on no node"), onNoNode: true } : waiting("scaled to zero");
}

/** A passed progress deadline is not `failed`: the controller keeps trying, and held pods cause it too. */
function withTrouble(object: KubeObject, counts: string): string {
  const creation = conditionOf(object, "ReplicaFailure");
  if (creation?.status === "True") return `${counts}; ${describe(creation)}`;
  const progress = conditionOf(object, "Progressing");
  return progress?.status === "False" ? `${counts}; ${describe(progress)}` : counts;
}

/** Usable now, even in the middle of a rollout. */
export function workload(object: KubeObject): Verdict {
  const replicas = replicasOf(object);
  const blocked = idle(object, replicas);
  if (blocked) return blocked;
  const counts = `${replicas.available} of ${replicas.wanted} available`;
  if (replicas.available < 1) return waiting("no replica available", withTrouble(object, counts));
  if (conditionOf(object, "Available")?.status === "False") {
    return waiting("too few replicas available", withTrouble(object, counts));
  }
  return ready("available", counts);
}

/** `--for rollout`: every replica is updated and available, and no old one is left. */
export function rollout(object: KubeObject): Verdict {
  const replicas = replicasOf(object);
  const blocked = idle(object, replicas);
  if (blocked) return blocked;
  const { wanted, existing, updated, available } = replicas;
  // A StatefulSet leaves the pods below its partition alone on purpose.
  const partition = numberAt(object.spec, "updateStrategy", "rollingUpdate", "partition") ?? 0;
  const counts = `${updated} of ${wanted} updated, ${available} available`;
  if (updated < wanted - partition || available < wanted) {
    const manual = textAt(object.spec, "updateStrategy", "type") === "OnDelete" && updated < wanted;
    return waiting("rollout not finished", manual ? `${counts}; OnDelete waits for you` : withTrouble(object, counts));
  }
  if (existing > wanted) return waiting("rollout not finished", `${counts}, ${existing - wanted} still to stop`);
  return ready("rolled out", counts);
}
