// Which revisions have started, and under which needs.
import { JOBS, type Need, SAME_IMAGE } from "../steps.ts";
import type { Action, Attempt, Origin, PodSeen } from "../world.ts";
import { ANNOTATION, beforeTimeouts, blocks, type Certainty, checksPods, common, union } from "./claims.ts";
import type { History } from "./history.ts";
import { covers, declared, declaredFor, hasStarted, type PodPast, policiesHere, type Revision } from "./rules.ts";

export const isResumedByHand = ({ uid }: PodSeen, action: Action) =>
  action.do === "resume-job" && action.pod.uid === uid;

export const isRestarted = ({ uid }: PodSeen, action: Action) =>
  action.do === "restart-node" && action.pods.some((pod) => pod.uid === uid);

/** Brings the revisions of `now` up to date with what its step showed. */
export function noteStarts(now: History, before: History, action: Action): void {
  const { pods, attempts, kept } = now.seen;
  noteRunning(now, before, action);
  noteExtinct(now);
  for (const pod of [...pods.filter(({ held }) => held), ...attempts, ...kept.map(({ next }) => next)])
    noteAge(now, pod);
}

/** A StatefulSet or DaemonSet that is orphaned and has no pod left is as good as deleted, so it may start afresh. */
function noteExtinct(now: History): void {
  for (const kind of ["StatefulSet", "DaemonSet"] as const) {
    const survives = now.seen.pods.some(({ uid }) => now.pasts.get(uid)?.revision.startsWith(kind));
    if (now.inputs.workloads[kind]?.exists || survives) continue;
    for (const [key, revision] of now.revisions)
      if (key.startsWith(kind) && revision.started === "yes")
        Object.assign(revision, { started: "maybe", witnessed: false });
  }
}

/** A revision may count as started by its age until its first pod is stopped. Whether it still does is open. */
function noteAge(now: History, pod: PodSeen | Attempt): void {
  const { revision } = now.subjectOf(pod);
  if (revision.started === "yes" || blocks(beforeTimeouts(now.claimsOn(pod)), now.inputs.met) === "no") return;
  if (policiesHere(now.inputs).some((policy) => hasStarted(revision, policy) !== "no"))
    Object.assign(revision, { started: "maybe", stopped: true, least: {} });
}

function noteRunning(now: History, before: History, action: Action): void {
  const mayStart = (pod: PodSeen | Attempt) => blocks(now.claimsOn(pod), now.inputs.met) !== "yes";
  // The gate starts a Job's revision by resuming it. A person who resumes it starts nothing.
  for (const job of now.seen.activeJobs)
    if (before.find(job.uid) && !isResumedByHand(job, action) && mayStart(job)) noteStart(now, job, "yes", true);
  // A timeout may resume a Job within the step that suspended it.
  for (const job of now.seen.activeJobs.filter(({ uid }) => !before.seen.activeJobs.some((each) => each.uid === uid)))
    if (mayStart(job) && now.claimsOn(job).some(({ untilTimeout }) => untilTimeout))
      noteStart(now, job, "maybe", false);
  for (const pod of now.seen.pods.filter(({ held }) => !held)) {
    const was = before.find(pod.uid);
    const byHand = action.do === "release" && action.pod.uid === pod.uid;
    if (was && !was.held) continue;
    const unchecked = before.mayPassUnchecked(pod, action, now.inputs);
    const { revision } = now.subjectOf(pod);
    const policies = now.claimsOn(pod).filter(({ source }) => source !== ANNOTATION);
    if (unchecked && revision.started === "no") revision.slipped = blocks(policies, now.inputs.met) === "yes";
    if (byHand || unchecked || mayStart(pod))
      noteStart(
        now,
        pod,
        pod.origin && !unchecked && !(byHand && now.pasts.get(pod.uid)?.copied) ? "yes" : "maybe",
        Boolean(was),
      );
  }
  // A controller may create a pod and delete it again within a step, or delete one just as the gate frees it.
  const gone = before.seen.pods.filter(({ uid, held, isJob }) => held && !isJob && !now.find(uid));
  for (const pod of [...gone, ...before.seen.attempts, ...now.seen.attempts.filter(({ refused }) => !refused)]) {
    const stillRefused = now.seen.attempts.some(
      ({ origin, refused }) => refused && origin.revision === pod.origin?.revision,
    );
    const exists = pod.origin && now.inputs.workloads[pod.origin.kind]?.exists;
    if (!exists || stillRefused) continue;
    const adopted = { ...pod, origin: { ...pod.origin!, orphaned: undefined } };
    for (const each of [pod, adopted]) if (mayStart(each)) noteStart(now, each, "maybe", false);
  }
  for (const pod of now.seen.pods.filter(({ held, origin }) => !held && origin)) {
    const { revision, past } = now.subjectOf(pod);
    // An orphan that started is evidence once its own workload adopts it again.
    if (before.find(pod.uid)?.held === false && past?.revision === now.keyOf(pod.origin!) && !past.copied)
      revision.started = "yes";
    revision.running = true;
  }
  // The gate learns of a start that it had no part in at a time of its own choosing.
  for (const origin of Object.values(now.seen.templates)) {
    const revision = now.revisionOf(origin);
    if (revision.started !== "no" && !revision.witnessed) widen(now, revision, origin);
  }
  // An orphaned ReplicaSet is a workload of its own, and its revision is the present one again.
  const orphaned = [...now.seen.pods, ...now.seen.attempts].flatMap(({ origin }) => (origin?.orphaned ? origin : []));
  for (const origin of [...Object.values(now.seen.templates), ...orphaned]) {
    const revision = now.revisionOf(origin);
    if (revision.started !== "no") revision.doneSince = union(jobsMetFor(now, origin), revision.doneSince);
  }
}

