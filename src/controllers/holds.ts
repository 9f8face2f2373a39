import { isDeepStrictEqual } from "node:util";
import type { Summary } from "../engine/summary.ts";
import { Backlog } from "../util/backlog.ts";
import { getOne } from "../kube/list.ts";
import { Informer } from "../kube/informer.ts";
import { PODS } from "../api/resource.ts";
import { HELD } from "../api/keys.ts";
import { isGated, type Pod } from "../policy/pod.ts";
import { topOf } from "../policy/workload.ts";
import { Chores } from "./chores.ts";
import { Dependents } from "./dependents.ts";
import { Group } from "./group.ts";
import { type HeldPod, heldPodOf } from "../policy/held-pod.ts";
import { liftGate } from "./lift.ts";
import { PodNotes } from "./pod-notes.ts";
import { Releaser, remember } from "./releaser.ts";
import type { Deps } from "../engine/deps.ts";

/** Watches the held pods, and judges each group of them again whenever something that it waits on changes. */
export class Holds {
  readonly dependents: Dependents;
  readonly releaser: Releaser;
  /** Called for each pod that this replica freed, with the seconds since it could have gone. */
  onRelease: (seconds: number) => void = () => {};
  private readonly pods: Informer<HeldPod>;
  private readonly chores: Chores;
  private readonly notes: PodNotes;
  private readonly groups = new Map<string, Map<string, Group>>();
  private readonly stale = new Backlog<Group>((group) => this.running && group.pods.size > 0 && this.judge(group));
  private running = false;

  constructor(private readonly deps: Deps) {
    const scope = { resource: PODS, labelSelector: `${HELD}=true` };
    this.pods = new Informer(deps.client, scope, { project: heldPodOf, timings: deps.engine.timings });
    this.releaser = new Releaser(deps);
    this.chores = new Chores(deps.log, () => this.releaser.idle());
    this.notes = new PodNotes(deps, this.chores);
    this.dependents = new Dependents(deps, this.chores, ({ groups }) =>
      groups.forEach((group) => this.stale.add(group)),
    );
    this.releaser.onRelease = (group, member, seconds) => {
      deps.log.info("released", {
        namespace: member.pod.namespace,
        pod: member.pod.name,
        because: member.fate?.release,
      });
      this.notes.released(group, member);
      this.onRelease(seconds);
    };
  }

  /** Starts reading. Nothing is released until `start`. */
  load(): void {
    this.pods.start();
    this.dependents.ledger.informer.start();
  }

  get synced(): boolean {
    return this.pods.synced && this.dependents.ledger.informer.synced;
  }

  /** Call once everything is in sync: a policy or owner that has not been read yet would look deleted. */
  start(): void {
    const { workloads, policies, lease } = this.deps;
    this.running = true;
    this.dependents.start();
    workloads.onChange((now, was) => this.workloadChanged(now, was));
    policies.onChange((namespace) => this.invalidateAll(namespace));
    lease.onAcquire(() => this.invalidateAll());
    this.pods.onChange((now, was) => this.podChanged(now, was));
    for (const pod of this.pods.values()) this.podChanged(pod, undefined);
  }

  async stop(): Promise<void> {
    this.running = false;
    this.pods.stop();
    this.releaser.stop();
    this.dependents.stop();
    for (const groups of this.groups.values()) for (const group of groups.values()) group.close();
    await this.chores.stop();
  }

  heldPods(): HeldPod[] {
    return [...this.pods.values()].filter(isHeld);
  }

  private podChanged(now: HeldPod | undefined, was: HeldPod | undefined): void {
    const group = was && this.groups.get(was.namespace)?.get(was.key);
    const member = was && group?.pods.get(was.uid);
    if (group && member && now && isHeld(now) && now.uid === was.uid && now.key === was.key) {
      member.pod = now;
      // The condition is written only to the version that was read, so another write means trying again.
      if (!member.fate?.release) this.notes.check(group, member);
      return;
    }
    if (group && member) this.leave(group, was);
    if (member && !now && !member.fate?.release) this.notes.vanished(member.pod);
    if (now && isHeld(now)) this.join(now);
    // Someone removed the gate by hand.
    else if (now && !now.terminating) this.tidy(now);
  }

