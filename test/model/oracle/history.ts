import type { Inputs } from "../inputs.ts";
import { JOBS, type Need, SAME_IMAGE } from "../steps.ts";
import {
  type Action,
  type Attempt,
  type Manifest,
  nextPodOf,
  type Origin,
  type PodSeen,
  revisionName,
  type Seen,
} from "../world.ts";
import { ANNOTATION, blocks, type Certainty, checksPods, type Claim, common, union } from "./claims.ts";
import { annotationReadings, claimsOn, covers, declaredFor, getsMarker, hasStarted, policiesHere } from "./rules.ts";
import type { PodPast, Revision, Subject } from "./rules.ts";

export const NOTHING_SEEN: Seen = { templates: {}, pods: [], activeJobs: [], attempts: [], kept: [] };

export const isResumedByHand = ({ uid }: PodSeen, action: Action) =>
  action.do === "resume-job" && action.pod.uid === uid;

/** What has happened in a sequence, up to and including one step. */
export class History {
  private readonly revisions = new Map<string, Revision>();
  private readonly pasts = new Map<string, PodPast>();
  /** The revision of each orphaned Job, whose CronJob may since have been applied again. */
  private readonly jobs = new Map<string, string>();

  constructor(
    readonly inputs: Inputs,
    readonly seen: Seen,
  ) {}

  /** The history one step on. This one stays as it is, so a step can be judged again as the gate catches up. */
  after(action: Action, inputs: Inputs, seen: Seen): History {
    const next = new History(inputs, seen);
    for (const [key, revision] of this.revisions) next.revisions.set(key, { ...revision, running: false });
    for (const [uid, past] of this.pasts) next.pasts.set(uid, past);
    for (const [job, key] of this.jobs) next.jobs.set(job, key);
    for (const origin of Object.values(seen.templates)) next.revisionOf(origin);
    for (const pod of seen.pods) next.trace(pod, this, action);
    next.noteStarts(this, action);
    next.noteExtinct();
    const waiting = [...seen.pods.filter(({ held }) => held), ...seen.attempts, ...seen.kept.map((each) => each.next)];
    for (const pod of waiting) next.noteAge(pod);
    return next;
  }

  /** Called once the step has been judged, since a hold cannot be its own excuse. */
  noteStops(): void {
    for (const { origin, refused } of this.seen.attempts) if (refused) this.revisionOf(origin).stopped = true;
    for (const origin of Object.values(this.seen.templates).filter(({ kind }) => kind !== "Pod")) {
      const revision = this.revisionOf(origin);
      revision.unmetSinceBirth &&= blocks(this.claimsOn(nextPodOf(origin)), this.inputs.met) === "yes";
    }
    for (const { next } of this.seen.kept) this.revisionOf(next.origin).stopped = true;
    for (const pod of this.seen.pods) if (pod.held || !this.pasts.has(pod.uid)) this.remember(pod);
  }

  claimsOn(pod: PodSeen | Attempt): Claim[] {
    return claimsOn(this.subjectOf(pod), this.inputs);
  }

  /** Whether the pod is of a revision that has run. */
  hasRun(pod: PodSeen | Attempt): boolean {
    return this.subjectOf(pod).revision.started === "yes";
  }

  /** Whether the gate can know that the pod's revision has started. */
  hasStarted(pod: PodSeen | Attempt): Certainty {
    return hasStarted(this.subjectOf(pod).revision);
  }

  /** Whether a workload that is given this template returns to a revision that has started. */
  rollsBackTo(manifest: Manifest): Certainty {
    const { kind, version, templateNeeds } = manifest;
    const current = this.seen.templates[kind];
    if (!current || current.version === version) return "no";
    const marked = getsMarker(manifest);
    const origin = { kind, version, marked, templateNeeds, revision: revisionName(version, marked) };
    const revision = kind === "CronJob" ? undefined : this.revisions.get(this.keyOf(origin));
    return revision ? hasStarted(revision) : "no";
  }

