import { rollsOut } from "../../api/kinds.ts";
import { PODS } from "../../api/resource.ts";
import type { BindingResult } from "../../core/binding/binding-result.ts";
import { nextPod, uncountedPod } from "../../core/binding/dependents.ts";
import { metJobNeeds, needsAsked, needsReleasedUnder, setMembers } from "../../core/binding/started-under.ts";
import { isJobNeed } from "../../core/binding/started.ts";
import { checksPods, isPolicy } from "../../core/declarations/requirement.ts";
import { isWaiting } from "../../core/status/revision.ts";
import { releaseByHand } from "../../core/workloads/released.ts";
import { controllerOf, declarationOf } from "../../core/workloads/workload.ts";
import type { Summary } from "../../engine/evaluation/summary.ts";
import type { Deps } from "../../informers/deps.ts";
import { getOne } from "../../kube/list.ts";
import { allDone } from "../../util/timing.ts";
import { evaluateDependent } from "../../verdicts/evaluation.ts";
import { Controller } from "../controller.ts";
import { parseWorkloadKey, startIfFree, stateAt, type WorkloadKey, type WorkloadState } from "../state.ts";
import { watchWorkloads } from "../watches.ts";
import { NeededJobs } from "./needed-jobs.ts";

/** The caches may show a refusal before they show that the controller lacks a pod. */
const REFUSAL_MS = 2000;

/** Reports what each workload's controller and Jobs show of its revisions. It runs on every replica, keyed by workload. */
export class RevisionController extends Controller {
  private readonly jobs: NeededJobs;
  /** Queued, and so not yet known to `jobs` as they are now. */
  private readonly stale = new Set<WorkloadKey>();
  private watchingSince = Infinity;

  constructor(deps: Deps) {
    super(deps, { what: "update a workload's history", watch: watchWorkloads, passive: true });
    this.jobs = new NeededJobs(deps);
  }

  override start(): void {
    this.watchingSince = this.deps.clock.now();
    // In the handler, and before any other: a Job with a TTL of 0 is gone before a reconcile could see it complete.
    this.deps.workloads.onChange((now) => now?.workload?.kind === "Job" && this.jobChanged(now));
    super.start();
  }

  protected override enqueue(key: WorkloadKey): void {
    this.stale.add(key);
    this.queue.add(key);
  }

  private jobChanged(job: Summary): void {
    const ended = job.complete || job.verdict.state !== "waiting";
    for (const key of ended ? [...this.stale] : [])
      if (parseWorkloadKey(key).namespace === job.namespace) this.refresh(key);
    this.jobs.changed(job);
  }

  protected reconcile(key: WorkloadKey): Promise<void> | void {
    const { state, declared } = this.refresh(key);
    if (!state) return this.forgetGone(key);
    this.noteRunning(state);
    this.noteUnmarked(state);
    this.noteNeeds(state, declared);
    this.noteComplete(state);
    this.noteTemplates(state);
    this.dropGoneRevisions(state);
    this.dropRefusals(key, state);
    const [inheriting, dropping] = [this.deps.revisions.inherit(state.ref), this.dropOutdatedRefusal(state)];
    return dropping ? allDone([inheriting, dropping]) : inheriting;
  }

  private refresh(key: WorkloadKey): { state?: WorkloadState; declared: BindingResult[] } {
    this.stale.delete(key);
    const state = stateAt(this.deps, key);
    const declared = state ? this.jobs.declaredFor(state) : [];
    this.subscriptions.set(key, this.jobs.update(key, [...declared, ...(state?.holds ?? [])]));
    return { state, declared: declared.flatMap(({ results }) => results) };
  }

  /** A revision that runs, though no replica saw it start, keeps the needs that it has now once it is superseded. */
  private noteRunning({ ref, top, holds }: WorkloadState): void {
    const { workloads, revisions } = this.deps;
    const { namespace } = ref;
    for (const maker of top.kind === "Deployment" ? workloads.childrenOf(namespace, top) : [top]) {
      const name = maker === top ? workloads.madeRevision(namespace, top).name : maker.uid;
      const known = revisions.revision(ref, name);
      if (!name || !maker.running || (known.started && known.startedUnder)) continue;
      const present = maker.digest === top.digest;
      // A ReplicaSet keeps a copy of the annotations that its Deployment had when it was the newest.
      const pod = nextPod(namespace, present && maker !== top ? [maker, top] : [maker], name);
      const { results } = evaluateDependent(this.deps, pod, ref);
      const doubted = results.some(({ requirement, binding }) => isPolicy(requirement) && !binding.started);
      const holdsPods = holds.some(({ dependent }) => dependent.revision === name);
      // If it stayed on record as waiting, a later policy would take it for one that has yet to start.
      const runsAlready = isWaiting(known) && known.startedUnder && !holdsPods;
      const start = present && (doubted || runsAlready) ? startIfFree(this.deps, pod) : undefined;
      if (start) revisions.record(...start);
      if (start || !maker.marked || known.startedUnder) continue;
      // A pod that passed unchecked must not free those that are held.
      if (isWaiting(known) && holdsPods) continue;
      const own = results.filter(({ requirement }) => known.started || !isPolicy(requirement));
      // A start that has no needs recorded counts its Jobs as met, so they are not among the findings.
      const jobs = own.flatMap(({ requirement }) => requirement.needs.filter(isJobNeed).map(({ text }) => text));
      // If v3 replaced v2 while v2 waited, v2's pods passed on v3's needs. That does not show that v2's Jobs completed.
      const needs =
        !present && isWaiting(known) ? needsReleasedUnder(own) : [...new Set([...needsAsked(own), ...jobs])];
      if (own.length > 0) revisions.record(ref, name, { type: "running", needs });
    }
  }