  private join(pod: HeldPod): void {
    const groups = this.groups.get(pod.namespace) ?? new Map<string, Group>();
    const group = groups.get(pod.key) ?? new Group(pod.likeness, this.deps, (changed) => this.stale.add(changed));
    this.groups.set(pod.namespace, groups.set(pod.key, group));
    group.pods.set(pod.uid, { pod });
    this.stale.add(group);
  }

  private leave(group: Group, pod: HeldPod): void {
    const { dependent } = group;
    const expected = group.pods.get(pod.uid)?.fate?.release;
    group.pods.delete(pod.uid);
    this.releaser.departed(pod.uid);
    if (!expected) this.noticeForcedStart(group, pod);
    if (group.pods.size === 0) {
      const groups = this.groups.get(pod.namespace);
      groups?.delete(pod.key);
      if (groups?.size === 0) this.groups.delete(pod.namespace);
      this.stale.items.delete(group);
      group.close();
      dependent?.groups.delete(group);
    }
    if (!dependent) return;
    this.dependents.reporter.touch(dependent);
    // A pod that only changed its likeness joins again in this same turn.
    if (group.pods.size === 0) setImmediate(() => setImmediate(() => this.dependents.retire(dependent)));
  }

  /** A revision that was released by hand has started too, and its replacements must not be held. */
  private noticeForcedStart(group: Group, { namespace, name, uid }: HeldPod): void {
    const { revision } = group.likeness;
    if (!revision || !this.deps.lease.isLeader || !group.scopedToRevision) return;
    this.chores.add(`forced ${uid}`, 3, async () => {
      if (group.dependent?.hasStarted(revision) !== false || group.dependent.gone) return;
      const pod = await getOne<Pod>(this.deps.client, { resource: PODS, namespace, name });
      if (pod?.metadata?.uid === uid && !isGated(pod)) await remember(group);
    });
  }

  private tidy(pod: HeldPod): void {
    this.chores.add(`tidy ${pod.uid}`, 1, async () => {
      if (await liftGate(this.deps.client, pod)) await this.notes.releasedByHand(pod);
    });
  }

  private workloadChanged(now: Summary | undefined, was: Summary | undefined): void {
    const groups = this.groups.get((now ?? was)?.namespace ?? "");
    if (!groups || isDeepStrictEqual(now?.workload, was?.workload)) return;
    for (const group of groups.values()) {
      const { chain, lost } = group.lineage;
      if ([...chain, lost].some((link) => link && (link.uid === now?.uid || link.uid === was?.uid)))
        this.stale.add(group);
    }
  }

  private invalidateAll(namespace?: string): void {
    const all = namespace === undefined ? [...this.groups.values()] : [this.groups.get(namespace)];
    for (const groups of all) groups?.forEach((group) => this.stale.add(group));
  }

  private judge(group: Group): void {
    const { namespace, self, revision } = group.likeness;
    group.lineage = this.deps.workloads.lineage(namespace, self);
    const dependent = group.lineage.lost ? undefined : this.dependents.of(namespace, topOf(group.lineage.chain));
    const former = group.dependent;
    if (former && former !== dependent) {
      former.groups.delete(group);
      this.dependents.reporter.touch(former);
      this.dependents.retire(former);
    }
    group.dependent = dependent;
    dependent?.groups.add(group);
    group.judge();
    this.releaser.consider(group);
    this.notes.held(group);
    if (!dependent) return;
    const blocked = [...group.pods.values()].some(({ fate }) => !fate?.release);
    if (blocked && revision && group.scopedToRevision) dependent.note("held", revision);
    this.dependents.reporter.touch(dependent);
  }
}

function isHeld({ gated, terminating }: HeldPod): boolean {
  return gated && !terminating;
}
