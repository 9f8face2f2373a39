import PQueue from "p-queue";
import { anyCold, type BindingResult } from "../core/binding/binding-result.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { newOwnersNextPod } from "../core/binding/dependents.ts";
import { needsPassed, recordOfStart } from "../core/binding/started-under.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import type { HeldPod, PodGroupKey } from "../core/held/held-pod.ts";
import { currentRecord } from "../core/held/hold-record.ts";
import type { ReleaseDecision } from "../core/held/release-decision.ts";
import { topOf } from "../core/workloads/workload.ts";
import { liveResults } from "../engine/evaluation/checks.ts";
import { holdableOf } from "../holds/holdables.ts";
import type { Deps } from "../informers/deps.ts";
import { hasCode, isConflict } from "../kube/client.ts";
import type { Evidence } from "../revisions/transitions.ts";
import { cached } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import { allDone } from "../util/timing.ts";
import { evaluateDependent, type Evaluation, refOf } from "../verdicts/evaluation.ts";
import { Controller } from "./controller.ts";
import { decideHold, evaluateGroup, type Hold, holdAt, revisionToStart, startIfFree } from "./state.ts";
import { watchGroups } from "./watches.ts";

const CONCURRENCY = 16;
/** A non-leader steps in once the leader has released nothing for this long... */
const DEFERENCE_MS = 300;
/** ...or has left one pod waiting this long. */
const MAX_DEFERENCE_MS = 60_000;
const CONFIRM_MS = 5000;
const CONFIRM_AGAIN_MS = 1000;

/** A hold that this replica ended. */
export interface Release {
  pod: HeldPod;
  because: "met" | "timeout";
  results: readonly BindingResult[];
  /** What held it when this replica last saw it blocked. */
  heldFor?: readonly BindingResult[];
  /** Since it could have gone. */
  seconds: number;
}

/** All that this replica keeps of a pod between reconciles. */
interface Progress {
  /** Seen blocked in the caches, or free by live reads: the caches are at least as new as what admission saw. */
  confirmed?: boolean;
  heldFor?: readonly BindingResult[];
  dueSince?: number;
  /** This replica has patched it, and the watch has yet to show that. */
  lifted?: boolean;
  /** This replica's last patch of it failed. */
  failed?: boolean;
}

/** Ends each hold whose bindings are all met. It runs on every replica, keyed by group of alike pods. */
export class ReleaseController extends Controller {
  private readonly patches = new PQueue({ concurrency: CONCURRENCY });
  private readonly progress = new Map<string, Progress>();
  private othersActedAt = 0;
  private queued = 0;

  constructor(
    deps: Deps,
    private readonly listener: { released(release: Release): void; refusalChanged(pod: HeldPod): void },
  ) {
    super(deps, { what: "release held pods", watch: watchGroups, expected: isConflict });
  }

  override start(): void {
    this.deps.heldPods.onChange((now, was) => {
      if (!was || (now?.gated && now.uid === was.uid)) return;
      const { dueSince, lifted } = this.progress.get(was.uid) ?? {};
      if (dueSince !== undefined && !lifted) this.othersActedAt = this.deps.clock.now();
      this.progress.delete(was.uid);
      this.deps.heldPods.releaseRefusals.delete(was.uid);
    });
    super.start();
  }

  override stop(): void {
    super.stop();
    this.patches.clear();
  }

  /** How many pods may go and are still held. */
  get pending(): number {
    return [...this.progress.values()].filter(({ dueSince }) => dueSince !== undefined).length;
  }

  /** Resolves when no patch is queued or on the wire. */
  idle(): Promise<void> {
    return this.patches.onIdle();
  }

  protected reconcile(key: PodGroupKey): Promise<void> | void {
    const hold = holdAt(this.deps, key);
    this.subscriptions.set(key, hold?.checks ?? []);
    if (!hold) return this.queue.forget(key);

    const now = this.deps.clock.now();
    const settled = !hold.dependent.lost && !anyCold(hold.results);
    const [due, unconfirmed]: [HeldPod[], HeldPod[]] = [[], []];
    for (const pod of hold.pods) {
      const { release, nextAt } = this.decide(hold, pod);
      if (!release) this.noteRefusal(pod, undefined);
      const progress = cached(this.progress, pod.uid, (): Progress => ({}));
      if (!release && settled) Object.assign(progress, { confirmed: true, heldFor: hold.results });
      progress.dueSince = release && progress.confirmed ? (progress.dueSince ?? now) : undefined;
      if (release && !progress.lifted) (progress.confirmed ? due : unconfirmed).push(pod);
      if (nextAt < Infinity) this.queue.addAfter(key, nextAt - now);
    }
    if (settled && hold.results.some(isBlocked)) this.noteHeld(hold);
    const ours = due.filter((pod) => !this.defers(pod));
    if (ours.length + unconfirmed.length === 0) return;
    return allDone([ours.length > 0 && this.release(hold, ours), unconfirmed.length > 0 && this.confirm(unconfirmed)]);
  }

