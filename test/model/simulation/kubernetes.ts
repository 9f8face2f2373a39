// A small imitation of the workload controllers, the scheduler and the kubelet.
// What Kubernetes really does is tested on the control plane, by cluster/driver.ts.
import { isHeld, isReady } from "../../cluster/support/cluster.ts";
import type { Json } from "../../sandbox/api.ts";
import { containerState, hasContainer } from "../../sandbox/kubelet/waiting-container.ts";
import { NODES } from "../../sandbox/names.ts";
import { deploymentMoves } from "../cluster/deployment.ts";
import { originOf, ownerReferenceTo } from "../cluster/manifests.ts";
import { onNode, serves, waits } from "../cluster/pods.ts";
import { attemptOf, keptOf } from "../cluster/seen.ts";
import { controllerOf } from "../cluster/snapshot.ts";
import type { Seen } from "../world.ts";
import { refusesStop } from "./last-verdict.ts";
import { type Store, wholeSeconds } from "./store.ts";

const HASH = "controller-revision-hash";
const DESIRED = "deployment.kubernetes.io/desired-replicas";
const NUMBER = "deployment.kubernetes.io/revision";
export const GENERATION = "deprecated.daemonset.template.generation";

const hashOf = (kind: string, template: Json) =>
  `${kind} ${originOf("Deployment", template).revision}`.toLowerCase().replace(/\W+/g, "-");

export function run(pod: Json): void {
  pod.spec.nodeName ??= NODES[Number(pod.metadata.labels.slot ?? 0) % NODES.length];
  const others = pod.status?.conditions?.filter(({ type }: Json) => type !== "Ready") ?? [];
  const conditions = [...others, { type: "Ready", status: serves(pod) ? "True" : "False" }];
  const running = containerState(pod)?.running ?? { startedAt: wholeSeconds() };
  const state = waits(pod) ? { running } : { terminated: { exitCode: 0 } };
  pod.status = {
    phase: waits(pod) ? "Pending" : "Running",
    conditions,
    ...(hasContainer(pod) && { initContainerStatuses: [{ name: "kubeneeds", state }] }),
  };
}

export class Kubernetes {
  /** What the controllers could not do in the last round. */
  stuck: Pick<Seen, "attempts" | "kept"> = { attempts: [], kept: [] };
  /** Each StatefulSet's last template that was rolled out in full. */
  private readonly rolledOut = new Map<string, Json>();

  /** `admit` gives a controller's pod as it is to be stored, or nothing if it is refused. */
  constructor(
    private readonly store: Store,
    private readonly admit: (pod: Json, top: Json) => Promise<Json>,
  ) {}

  /** Lets each controller take one step. */
  async round(): Promise<void> {
    const { store } = this;
    this.stuck = { attempts: [], kept: [] };
    for (const pod of store.snapshot.of("Pod").filter((each) => !isHeld(each))) this.change(pod, run);
    for (const owner of store.snapshot.of("ReplicaSet", "Job")) await this.syncCount(owner);
    for (const owner of store.snapshot.of("Deployment")) this.syncDeployment(owner);
    for (const owner of store.snapshot.of("StatefulSet", "DaemonSet")) await this.syncSlots(owner);
  }

  private change(object: Json, edit: (object: Json) => unknown): void {
    edit(object);
    this.store.commit(object);
  }

  private report(owner: Json, status: object): void {
    this.change(
      owner,
      () => (owner.status = { ...owner.status, ...status, observedGeneration: owner.metadata.generation }),
    );
  }

  /** Adopts what matches, lets go of what no longer does, and gives the rest. */
  private claim(owner: Json, kind: string, selector: Record<string, string>): Json[] {
    const { snapshot } = this.store;
    for (const object of snapshot.of(kind)) {
      const matches = Object.entries(selector).every(([key, value]) => object.metadata.labels?.[key] === value);
      const uid = controllerOf(object)?.uid;
      if (matches && !uid)
        this.change(object, ({ metadata }) => (metadata.ownerReferences = [ownerReferenceTo(owner)]));
      if (!matches && uid === owner.metadata.uid)
        this.change(object, ({ metadata }) => delete metadata.ownerReferences);
    }
    return snapshot.ownedBy(owner, kind);
  }

