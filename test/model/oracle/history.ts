import type { Inputs } from "../inputs.ts";
import { JOBS, type Need, ROLLING } from "../steps.ts";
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
import { ANNOTATION, beforeTimeouts, blocks, type Certainty, checksPods, type Claim, common, union } from "./claims.ts";
import { annotationReadings, claimsOn, covers, declaredFor, getsMarker, hasStarted, policiesHere } from "./rules.ts";
import type { PodPast, Revision, Subject } from "./rules.ts";

export const NOTHING_SEEN: Seen = { templates: {}, pods: [], activeJobs: [], attempts: [], kept: [] };

/** What has happened in a sequence, up to and including one step. */
export class History {
  readonly revisions = new Map<string, Revision>();
  readonly pasts = new Map<string, PodPast>();
  /** The revision of each orphaned Job, whose CronJob may since have been applied again. */
  private readonly jobs = new Map<string, string>();

  constructor(
    readonly inputs: Inputs,
    readonly seen: Seen,
  ) {}

  /** The history one step on, before `noteStarts`. This one stays as it is, so a step can be judged again as the gate catches up. */
  after(action: Action, inputs: Inputs, seen: Seen): History {
    const next = new History(inputs, seen);
    for (const [key, revision] of this.revisions) next.revisions.set(key, { ...revision, running: false });
    for (const [uid, past] of this.pasts) next.pasts.set(uid, past);
    for (const [job, key] of this.jobs) next.jobs.set(job, key);
    for (const origin of Object.values(seen.templates)) {
      const [revision, twin] = [next.revisionOf(origin), next.twinOf(origin)];
      if (twin && twin.started !== "no" && revision.started === "no")
        Object.assign(revision, { started: "maybe", least: {}, most: twin.most, doneSince: twin.doneSince });
    }
    for (const { uid, held } of action.do === "restart-node" ? action.pods : [])
      if (!held) next.pasts.set(uid, { ...this.pasts.get(uid)!, ran: true, waits: true });
    for (const pod of seen.pods) next.trace(pod, this, action);
    return next;
  }

  /** Called once the step has been judged, since a hold cannot be its own excuse. */
  noteStops(): void {
    for (const { origin, refused } of this.seen.attempts) if (refused) this.revisionOf(origin).stopped = true;
    for (const origin of Object.values(this.seen.templates).filter(({ kind }) => kind !== "Pod")) {
      const revision = this.revisionOf(origin);
      const claims = this.claimsOn(nextPodOf(origin));
      revision.unmetSinceBirth &&= blocks(claims, this.inputs.met) === "yes";
      revision.mayHaveWaited ||= this.isResting(origin) && blocks(beforeTimeouts(claims), this.inputs.met) !== "no";
    }
    for (const { origin } of this.seen.pods)
      if (origin && this.isSuperseded(origin) !== "no") this.revisionOf(origin).wasSuperseded = true;
    for (const { next } of this.seen.kept) this.revisionOf(next.origin).stopped = true;
    for (const pod of this.seen.pods) {
      const past = this.pasts.get(pod.uid);
      // A pod that can wait again takes with it what its owner declared as it was let go.
      if (pod.held || !past || (pod.hasContainer && past.waits)) this.remember(pod);
    }
  }

  /** Whether the rollout to this template may have stopped half-way by itself: at a partition, or at an unready pod. */
  isResting({ kind, revision }: Origin): boolean {
    const pods = this.seen.pods.filter(({ origin }) => origin?.kind === kind);
    const isStuck = kind === "StatefulSet" || pods.some(({ held, ready }) => !held && !ready);
    return ROLLING.includes(kind) && isStuck && pods.some(({ origin }) => origin!.revision !== revision);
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
    const own = revision ? hasStarted(revision) : "no";
    // The gate cannot tell a revision that had no replicas from one that ran, if neither was ever stopped.
    const mayHaveRun = (revision && !revision.stopped) || (this.twinOf(origin)?.started ?? "no") !== "no";
    return own === "no" && mayHaveRun ? "maybe" : own;
  }

  /** The revision with the same template but for the marker. The gate takes the two for one, if it knew the first. */
  private twinOf(origin: Origin): Revision | undefined {
    if (!ROLLING.includes(origin.kind)) return undefined;
    return this.revisions.get(this.keyOf({ ...origin, revision: revisionName(origin.version, !origin.marked) }));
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

  keyOf({ kind, revision }: Origin): string {
    const key = `${kind} ${this.inputs.workloads[kind]?.life} ${revision}`;
    if (kind !== "CronJob") return key;
    return this.jobs.get(revision) ?? (this.jobs.set(revision, key), key);
  }

  revisionOf(origin: Origin): Revision {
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

  subjectOf(pod: PodSeen | Attempt): Subject {
    const { origin, chain } = pod;
    const past = "uid" in pod ? this.pasts.get(pod.uid) : undefined;
    const revision = origin ? this.revisionOf(origin) : this.revisions.get(past!.revision)!;
    // A DaemonSet's pod bears its template's generation, which a rollback does not bring back.
    const mayLookOld = origin?.kind === "DaemonSet" && past?.ran && revision.wasSuperseded;
    return {
      origin,
      chain,
      past,
      revision,
      superseded: mayLookOld ? "maybe" : this.isSuperseded(origin),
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

  private remember(pod: PodSeen): void {
    const subject = this.subjectOf(pod);
    const { origin, past, revision } = subject;
    const binding = policiesHere(this.inputs).filter(
      (each) => checksPods(each.mode) && covers(each, subject) === "yes",
    );
    const policies = { ...past?.policies, ...Object.fromEntries(binding.map(({ name, edited }) => [name, edited])) };
    const { heldBy, held: waits } = pod;
    if (pod.held) revision.stopped = true;
    if (past && (!origin || origin.orphaned)) return void this.pasts.set(pod.uid, { ...past, policies, heldBy, waits });
    this.pasts.set(pod.uid, {
      chain: past?.chain ?? pod.chain,
      heldBy,
      waits,
      recorded: annotationReadings(subject, this.inputs),
      declared: declaredFor(origin!, this.inputs),
      keptSet: subject.superseded === "no" ? undefined : origin!.copied?.set,
      step: this.inputs.step,
      version: origin!.version,
      templateNeeds: origin!.templateNeeds,
      revision: this.keyOf(origin!),
      started: hasStarted(revision),
      superseded: subject.superseded,
      copied: past?.copied,
      ran: past?.ran,
      policies,
    });
  }
}
