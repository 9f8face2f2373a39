// A small imitation of the workload controllers, which supplies the pure function with pods and owners.
// What Kubernetes really does is tested on the control plane, by cluster/driver.ts.
import { isHeld } from "../../cluster/support/cluster.ts";
import type { Json } from "../../sandbox/api.ts";
import { originOf, ownerReferenceTo } from "../cluster/manifests.ts";
import { attemptOf } from "../cluster/seen.ts";
import { controllerOf, Snapshot } from "../cluster/snapshot.ts";
import type { Attempt } from "../world.ts";

const HASH = "controller-revision-hash";
const GENERATION = "deprecated.daemonset.template.generation";

const hashOf = (template: Json) => originOf("Deployment", template).revision.replace(/\W+/g, "-");

export class Kubernetes {
  readonly objects: Json[] = [];
  readonly snapshot = new Snapshot(this.objects);
  /** In epoch ms. */
  now = 0;
  /** When each template of a StatefulSet or DaemonSet was first applied, as its ControllerRevision would say. */
  readonly births = new Map<string, number>();
  private attempts: Attempt[] = [];
  /** Each StatefulSet's last template that was rolled out in full. */
  private readonly rolledOut = new Map<string, Json>();
  private serial = 0;
  private changes = 0;

  /** `admit` may change a controller's pod, and gives false to refuse it. `created` hears of each that is stored. */
  constructor(
    private readonly admit: (pod: Json) => boolean,
    private readonly created: (pod: Json) => void,
  ) {}

  find(kind: string, name: string): Json {
    return this.objects.find((object) => object.kind === kind && object.metadata.name === name);
  }

  add(object: Json): void {
    const stamps = { uid: `uid-${++this.serial}`, creationTimestamp: new Date(this.now).toISOString(), generation: 1 };
    this.objects.push({ ...object, metadata: { ...object.metadata, ...stamps } });
    this.changes++;
  }

  remove(object: Json, { orphan = false } = {}): void {
    for (const dependent of this.objects.filter((each) => controllerOf(each)?.uid === object.metadata.uid)) {
      if (orphan) delete dependent.metadata.ownerReferences;
      else this.remove(dependent);
    }
    for (const key of this.births.keys()) if (!orphan && key.startsWith(`${object.kind} `)) this.births.delete(key);
    this.objects.splice(this.objects.indexOf(object), 1);
    this.changes++;
  }

  /** Runs the controllers, and `gate` between them, until none changes anything. Gives the pods that cannot be made. */
  settle(gate: () => boolean): Attempt[] {
    for (let before = -1; before !== this.changes;) {
      before = this.changes;
      this.attempts = [];
      for (const owner of this.snapshot.of("Deployment")) this.syncDeployment(owner);
      for (const owner of this.snapshot.of("ReplicaSet", "Job")) this.syncCount(owner);
      for (const owner of this.snapshot.of("StatefulSet", "DaemonSet")) this.syncSlots(owner);
      if (gate()) this.changes++;
    }
    return this.attempts;
  }

  /** Adopts what matches, lets go of what no longer does, and gives the rest. */
  private claim(owner: Json, kind: string, selector: Record<string, string>): Json[] {
    for (const object of this.snapshot.of(kind)) {
      const matches = Object.entries(selector).every(([key, value]) => object.metadata.labels?.[key] === value);
      const uid = controllerOf(object)?.uid;
      if (matches && !uid) object.metadata.ownerReferences = [ownerReferenceTo(owner)];
      if (!matches && uid === owner.metadata.uid) delete object.metadata.ownerReferences;
    }
    return this.snapshot.ownedBy(owner, kind);
  }