  /** A Job's need that is met at any time after the present revision's start stays met for it. */
  private noteNeeds({ ref, top }: WorkloadState, declared: readonly BindingResult[]): void {
    const { workloads, revisions } = this.deps;
    const [jobs, sets] = [metJobNeeds(declared), setMembers(declared)];
    if (jobs.length + Object.keys(sets).length === 0) return;
    const present = workloads.madeRevision(ref.namespace, top).name;
    for (const name of revisions.read(ref).keys("startedUnder"))
      revisions.record(ref, name, { type: "needsSeen", jobs: name === present ? jobs : [], sets });
  }

  private noteComplete({ ref, top }: WorkloadState): void {
    const { workloads, revisions } = this.deps;
    const name = top.rollout?.complete && workloads.madeRevision(ref.namespace, top).name;
    if (!name) return;
    // It may have been released while the gate was down, when no replica saw its pods go.
    if (releaseByHand(top, "policy", revisions.read(ref))) revisions.record(ref, name, { type: "released", needs: [] });
    const labels = (["annotation", "policy"] as const).flatMap((source) => releaseByHand(top, source) ?? []);
    revisions.endReleases(ref, labels);
    // A revision that started before this replica did may have been ready for a long time.
    const { started = "" } = revisions.revision(ref, name);
    if (Date.parse(started) >= this.watchingSince) revisions.record(ref, name, { type: "ready" });
  }

  /** A revision that was running when its workload got needs has no marker. It gets a record too, for a rollback to find. */
  private noteUnmarked({ ref, top }: WorkloadState): void {
    const { workloads, revisions } = this.deps;
    if (top.marked || top.inner || !top.rollout?.complete) return;
    const runs = [top, ...workloads.childrenOf(ref.namespace, top)].some(({ running }) => running);
    const declaration = runs && declarationOf([top]);
    const name = declaration && checksPods(declaration) && workloads.madeRevision(ref.namespace, top).name;
    if (name) revisions.record(ref, name, { type: "running", needs: [] });
  }

  private noteTemplates({ ref, top }: WorkloadState): void {
    const { workloads, revisions } = this.deps;
    for (const { name, digest } of rollsOut(top.kind) ? workloads.templatesOf(ref.namespace, top) : [])
      if (digest && revisions.revision(ref, name).startedUnder)
        revisions.record(ref, name, { type: "templateSeen", template: digest });
  }

  /** A ReplicaSet that was only ever seen running has no time by which its record could grow old. */
  private dropGoneRevisions({ ref, top }: WorkloadState): void {
    const { workloads, revisions } = this.deps;
    if (top.kind !== "Deployment") return;
    const alive = workloads.revisionsOf(ref.namespace, top);
    for (const name of revisions.read(ref).keys("startedUnder")) {
      const { started, held } = revisions.revision(ref, name);
      if (!started && !held && !alive.includes(name)) revisions.forget(ref, name);
    }
  }

  /** A refusal stands only while the controller still lacks that revision's pod. */
  private dropRefusals(key: WorkloadKey, { ref, missing }: WorkloadState): void {
    const { revisions, clock } = this.deps;
    for (const name of revisions.read(ref).keys("refused")) {
      if (missing.some(({ dependent }) => dependent.revision === name)) continue;
      const left = Date.parse(revisions.revision(ref, name).refused ?? "") + REFUSAL_MS - clock.now();
      if (left > 0) this.queue.addAfter(key, left);
      else revisions.record(ref, name, { type: "refusalOver" });
    }
  }

  /** The refused pod may have been made while no replica watched. Undefined if that takes no read. */
  private dropOutdatedRefusal({ ref, missing }: WorkloadState): Promise<void> | undefined {
    const { client, revisions } = this.deps;
    const pod = missing.map(({ dependent }) => dependent).find(uncountedPod);
    const name = pod && uncountedPod(pod);
    if (!name) return undefined;
    return getOne(client, { resource: PODS, namespace: ref.namespace, name, metadataOnly: true }).then((made) => {
      if (made && controllerOf(made)?.uid === ref.uid)
        revisions.record(ref, pod.revision ?? "", { type: "refusalOver" });
    });
  }

  private forgetGone(key: WorkloadKey): void {
    const { revisions, heldPods } = this.deps;
    const workload = parseWorkloadKey(key);
    const pod = heldPods.pod(workload.name, workload.namespace);
    revisions.discard(workload, ({ uid }) => heldPods.byRecordedOwner.get(uid).length === 0 && pod?.uid !== uid);
  }
}