function noteStart(now: History, pod: PodSeen | Attempt, certainty: Certainty, wasHeld: boolean): void {
  const subject = now.subjectOf(pod);
  const { revision, origin } = subject;
  const own = origin && declaredFor(origin, now.inputs);
  const policies = policiesHere(now.inputs).filter((each) => checksPods(each.mode) && covers(each, subject) === "yes");
  // A revision that starts after it was superseded has surely started only under the needs that were its own too.
  const had =
    subject.superseded === "yes" && origin?.copied && declared(origin.copied, origin.templateNeeds, now.inputs);
  const asked = own && checksPods(own.mode) ? own.needs : [];
  const terms = Object.fromEntries([
    ...(asked.length > 0 ? [[ANNOTATION, had ? common(asked, had.needs) : asked] as const] : []),
    // A revision that is older than a policy did not start under it.
    ...policies.map((each) => [`policy/${each.name}`, hasStarted(revision, each) === "no" ? each.needs : []] as const),
  ]);
  if (revision.started !== "yes") {
    const done = jobsMetFor(now, origin);
    revision.done = common(done, revision.started === "no" ? done : revision.done);
    const earlier = revision.least ?? terms;
    revision.least = Object.fromEntries(
      Object.entries(terms).map(([key, needs]) => [key, common(needs, earlier[key])]),
    );
  }
  if (revision.started !== "yes" || subject.superseded !== "yes") widen(now, revision, origin, subject.past);
  if (revision.started !== "yes") revision.started = certainty;
  if (
    certainty === "yes" &&
    terms[ANNOTATION]?.includes(SAME_IMAGE) &&
    now.inputs.migrated.now.includes(origin!.version)
  )
    revision.migrated = true;
  if (certainty === "yes" && (wasHeld || Object.values(terms).flat().length > 0)) revision.witnessed = true;
}

function jobsMetFor(now: History, origin: Origin | undefined): Need[] {
  const { met, migrated } = now.inputs;
  return common<Need>(JOBS, origin && migrated.now.includes(origin.version) ? [...met, SAME_IMAGE] : met);
}

function widen(now: History, revision: Revision, origin: Origin | undefined, past?: PodPast): void {
  const own = origin ? declaredFor(origin, now.inputs).needs : [];
  const recorded = past?.recorded ?? [];
  const ofPolicies = policiesHere(now.inputs).map(({ needs }) => needs);
  revision.most = union(revision.most, [own, ...recorded, ...ofPolicies].flat());
}