  private child(owner: Json, kind: string, name: string, template: Json, labels: object): Json {
    const { namespace } = owner.metadata;
    const metadata = {
      namespace,
      name,
      labels: { ...template.metadata.labels, ...labels },
      ownerReferences: [ownerReferenceTo(owner)],
    };
    return { apiVersion: kind === "Pod" ? "v1" : "apps/v1", kind, metadata };
  }

  private async createPod(
    owner: Json,
    template: Json,
    name: string,
    labels: object,
    spec = template.spec,
  ): Promise<void> {
    const pod = { ...this.child(owner, "Pod", name, template, labels), spec, status: { phase: "Pending" } };
    pod.metadata.annotations = template.metadata.annotations;
    const owners = this.store.snapshot.chainOf(owner);
    const admitted = await this.admit(pod, owners.at(-1));
    if (admitted && !this.store.find("Pod", name)) this.store.add(admitted);
    else this.stuck.attempts.push(attemptOf(template, owners, !admitted));
  }

  private mayStop(owner: Json, old: Json): boolean {
    if (!refusesStop(this.store, owner, old)) return true;
    this.stuck.kept.push(keptOf(owner, old));
    return false;
  }

  private syncDeployment(owner: Json): void {
    const { metadata, spec } = owner;
    const sets = this.claim(owner, "ReplicaSet", spec.selector.matchLabels);
    const { newest, scaleTo, stops } = deploymentMoves(owner, this.store.snapshot);
    const resize = (set: Json, replicas: number) =>
      this.change(set, () => {
        set.spec.replicas = replicas;
        set.metadata.annotations = { ...set.metadata.annotations, [DESIRED]: `${spec.replicas}` };
      });
    const sum = (some: Json[], count: (set: Json) => number) =>
      some.reduce((total, set) => total + (count(set) || 0), 0);
    const active = sets.filter((set) => set.spec.replicas > 0).sort((a, b) => a.spec.replicas - b.spec.replicas);
    // A rollback gives its ReplicaSet the next revision number, even if that ReplicaSet cannot be scaled up yet.
    const numbers = sets.filter((set) => set !== newest).map((set) => Number(set.metadata.annotations[NUMBER] ?? 0));
    const number = { [NUMBER]: `${Math.max(0, ...numbers) + 1}` };
    if (newest) this.change(newest, (set) => Object.assign(set.metadata.annotations, metadata.annotations, number));

    if (active.some((set) => set.metadata.annotations[DESIRED] !== `${spec.replicas}`)) {
      // A scale is shared among the ReplicaSets in proportion to their sizes.
      let left = spec.replicas * (active.length > 1 && spec.strategy.rollingUpdate?.maxSurge ? 2 : 1);
      for (const [index, set] of active.entries()) {
        resize(set, Math.floor((left * set.spec.replicas) / sum(active.slice(index), (each) => each.spec.replicas)));
        left -= set.spec.replicas;
      }
    } else if (scaleTo !== undefined && newest) resize(newest, scaleTo);
    else if (scaleTo !== undefined) {
      const hash = hashOf("", spec.template);
      const set = this.child(owner, "ReplicaSet", `app${hash}`, spec.template, { "pod-template-hash": hash });
      set.metadata.annotations = { ...metadata.annotations, [DESIRED]: `${spec.replicas}` };
      this.store.add({
        ...set,
        spec: { selector: spec.selector, template: spec.template, replicas: scaleTo },
        status: {},
      });
    } else for (const { set, by } of stops) if (this.mayStop(owner, set)) resize(set, set.spec.replicas - by);

    const [replicas, readyReplicas] = ["replicas", "readyReplicas"].map((key) => sum(sets, (set) => set.status[key]));
    this.report(owner, { replicas, readyReplicas, updatedReplicas: newest?.status.replicas ?? 0 });
  }

