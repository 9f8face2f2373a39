import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { OWN_API } from "./manifests.ts";
import type { Cluster } from "./needs.ts";

const TYPES = [
  ["apps/v1", "Deployment"],
  ["apps/v1", "ReplicaSet"],
  ["apps/v1", "StatefulSet"],
  ["apps/v1", "DaemonSet"],
  ["apps/v1", "ControllerRevision"],
  ["batch/v1", "CronJob"],
  ["batch/v1", "Job"],
  ["v1", "Pod"],
  [OWN_API, "NeedsStatus"],
] as const;

export function controllerOf(object: Json): Json {
  return object.metadata.ownerReferences?.find(({ controller }: Json) => controller);
}

export function isNeed({ kind, metadata: { name } }: Json): boolean {
  return kind === "Job" ? !/^(app|run-\d+)$/.test(name) : name.startsWith("agent-on-");
}

/** One namespace's objects, less the Jobs and pods that stand for needs. */
export class Snapshot {
  constructor(private readonly objects: Json[]) {}

  of(...kinds: string[]): Json[] {
    return this.objects.filter(({ kind }) => kinds.includes(kind));
  }

  ownerOf(object: Json): Json {
    const uid = controllerOf(object)?.uid;
    return uid && this.objects.find(({ metadata }) => metadata.uid === uid);
  }

  ownedBy(owner: Json, kind: string): Json[] {
    return this.of(kind).filter((object) => controllerOf(object)?.uid === owner.metadata.uid);
  }

  /** The object and its owners, innermost first. */
  chainOf(object: Json): Json[] {
    return object ? [object, ...this.chainOf(this.ownerOf(object))] : [];
  }
}

/** Lists each type once for all namespaces. */
export async function takeSnapshots(cluster: Cluster): Promise<(namespace: string) => Snapshot> {
  const failures = async () => {
    const { items } = await cluster.api.get("/api/v1/events?fieldSelector=reason=FailedCreate");
    return items.map((item: Json) => ({ ...item, kind: "Event" }));
  };
  const lists = await Promise.all([
    ...TYPES.map(([apiVersion, kind]) => cluster.list(ref(apiVersion, kind))),
    failures(),
  ]);
  const objects = lists.flat().filter((object) => !isNeed(object));
  return (namespace) => new Snapshot(objects.filter(({ metadata }) => metadata.namespace === namespace));
}