  /** The Jobs that a revision of this kind, or of any kind, may not need again. */
  jobsDoneFor(kind = ""): Need[] {
    const started = [...this.revisions].filter(([key, { started }]) => key.startsWith(kind) && started !== "no");
    return common(
      JOBS,
      started.flatMap(([, { most, doneSince }]) => union(most, doneSince)),
    );
  }

  /** Whether this new pod may have been admitted by other than the needs as they are now. Asked of the step before. */
  mayPassUnchecked(pod: PodSeen, action: Action, { outage }: Inputs): boolean {
    if (!pod.origin || this.find(pod.uid)) return false;
    if (action.do === "blink") return blocks(this.claimsOn(pod), [...this.inputs.met, action.need]) !== "yes";
    // The API server keeps to the gate's last verdict, and refuses only a revision that was waiting to start.
    const { revision } = this.subjectOf(pod);
    const policyOf = ({ source }: Claim) => policiesHere(this.inputs).find(({ name }) => source === `policy/${name}`);
    // A policy's need that goes away makes no workload wait until that workload wants a pod.
    const isKnown = ({ source }: Claim) => source === ANNOTATION || revision.stopped || revision.unmetSinceBirth;
    const unstarted = this.claimsOn(pod).filter(
      (claim) => isKnown(claim) && hasStarted(revision, policyOf(claim)) === "no",
    );
    const waited = blocks(unstarted, this.inputs.met) === "yes";
    return outage !== undefined && !waited;
  }

  /** Undefined for a pod that did not exist yet. */
  find(uid: string): PodSeen | undefined {
    return this.seen.pods.find((pod) => pod.uid === uid);
  }

  private keyOf({ kind, revision }: Origin): string {
    const key = `${kind} ${this.inputs.workloads[kind]?.life} ${revision}`;
    if (kind !== "CronJob") return key;
    return this.jobs.get(revision) ?? (this.jobs.set(revision, key), key);
  }

  private revisionOf(origin: Origin): Revision {
    const key = this.keyOf(origin);
    const fresh = {
      born: this.inputs.step,
      witnessed: false,
      running: false,
      stopped: false,
      unmetSinceBirth: true,
      most: [],
    };
    if (!this.revisions.has(key)) this.revisions.set(key, { ...fresh, started: "no" });
    return this.revisions.get(key)!;
  }

  private subjectOf(pod: PodSeen | Attempt): Subject {
    const { origin, chain } = pod;
    const past = "uid" in pod ? this.pasts.get(pod.uid) : undefined;
    const revision = origin ? this.revisionOf(origin) : this.revisions.get(past!.revision)!;
    return {
      origin,
      chain,
      past,
      revision,
      superseded: this.isSuperseded(origin),
      selected: !("uid" in pod) || pod.selected,
    };
  }

  private isSuperseded(origin: Origin | undefined): Certainty {
    if (origin?.kind === "Job" || origin?.kind === "Pod") return "no";
    // Nothing says which revision is current once the workload is gone, nor whether one run supersedes another.
    if (!origin || origin.orphaned || origin.kind === "CronJob") return "maybe";
    if (origin.revision === this.seen.templates[origin.kind]?.revision) return "no";
    // A DaemonSet keeps a held pod of another template only if it takes it for one of its present template.
    return origin.kind === "DaemonSet" ? "maybe" : "yes";
  }

  /** Links a copy to its original's past, and an adopted pod's past to its new revision. */
  private trace(pod: PodSeen, before: History, action: Action): void {
    if (!this.pasts.has(pod.uid) && !pod.origin) {
      const original = action.do === "copy" ? action.pod : before.seen.pods.find(({ name }) => name === pod.name);
      const past = original && this.pasts.get(original.uid);
      if (!past) throw new Error(`pod/${pod.name} has no owner, and no step made it`);
      const copied = past.copied === "debug" ? past.copied : action.do === "copy" ? action.how : "manifest";
      this.pasts.set(pod.uid, { ...past, copied });
    }
    const past = this.pasts.get(pod.uid);
    if (!past || !pod.origin || past.revision === this.keyOf(pod.origin)) return;
    // A restored pod brings no history that the gate could trust, but it may bring some.
    const [now, then] = [this.revisionOf(pod.origin), this.revisions.get(past.revision)!];
    if (now.started === "no" && then.started !== "no")
      Object.assign(now, { started: "maybe", least: {}, most: then.most });
  }

