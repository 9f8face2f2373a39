import PQueue from "p-queue";
import { liveResult } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { anyCold, type BindingResult } from "../core/binding/binding-result.ts";
import { termsOf } from "../core/binding/bindings.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { adoptersNextPod } from "../core/binding/dependents.ts";
import type { HeldPod, PodGroupKey } from "../core/held/held-pod.ts";
import { decideRelease } from "../core/held/release-decision.ts";
import { cached } from "../util/maps.ts";
import { allDone } from "../util/timing.ts";
import { Controller } from "./controller.ts";
import { liftGate } from "../holds/lift.ts";
import { type Evaluation, evaluateGroup, type Hold, holdAt, startIfFree, stopIfUnstarted } from "./state.ts";
import { watchGroups } from "./watches.ts";

const CONCURRENCY = 16;
/** A non-leader steps in once the leader has released nothing for this long... */
const PATIENCE_MS = 300;
/** ...or has left one pod waiting this long. */
const MAX_DEFERENCE_MS = 60_000;
const CONFIRM_MS = 5000;
const CONFIRM_AGAIN_MS = 1000;

/** A gate that this replica lifted. */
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
}

/** Lifts the gate from each pod whose bindings are all met. It runs on every replica, keyed by group of alike pods. */
export class ReleaseController extends Controller {
  private readonly patches = new PQueue({ concurrency: CONCURRENCY });
  private readonly progress = new Map<string, Progress>();
  private othersActedAt = 0;
  private queued = 0;

  constructor(
    deps: Deps,
    private readonly onRelease: (release: Release) => void,
  ) {
    super(deps, { what: "release held pods", watch: watchGroups });
  }

  override start(): void {
    this.deps.heldPods.onChange((now, was) => {
      if (!was || (now?.gated && now.uid === was.uid)) return;
      const { dueSince, lifted } = this.progress.get(was.uid) ?? {};
      if (dueSince !== undefined && !lifted) this.othersActedAt = this.deps.clock.now();
      this.progress.delete(was.uid);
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
      const { release, nextAt } = decideRelease(hold.results, pod.created, now);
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

  /** A revision that was held cannot later pass for one that is older than its policy. */
  private noteHeld({ dependent, owner }: Evaluation): void {
    const { revision, record } = dependent;
    const next = adoptersNextPod(dependent);
    if (next) stopIfUnstarted(this.deps, next);
    if (!revision) return;
    const history = this.deps.statuses.history(owner);
    if (record?.started) history.start(revision, history.get("startedUnder", revision) ?? record.startedUnder ?? []);
    else history.stop(revision);
  }

  /** Admission held these pods a moment ago, perhaps on live reads. Caches that disagree may just be behind. */
  private async confirm(pods: readonly HeldPod[]): Promise<void> {
    const { engine, workloads, policies, clock } = this.deps;
    const [{ group, key }] = pods as [HeldPod];
    const { namespace, self, heldBy } = group;
    const deadline = Date.now() + CONFIRM_MS;
    const [lineage, covering] = await Promise.all([
      workloads.liveLineage(namespace, self, deadline),
      heldBy.some(({ kind }) => kind === "policy")
        ? policies.liveInNamespace(namespace, deadline)
        : policies.inNamespace(namespace),
    ]);
    const checks = covering && evaluateGroup(this.deps, group, lineage, policies.inForce(namespace, covering)).checks;
    const results = checks && (await Promise.all(checks.map((check) => liveResult(engine, check, { deadline }))));
    const free = pods.filter((pod) => results && decideRelease(results, pod.created, clock.now()).release);
    for (const { uid } of free) Object.assign(this.progress.get(uid) ?? {}, { confirmed: true });
    this.queue.addAfter(key, free.length > 0 ? 0 : CONFIRM_AGAIN_MS);
  }

  /** What the release rests on is stored first: a crash in between must not leave pods whose replacements are held. */
  private async release({ dependent, owner, checks }: Hold, pods: readonly HeldPod[]): Promise<void> {
    const { statuses, adoption, policies, lease } = this.deps;
    const { revision, namespace, heldBy = [] } = dependent;
    const next = adoptersNextPod(dependent);
    const adopter = next && startIfFree(this.deps, next);
    if (adopter) await adoption.save(adopter);
    if (revision) statuses.history(owner).start(revision, termsOf(checks));
    // Otherwise the start matters only once the revision is superseded, and the history controller can work it out again.
    const sparesReplacements =
      statuses.history(owner).unsaved("jobs") ||
      checks.some(({ binding }) => binding.requirement.scope === "revision") ||
      heldBy.some(({ kind }) => kind === "policy") ||
      policies.inNamespace(namespace).length > 0;
    if (revision && sparesReplacements) await adoption.save(owner);
    // A non-leader patches in reverse order. Otherwise it would patch the leader's pods, miss its progress and never back off.
    const ordered = lease.isLeader ? pods : pods.toReversed();
    const priority = lease.isLeader ? 0 : ++this.queued;
    await allDone(ordered.map((pod) => this.patches.add(() => this.lift(pod), { priority })));
    if (revision) await adoption.save(owner);
  }

  /** Checks the pod again first: it may have changed in the queue, or a need may have gone away. */
  private async lift(queued: HeldPod): Promise<void> {
    const { client, heldPods, clock } = this.deps;
    const [pod, progress] = [heldPods.latest(queued), this.progress.get(queued.uid)];
    if (pod?.key !== queued.key || !progress || this.defers(pod)) return;
    const { results } = evaluateGroup(this.deps, pod.group);
    const because = decideRelease(results, pod.created, clock.now()).release;
    if (!because) return;
    progress.lifted = true;
    try {
      if (!(await liftGate(client, pod, { timedOut: because === "timeout" }))) return;
    } catch (error) {
      progress.lifted = false;
      throw error;
    }
    const seconds = (clock.now() - (progress.dueSince ?? clock.now())) / 1000;
    this.onRelease({ pod, because, results, heldFor: progress.heldFor, seconds });
  }

  /** Every replica can release, but two that sent the same patches would double the API server's work. */
  private defers({ uid, key }: HeldPod): boolean {
    const now = this.deps.clock.now();
    const since = this.progress.get(uid)?.dueSince ?? now;
    const until = Math.min(Math.max(since, this.othersActedAt) + PATIENCE_MS, since + MAX_DEFERENCE_MS);
    if (this.deps.lease.isLeader || until <= now) return false;
    this.queue.addAfter(key, until - now);
    return true;
  }
}