  private createPod(owner: Json, template: Json, name: string, labels: object): void {
    const { namespace } = owner.metadata;
    const metadata = {
      namespace,
      name,
      labels: { ...template.metadata.labels, ...labels },
      annotations: { ...template.metadata.annotations },
    };
    const pod = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { ...metadata, ownerReferences: [ownerReferenceTo(owner)] },
      spec: { ...template.spec },
    };
    const admitted = this.admit(pod);
    if (!admitted || this.find("Pod", name))
      return void this.attempts.push(attemptOf(template, this.snapshot.chainOf(owner), !admitted));
    this.add(pod);
    this.created(pod);
  }

  private syncDeployment(owner: Json): void {
    const { metadata, spec } = owner;
    const name = `app-${hashOf(spec.template)}`;
    if (!this.find("ReplicaSet", name))
      this.add({ ...owner, kind: "ReplicaSet", metadata: { ...metadata, name }, spec: { ...spec } });
    const newest = this.find("ReplicaSet", name);
    const others = this.claim(owner, "ReplicaSet", spec.selector.matchLabels).filter((each) => each !== newest);
    newest.metadata.annotations = { ...newest.metadata.annotations, ...metadata.annotations };
    newest.spec.replicas = spec.replicas;
    const running = (set: Json) => this.snapshot.ownedBy(set, "Pod").filter((pod) => !isHeld(pod)).length;
    let room = Math.max(spec.replicas - running(newest), 0);
    for (const set of others.sort((a, b) => running(b) - running(a)))
      room -= set.spec.replicas = Math.min(set.spec.replicas, room);
  }

  private syncCount(owner: Json): void {
    const { kind, metadata, spec } = owner;
    if (spec.suspend) return;
    const labels =
      kind === "Job" ? { "batch.kubernetes.io/controller-uid": metadata.uid } : { "pod-template-hash": metadata.name };
    const pods = this.claim(owner, "Pod", { ...spec.selector?.matchLabels, ...labels });
    const wanted = spec.replicas ?? spec.parallelism ?? 1;
    for (const pod of pods.sort((a, b) => Number(isHeld(a)) - Number(isHeld(b))).slice(wanted)) this.remove(pod);
    if (pods.length < wanted) this.createPod(owner, spec.template, `${metadata.name}-${this.serial}`, labels);
    const ready = this.snapshot.ownedBy(owner, "Pod").filter((pod) => !isHeld(pod)).length;
    if (owner.status?.readyReplicas !== ready) this.changes++;
    owner.status = { readyReplicas: ready };
  }

  /** A DaemonSet's nodes stand in for a StatefulSet's ordinals. */
  private syncSlots(owner: Json): void {
    const { kind, metadata, spec } = owner;
    const { replicas = 2, template, updateStrategy } = spec;
    const partition = updateStrategy?.rollingUpdate.partition ?? 0;
    const hash = hashOf(template);
    if (!this.births.has(`${kind} ${hash}`)) this.births.set(`${kind} ${hash}`, this.now);
    if (!this.rolledOut.has(metadata.uid)) this.rolledOut.set(metadata.uid, template);
    const pods = this.claim(owner, "Pod", spec.selector.matchLabels);
    const isOld = (pod: Json) => pod.metadata.labels[HASH] !== hash;
    const counts = { replicas: pods.length, updatedReplicas: pods.filter((pod) => !isOld(pod)).length };
    const status = { ...counts, readyReplicas: pods.filter((pod) => !isHeld(pod)).length };
    owner.status = { ...status, observedGeneration: metadata.generation, updateRevision: hash };
    if (kind === "DaemonSet") metadata.annotations = { ...metadata.annotations, [GENERATION]: hash };

    const slots = Array.from({ length: replicas }, (_, n) => pods.find((pod) => pod.metadata.labels.slot === `${n}`));
    const missing = slots.indexOf(undefined);
    if (missing >= 0) {
      const from = missing < partition ? this.rolledOut.get(metadata.uid) : template;
      const labels = { slot: `${missing}`, [HASH]: hashOf(from), "pod-template-generation": hashOf(from) };
      return this.createPod(owner, from, kind === "DaemonSet" ? `agent-${this.serial}` : `app-${missing}`, labels);
    }
    for (const pod of pods) if (!slots.includes(pod)) this.remove(pod);
    const next = slots.slice(partition).findLast((pod) => isOld(pod) || isHeld(pod));
    if (next && isOld(next)) this.remove(next);
    else if (slots.every((pod) => !isOld(pod) && !isHeld(pod))) this.rolledOut.set(metadata.uid, template);
  }
}