  /** A StatefulSet or DaemonSet that is orphaned and has no pod left is as good as deleted, so it may start afresh. */
  private noteExtinct(): void {
    for (const kind of ["StatefulSet", "DaemonSet"] as const) {
      const survives = this.seen.pods.some(({ uid }) => this.pasts.get(uid)?.revision.startsWith(kind));
      if (this.inputs.workloads[kind]?.exists || survives) continue;
      for (const [key, revision] of this.revisions)
        if (key.startsWith(kind) && revision.started === "yes")
          Object.assign(revision, { started: "maybe", witnessed: false });
    }
  }

  /** A revision may count as started by its age until its first pod is stopped. Whether it still does is open. */
  private noteAge(pod: PodSeen | Attempt): void {
    const { revision } = this.subjectOf(pod);
    if (revision.started === "yes" || blocks(this.claimsOn(pod), this.inputs.met) === "no") return;
    if (policiesHere(this.inputs).some((policy) => hasStarted(revision, policy) !== "no"))
      Object.assign(revision, { started: "maybe", stopped: true, least: {} });
  }

  private noteStarts(before: History, action: Action): void {
    const mayStart = (pod: PodSeen | Attempt) => blocks(this.claimsOn(pod), this.inputs.met) !== "yes";
    // The gate starts a Job's revision by resuming it. A person who resumes it starts nothing.
    for (const job of this.seen.activeJobs)
      if (before.find(job.uid) && !isResumedByHand(job, action) && mayStart(job)) this.noteStart(job, "yes", true);
    // A timeout may resume a Job within the step that suspended it.
    for (const job of this.seen.activeJobs.filter(
      ({ uid }) => !before.seen.activeJobs.some((each) => each.uid === uid),
    ))
      if (mayStart(job) && this.claimsOn(job).some(({ untilTimeout }) => untilTimeout))
        this.noteStart(job, "maybe", false);
    for (const pod of this.seen.pods.filter(({ held }) => !held)) {
      const was = before.find(pod.uid);
      const byHand = action.do === "release" && action.pod.uid === pod.uid;
      if (was && !was.held) continue;
      const unchecked = before.mayPassUnchecked(pod, action, this.inputs);
      if (byHand || unchecked || mayStart(pod))
        this.noteStart(
          pod,
          pod.origin && !unchecked && !(byHand && this.pasts.get(pod.uid)?.copied) ? "yes" : "maybe",
          Boolean(was),
        );
    }
    // A controller may create a pod and delete it again within a step, or delete one just as the gate frees it.
    const gone = before.seen.pods.filter(({ uid, held, isJob }) => held && !isJob && !this.find(uid));
    for (const pod of [...gone, ...before.seen.attempts, ...this.seen.attempts.filter(({ refused }) => !refused)]) {
      const stillRefused = this.seen.attempts.some(
        ({ origin, refused }) => refused && origin.revision === pod.origin?.revision,
      );
      const exists = pod.origin && this.inputs.workloads[pod.origin.kind]?.exists;
      if (!exists || stillRefused) continue;
      const adopted = { ...pod, origin: { ...pod.origin!, orphaned: undefined } };
      for (const each of [pod, adopted]) if (mayStart(each)) this.noteStart(each, "maybe", false);
    }
    for (const pod of this.seen.pods.filter(({ held, origin }) => !held && origin)) {
      const { revision, past } = this.subjectOf(pod);
      // An orphan that started is evidence once its own workload adopts it again.
      if (before.find(pod.uid)?.held === false && past?.revision === this.keyOf(pod.origin!) && !past.copied)
        revision.started = "yes";
      revision.running = true;
    }
    // The gate learns of a start that it had no part in at a time of its own choosing.
    for (const origin of Object.values(this.seen.templates)) {
      const revision = this.revisionOf(origin);
      if (revision.started !== "no" && !revision.witnessed) this.widen(revision, origin);
      if (revision.started !== "no") revision.doneSince = union(this.jobsMetFor(origin), revision.doneSince);
    }
  }

