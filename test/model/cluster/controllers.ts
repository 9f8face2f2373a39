// Tells when Kubernetes' own controllers have finished with a step, and which pods they still want.
import { isHeld, isReady } from "../../cluster/support/cluster.ts";
import type { Json } from "../../sandbox/api.ts";
import { containerState } from "../../sandbox/kubelet/waiting-container.ts";
import { NODES } from "../../sandbox/names.ts";
import { deploymentMoves } from "./deployment.ts";
import { neverRan, waits } from "./pods.ts";
import { controllerOf, type Snapshot } from "./snapshot.ts";

/** The cluster is still changing by itself. */
export class Unsettled extends Error {}

/** The next pod that a controller would create. */
export interface Wanted {
  owner: Json;
  template: Json;
  name?: string;
  labels?: Record<string, string>;
}

/** An old pod, or an old ReplicaSet, that a controller would stop for an update. */
export interface Stopping {
  owner: Json;
  old: Json;
}

const HASH = "controller-revision-hash";

function unless(done: boolean, object: Json, what: string): void {
  if (!done) throw new Unsettled(`${object.kind.toLowerCase()}/${object.metadata.name} ${what}`);
}

function selects({ spec }: Json, { metadata }: Json): boolean {
  return Object.entries(spec.selector.matchLabels).every(([key, value]) => metadata.labels?.[key] === value);
}

/** The controller is about to stop `old`, unless the gate has said that the rollout waits. */
function stopping(owner: Json, old: Json): Stopping {
  const saysSo = ({ type, status }: Json) => type === "kubeneeds.io/NeedsMet" && status === "False";
  unless(owner.status.conditions?.some(saysSo), owner, `has ${old.metadata.name} to replace`);
  return { owner, old };
}

function deployment(owner: Json, snapshot: Snapshot): Stopping[] {
  unless(snapshot.of("ReplicaSet").every(controllerOf), owner, "has a ReplicaSet to adopt");
  const { newest, scaleTo, stops } = deploymentMoves(owner, snapshot);
  unless(scaleTo === undefined, owner, "has not scaled its new ReplicaSet");
  const replaced = newest && snapshot.ownedBy(newest, "Pod").filter(isReady).length >= owner.spec.replicas;
  unless(stops.length === 0 || !replaced, owner, "has old pods to remove");
  return stops.map(({ set }) => stopping(owner, set));
}

function counted(owner: Json, snapshot: Snapshot): Wanted | undefined {
  if (owner.spec.suspend) return undefined;
  const spare = snapshot.ownedBy(owner, "Pod").length - (owner.spec.replicas ?? owner.spec.parallelism);
  unless(spare <= 0, owner, "has pods to remove");
  return spare < 0 ? { owner, template: owner.spec.template } : undefined;
}

function statefulSet(owner: Json, snapshot: Snapshot): Wanted | Stopping | undefined {
  const { spec, status } = owner;
  const pods = snapshot.ownedBy(owner, "Pod");
  const { partition } = spec.updateStrategy.rollingUpdate;
  const byOrdinal = Array.from({ length: spec.replicas }, (_, n) =>
    pods.find(({ metadata }) => metadata.name === `app-${n}`),
  );
  // It does nothing else until it has created them all.
  const missing = byOrdinal.indexOf(undefined);
  if (missing >= 0) {
    const hash = missing < partition ? status.currentRevision : status.updateRevision;
    const revision = snapshot.ownedBy(owner, "ControllerRevision").find(({ metadata }) => metadata.name === hash);
    unless(revision, owner, "has a revision to adopt");
    return { owner, template: revision.data.spec.template, name: `app-${missing}`, labels: { [HASH]: hash } };
  }
  unless(pods.length === spec.replicas, owner, "has pods to remove");
  const isOld = (pod: Json) => pod.metadata.labels[HASH] !== status.updateRevision;
  const next = byOrdinal.slice(partition).findLast((pod) => isOld(pod) || !isReady(pod));
  unless(!next || !isOld(next) || !neverRan(next), owner, "has a held pod to replace");
  if (next && isOld(next)) return stopping(owner, next);
  // Otherwise the next pod below the partition could be of either revision.
  const complete = pods.every((pod) => isReady(pod) && !isOld(pod));
  unless(!complete || status.currentRevision === status.updateRevision, owner, "has not completed its rollout");
}

function daemonSet(owner: Json, snapshot: Snapshot): Wanted | Stopping | undefined {
  const pods = snapshot.ownedBy(owner, "Pod");
  const [newest] = snapshot.ownedBy(owner, "ControllerRevision").sort((a, b) => b.revision - a.revision);
  unless(newest, owner, "has no revision");
  const hash = newest.metadata.labels[HASH];
  if (pods.length < NODES.length) return { owner, template: owner.spec.template, labels: { [HASH]: hash } };
  unless(pods.length === NODES.length, owner, "has pods to remove");
  // Either label will do, so an adopted pod of another template passes if the generations happen to agree.
  const generation = owner.metadata.annotations["deprecated.daemonset.template.generation"];
  const old = pods.filter(
    ({ metadata: { labels } }) => labels[HASH] !== hash && labels["pod-template-generation"] !== generation,
  );
  unless(!old.some(neverRan), owner, "has a held pod to replace");
  const next = old.find((pod) => !isReady(pod)) ?? (pods.every(isReady) ? old[0] : undefined);
  return next && stopping(owner, next);
}

const CONTROLLERS: Record<string, (owner: Json, snapshot: Snapshot) => Wanted | Stopping | Stopping[] | undefined> = {
  Deployment: deployment,
  ReplicaSet: counted,
  Job: counted,
  StatefulSet: statefulSet,
  DaemonSet: daemonSet,
};

/** Throws `Unsettled` while a controller, the garbage collector or the stand-in has work that the gate cannot stop. */
export function workLeft(snapshot: Snapshot): (Wanted | Stopping)[] {
  const makers = snapshot.of("ReplicaSet", "Job", "StatefulSet", "DaemonSet");
  for (const object of [...makers, ...snapshot.of("Pod", "ControllerRevision")]) {
    unless(!object.metadata.deletionTimestamp, object, "is being deleted");
    unless(!controllerOf(object) || snapshot.ownerOf(object), object, "has not been collected");
  }
  for (const pod of snapshot.of("Pod")) {
    const hasBegun = waits(pod) ? isHeld(pod) || containerState(pod) !== undefined : pod.status.phase === "Running";
    unless(hasBegun, pod, "is not running yet");
    unless(snapshot.ownerOf(pod) === makers.find((maker) => selects(maker, pod)), pod, "is changing its owner");
  }
  return Object.entries(CONTROLLERS).flatMap(([kind, controller]) =>
    snapshot.of(kind).flatMap((owner) => {
      const { metadata, status } = owner;
      unless(kind === "Job" || status.observedGeneration === metadata.generation, owner, "has not been observed");
      return controller(owner, snapshot) ?? [];
    }),
  );
}