  private async syncCount(owner: Json): Promise<void> {
    const { kind, metadata, spec } = owner;
    if (spec.suspend) return;
    const labels =
      kind === "Job"
        ? { "batch.kubernetes.io/controller-uid": metadata.uid }
        : { "pod-template-hash": metadata.labels["pod-template-hash"] };
    const pods = this.claim(owner, "Pod", { ...spec.selector?.matchLabels, ...labels });
    const wanted = spec.replicas ?? spec.parallelism ?? 1;
    this.report(
      owner,
      kind === "Job" ? { active: pods.length } : { replicas: pods.length, readyReplicas: pods.filter(isReady).length },
    );
    for (const pod of pods.sort((a, b) => Number(serves(b)) - Number(serves(a))).slice(wanted)) this.store.remove(pod);
    if (pods.length < wanted)
      await this.createPod(owner, spec.template, `${metadata.name}-${this.store.version}`, labels);
  }

  /** A DaemonSet's nodes stand in for a StatefulSet's ordinals. */
  private async syncSlots(owner: Json): Promise<void> {
    const { kind, metadata, spec } = owner;
    const { replicas = NODES.length, template, updateStrategy } = spec;
    const isDaemonSet = kind === "DaemonSet";
    const partition = updateStrategy?.rollingUpdate.partition ?? 0;
    const hash = hashOf(kind, template);
    const name = isDaemonSet ? `app-${hash}` : hash;
    if (!this.claim(owner, "ControllerRevision", spec.selector.matchLabels).some((each) => each.metadata.name === name))
      this.store.add({
        ...this.child(owner, "ControllerRevision", name, template, { [HASH]: hash }),
        data: { spec: { template } },
      });
    if (!this.rolledOut.has(metadata.uid)) this.rolledOut.set(metadata.uid, template);
    const pods = this.claim(owner, "Pod", spec.selector.matchLabels);
    const isOld = (pod: Json) => pod.metadata.labels[HASH] !== hash;
    const currentRevision = hashOf(kind, this.rolledOut.get(metadata.uid));
    const [all, updated, ready] = [pods, pods.filter((pod) => !isOld(pod)), pods.filter(isReady)].map(
      ({ length }) => length,
    );
    this.report(
      owner,
      isDaemonSet
        ? {
            desiredNumberScheduled: replicas,
            currentNumberScheduled: all,
            updatedNumberScheduled: updated,
            numberReady: ready,
          }
        : {
            replicas: all,
            currentReplicas: pods.filter((pod) => pod.metadata.labels[HASH] === currentRevision).length,
            updatedReplicas: updated,
            readyReplicas: ready,
            updateRevision: hash,
            currentRevision,
          },
    );

    const slots = Array.from({ length: replicas }, (_, n) => pods.find((pod) => pod.metadata.labels.slot === `${n}`));
    const missing = slots.indexOf(undefined);
    if (missing >= 0 && isDaemonSet) {
      const labels = { slot: `${missing}`, [HASH]: hash, "pod-template-generation": metadata.annotations[GENERATION] };
      return this.createPod(
        owner,
        template,
        `daemon-${this.store.version}`,
        labels,
        onNode(template.spec, NODES[missing]!),
      );
    }
    if (missing >= 0) {
      const from = missing < partition ? this.rolledOut.get(metadata.uid) : template;
      const podName = `app-${missing}`;
      const labels = { slot: `${missing}`, [HASH]: hashOf(kind, from), "statefulset.kubernetes.io/pod-name": podName };
      return this.createPod(owner, from, podName, labels);
    }
    for (const pod of pods) if (!slots.includes(pod)) this.store.remove(pod);
    const unready = isDaemonSet && slots.find((pod) => isOld(pod) && !serves(pod));
    const candidates = isDaemonSet && !slots.every(isReady) ? [] : slots.slice(partition);
    const next = unready || candidates.findLast((pod) => isOld(pod) || !isReady(pod));
    if (next && isOld(next) && this.mayStop(owner, next)) this.store.remove(next);
    else if (slots.every((pod) => !isOld(pod) && isReady(pod))) this.rolledOut.set(metadata.uid, template);
  }
}