  private decide(hold: Evaluation, pod: HeldPod): ReleaseDecision {
    const decision = decideHold(this.deps, hold, pod);
    // Such a rollout may wait on other nodes too, which the rollout controller looks at.
    const forOneNode = pod.group.rollout && pod.group.node && decision.release === "met";
    return forOneNode ? { ...decision, release: undefined } : decision;
  }

  /** A revision that was held cannot later pass for one that is older than its policy. */
  private noteHeld(hold: Evaluation): void {
    const { dependent, owner } = hold;
    const { revisions } = this.deps;
    const { namespace, record } = dependent;
    const next = newOwnersNextPod(dependent);
    if (next?.revision) {
      const newOwner = refOf(namespace, topOf(next.chain));
      const waits = evaluateDependent(this.deps, next, newOwner).results.some(({ binding }) => !binding.started);
      if (waits) revisions.record(newOwner, next.revision, { type: "held" });
    }
    const revision = revisionToStart(hold);
    // A rollback to a revision that ran may be kept under `scope: pod`. That does not make it one that has yet to start.
    const hasRun = hold.results.filter(isBlocked).every(({ binding }) => binding.started);
    if (!revision || (dependent.stage === "planned" && hasRun)) return;
    revisions.record(
      owner,
      revision,
      record?.started ? { type: "released", needs: record.startedUnder ?? [] } : { type: "held" },
    );
  }

  private noteRefusal(pod: HeldPod, answer: string | undefined): void {
    const { releaseRefusals } = this.deps.heldPods;
    if (releaseRefusals.get(pod.uid) === answer) return;
    if (answer === undefined) releaseRefusals.delete(pod.uid);
    else releaseRefusals.set(pod.uid, answer);
    this.listener.refusalChanged(pod);
  }

  /** Admission held these pods a moment ago, perhaps on live reads. Caches that disagree may just be behind. */
  private async confirm(pods: readonly HeldPod[]): Promise<void> {
    const { engine, workloads, policies, clock } = this.deps;
    const [{ group, key }] = pods as [HeldPod];
    const { namespace, self, heldBy } = group;
    const deadline = clock.now() + CONFIRM_MS;
    const [lineage, covering] = await Promise.all([
      workloads.liveLineage(namespace, self, deadline),
      heldBy.some(({ kind }) => kind === "policy")
        ? policies.liveInNamespace(namespace, deadline)
        : policies.inNamespace(namespace),
    ]);
    const hold = covering && evaluateGroup(this.deps, group, lineage, policies.inForce(namespace, covering));
    const results = await liveResults(engine, hold?.checks ?? [], { deadline });
    const free = pods.filter((pod) => hold && this.decide({ ...hold, results }, pod).release);
    for (const { uid } of free) Object.assign(this.progress.get(uid) ?? {}, { confirmed: true });
    this.queue.addAfter(key, free.length > 0 ? 0 : CONFIRM_AGAIN_MS);
  }