  private noteStart(pod: PodSeen | Attempt, certainty: Certainty, wasHeld: boolean): void {
    const subject = this.subjectOf(pod);
    const { revision, origin } = subject;
    const own = origin && declaredFor(origin, this.inputs);
    const policies = policiesHere(this.inputs).filter(
      (each) => checksPods(each.mode) && covers(each, subject) === "yes",
    );
    const terms = Object.fromEntries([
      ...(own && checksPods(own.mode) && own.needs.length > 0 ? [[ANNOTATION, own.needs] as const] : []),
      // A revision that is older than a policy did not start under it.
      ...policies.map(
        (each) => [`policy/${each.name}`, hasStarted(revision, each) === "no" ? each.needs : []] as const,
      ),
    ]);
    if (revision.started !== "yes") {
      const done = this.jobsMetFor(origin);
      revision.done = common(done, revision.started === "no" ? done : revision.done);
      const earlier = revision.least ?? terms;
      revision.least = Object.fromEntries(
        Object.entries(terms).map(([key, needs]) => [key, common(needs, earlier[key])]),
      );
    }
    if (revision.started !== "yes" || subject.superseded !== "yes") this.widen(revision, origin, subject.past);
    if (revision.started !== "yes") revision.started = certainty;
    if (
      certainty === "yes" &&
      terms[ANNOTATION]?.includes(SAME_IMAGE) &&
      this.inputs.migrated.now.includes(origin!.version)
    )
      revision.migrated = true;
    if (certainty === "yes" && (wasHeld || Object.values(terms).flat().length > 0)) revision.witnessed = true;
  }

  private jobsMetFor(origin: Origin | undefined): Need[] {
    const { met, migrated } = this.inputs;
    return common<Need>(JOBS, origin && migrated.now.includes(origin.version) ? [...met, SAME_IMAGE] : met);
  }

  private widen(revision: Revision, origin: Origin | undefined, past?: PodPast): void {
    const own = origin ? declaredFor(origin, this.inputs).needs : [];
    const recorded = past?.recorded ?? [];
    const ofPolicies = policiesHere(this.inputs).map(({ needs }) => needs);
    revision.most = union(revision.most, [own, ...recorded, ...ofPolicies].flat());
  }

  private remember(pod: PodSeen): void {
    const subject = this.subjectOf(pod);
    const { origin, past, revision } = subject;
    const binding = policiesHere(this.inputs).filter(
      (each) => checksPods(each.mode) && covers(each, subject) === "yes",
    );
    const policies = { ...past?.policies, ...Object.fromEntries(binding.map(({ name, edited }) => [name, edited])) };
    const { heldBy } = pod;
    if (pod.held) revision.stopped = true;
    if (past && (!origin || origin.orphaned)) return void this.pasts.set(pod.uid, { ...past, policies, heldBy });
    this.pasts.set(pod.uid, {
      chain: past?.chain ?? pod.chain,
      heldBy,
      recorded: annotationReadings(subject, this.inputs),
      declared: declaredFor(origin!, this.inputs),
      step: this.inputs.step,
      version: origin!.version,
      templateNeeds: origin!.templateNeeds,
      revision: this.keyOf(origin!),
      started: hasStarted(revision),
      superseded: subject.superseded,
      copied: past?.copied,
      policies,
    });
  }
}