  private async release(hold: Hold, pods: readonly HeldPod[]): Promise<void> {
    const { client, revisions, lease } = this.deps;
    const { dependent, owner } = hold;
    const [first] = pods as [HeldPod];
    // A release that fails again must not start the revision, even for a moment.
    if (this.progress.get(first.uid)?.failed)
      await this.noting(first, holdableOf(first).release(client, first, { dryRun: true }));
    const next = newOwnersNextPod(dependent);
    const newOwnersStart = next && startIfFree(this.deps, next);
    if (newOwnersStart) await revisions.commit(...newOwnersStart, () => !!startIfFree(this.deps, next));

    const revision = holdableOf(first).startsRevision ? revisionToStart(hold) : undefined;
    const heldFor = this.progress.get(first.uid)?.heldFor;
    const waitedFor = heldFor && [...new Set(heldFor.flatMap(({ unmet }) => unmet.map(({ need }) => need.text)))];
    const start: Evidence = { type: "released", needs: needsPassed(hold.results), waitedFor };
    const startsFirst = revision && !revisions.revision(owner, revision).started && this.sparesReplacements(hold);
    if (startsFirst && !(await revisions.commit(owner, revision, start, () => this.isDue(first)))) return;
    if (!startsFirst && revision && revisions.unsaved(owner, "jobs")) await revisions.save(owner);

    // A non-leader patches in reverse order. Otherwise it would patch the leader's pods, miss its progress and never back off.
    const ordered = lease.isLeader ? pods : pods.toReversed();
    const priority = lease.isLeader ? 0 : ++this.queued;
    const lift = async (pod: HeldPod): Promise<void> => {
      if ((await this.lift(pod)) && revision) revisions.record(owner, revision, start);
    };
    try {
      await allDone(ordered.map((pod) => this.patches.add(() => lift(pod), { priority })));
    } finally {
      // A pod that has gone, by whoever's patch, has no progress any more.
      const allFailed = pods.every(({ uid }) => this.progress.get(uid)?.failed);
      if (startsFirst && allFailed) revisions.record(owner, revision, { type: "releaseFailed" });
      if (revision) await revisions.save(owner);
    }
  }

  private isDue(pod: HeldPod): boolean {
    return this.decide(evaluateGroup(this.deps, pod.group), pod).release !== undefined;
  }

  /**
   * Whether the start must be stored before any pod goes, or a crash in between would leave pods whose replacements are
   * held. Otherwise the revision controller can work it out again from the running pods.
   */
  private sparesReplacements({ dependent, checks, owner }: Hold): boolean {
    const { policies, revisions } = this.deps;
    // Nothing replaces a pod that has left its owner. An orphaned ReplicaSet would inherit a start whose release then failed.
    if (!dependent.chain.some(({ uid }) => uid === owner.uid)) return false;
    return (
      revisions.unsaved(owner, "jobs") ||
      checks.some(({ binding: { requirement } }) => requirement.scope === "revision" || isPolicy(requirement)) ||
      policies.inNamespace(dependent.namespace).length > 0
    );
  }

  /** Checks the pod again first: it may have changed in the queue, or a need may have gone away. Says whether it went. */
  private async lift(queued: HeldPod): Promise<boolean> {
    const { client, heldPods, clock } = this.deps;
    const [pod, progress] = [heldPods.latest(queued), this.progress.get(queued.uid)];
    if (pod?.key !== queued.key || !progress || this.defers(pod)) return false;
    const hold = evaluateGroup(this.deps, pod.group);
    const because = this.decide(hold, pod).release;
    if (!because) return false;
    const { dependent, results } = hold;
    const kept = pod.hasContainer ? dependent.record : undefined;
    const record = kept && recordOfStart(currentRecord(dependent, kept), results);
    Object.assign(progress, { lifted: true, failed: false });
    try {
      if (!(await this.noting(pod, holdableOf(pod).release(client, pod, { timedOut: because === "timeout", record }))))
        return false;
    } catch (error) {
      Object.assign(progress, { lifted: false, failed: true });
      throw error;
    }
    const seconds = (clock.now() - (progress.dueSince ?? clock.now())) / 1000;
    this.listener.released({ pod, because, results, heldFor: progress.heldFor, seconds });
    return true;
  }

  /** Keeps the answer if RBAC or other admission refuses a release, so that the pod and its status can quote it. */
  private async noting(pod: HeldPod, releasing: Promise<boolean>): Promise<boolean> {
    try {
      return await releasing;
    } catch (error) {
      if (hasCode(error, 400, 403, 422) || (hasCode(error, 500) && error.message.includes("webhook")))
        this.noteRefusal(pod, printable(error.message, 1000));
      throw error;
    }
  }

  /** Every replica can release, but two that sent the same patches would double the API server's work. */
  private defers({ uid, key }: HeldPod): boolean {
    const now = this.deps.clock.now();
    const since = this.progress.get(uid)?.dueSince ?? now;
    const until = Math.min(Math.max(since, this.othersActedAt) + DEFERENCE_MS, since + MAX_DEFERENCE_MS);
    if (this.deps.lease.isLeader || until <= now) return false;
    this.queue.addAfter(key, until - now);
    return true;
  }
}
