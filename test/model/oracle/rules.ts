// What binds a pod, given the inputs and what has happened so far.
import type { AppliedPolicy, Inputs } from "../inputs.ts";
import {
  type Declaration,
  JOBS,
  type Mode,
  type Need,
  SAME_IMAGE,
  SAME_NODE,
  type Scope,
  type Source,
} from "../steps.ts";
import type { Manifest, Origin } from "../world.ts";
import {
  ANNOTATION,
  type Certainty,
  checksPods,
  type Claim,
  common,
  either,
  stopsRequests,
  union,
  without,
} from "./claims.ts";

/** A declaration with its defaults filled in. `needs` has the NeedSet's members too, and `direct` does not. */
export interface Declared extends Declaration {
  /** `init` counts as `hold`, since they differ only in where a pod waits. */
  mode: Mode;
  inInit: boolean;
  scope: Scope;
  direct: Need[];
}

export interface Revision {
  /** The step that made it. */
  born: number;
  started: Certainty;
  /** The gate has let one of its pods through, so it needs no other evidence. */
  witnessed: boolean;
  /** One of its pods runs now. */
  running: boolean;
  /** Its first pod passed unchecked while a policy's need was unmet. A tenant can fake that, so it lifts no policy. */
  slipped?: boolean;
  /** One of its pods has been held or refused. */
  stopped: boolean;
  /** Its rollout may have been kept, while its controller was resting or stuck on something else. */
  mayHaveWaited?: boolean;
  wasSuperseded?: boolean;
  /** A need has been unmet ever since it was admitted. */
  unmetSinceBirth?: boolean;
  /** The needs that it surely started under, by source, and all those that it may have. */
  least?: Record<string, Need[]>;
  most: Need[];
  /** The Jobs that had surely met their needs when it started. */
  done?: Need[];
  /** The Jobs that have met their needs at any time since. */
  doneSince?: Need[];
  /** It started on the strength of a `--same-image` Job, which the gate must then remember. */
  migrated?: boolean;
}

/** What a held pod has been through. */
export interface PodPast {
  chain: string[];
  /** The policies that have bound it, and the `edited` of each at the time. */
  policies: Record<string, number>;
  /** As last seen in `held-by`. */
  heldBy: string[];
  /** When it last had an owner: the readings of its annotation, all that was declared, and how its revision stood. */
  recorded: Need[][];
  declared: Declared;
  /** The needs that its superseded ReplicaSet kept include the NeedSet. */
  keptSet?: true;
  /** The step that this was noted at. */
  step: number;
  version: number;
  templateNeeds: Need[];
  revision: string;
  started: Certainty;
  superseded: Certainty;
  /** It waited when this was noted, or its node has restarted since. */
  waits: boolean;
  /** It had started before its node restarted. */
  ran?: boolean;
  /** Set for one that a user created from a held pod. */
  copied?: "debug" | "manifest";
}

export interface Subject {
  origin?: Origin;
  chain: string[];
  selected: boolean;
  revision: Revision;
  superseded: Certainty;
  /** Absent at admission. */
  past?: PodPast;
}

const expanded = (source: Source | undefined, inputs: Inputs) =>
  union(source?.needs ?? [], source?.set && inputs.set.needs);

/** The annotations on a workload and on its template add up. Only a marked pod follows the workload's. */
export function declared(outer: Declaration | undefined, templateNeeds: Need[], inputs: Inputs): Declared {
  const needs = union(expanded(outer, inputs), templateNeeds);
  const direct = union(outer?.needs ?? [], templateNeeds);
  const { mode = "hold" } = outer ?? {};
  return { scope: "pod", ...outer, mode: mode === "init" ? "hold" : mode, inInit: mode === "init", needs, direct };
}

export function declaredFor({ kind, marked, templateNeeds, orphaned }: Origin, inputs: Inputs): Declared {
  const { declaration } = orphaned ?? inputs.workloads[kind]?.manifest ?? {};
  return declared(marked || kind === "Pod" ? declaration : undefined, templateNeeds, inputs);
}

/** Whether a new template of this manifest gets the marker. */
export function getsMarker({ kind, declaration, templateNeeds }: Manifest): boolean {
  return kind !== "Pod" && !!declaration && (checksPods(declaration.mode ?? "hold") || templateNeeds.length > 0);
}

export function policiesHere(inputs: Inputs): AppliedPolicy[] {
  return Object.values(inputs.policies)
    .filter(({ reach }) => reach !== "elsewhere" && reach !== "exempt")
    .map((policy) => ({ ...policy, needs: expanded(policy, inputs) }));
}

export const coversKinds = ({ kinds }: AppliedPolicy, chain: string[]) => !kinds || common(kinds, chain).length > 0;

/** Started rests on evidence: a pod that the gate let through or can see, or else the age of what was never stopped. */
export function hasStarted(
  { started, witnessed, running, slipped, stopped, mayHaveWaited, born }: Revision,
  policy?: AppliedPolicy,
): Certainty {
  if (started === "yes" && (witnessed || (running && !(policy && slipped)))) return "yes";
  if (!policy || stopped || born > policy.edited) return started === "no" ? "no" : "maybe";
  if (started === "yes") return "yes";
  return born < policy.created && policy.scope === "revision" && !mayHaveWaited ? "yes" : "maybe";
}

/** A pod keeps the start that it had when it lost its owner. It may share in a later one, as may one that a user made. */
function startFor({ origin, past, revision }: Subject, policy?: AppliedPolicy): Certainty {
  const started = origin?.kind === "Pod" && !past?.ran ? "no" : hasStarted(revision, policy);
  return started === "yes" && (past?.copied || (!origin && past?.started !== "yes")) ? "maybe" : started;
}

/** Each source has its own scope. A revision that has started needs no Job again, and keeps its terms once superseded. */
function narrow(
  source: string,
  terms: { needs: Need[]; direct?: Need[]; scope: Scope },
  started: Certainty,
  subject: Subject,
): Need[][] {
  const { needs, direct = needs, scope } = terms;
  const setsJobs = without(common(JOBS, needs), direct);
  const { least, most, done = [], doneSince } = subject.revision;
  const kept = [common(needs, least?.[source]), common(needs, most)];
  const spared = [common(done, least?.[source]), union(common(JOBS, most), doneSince)];
  const ofEachPod = either(subject.superseded, kept, [needs]).flatMap((some) =>
    spared.map((jobs) => without(some, union(jobs, setsJobs))),
  );
  const onNode = common<Need>(needs, [SAME_NODE]);
  return either(started, scope === "revision" ? either(subject.superseded, [onNode, []], [onNode]) : ofEachPod, [
    needs,
  ]);
}

/** `reject` and `delay` judge requests. They may yet bind a pod that a user made, or that they held in another mode. */
function ofRequests(claim: Claim, { origin, past }: Subject): Claim {
  const byUser = !origin || origin.kind === "Pod" || past?.copied;
  const open = stopsRequests(claim.mode) && (byUser || past?.heldBy.includes(claim.source));
  return { ...claim, readings: open ? [[], ...claim.readings] : [[]] };
}

function followingOwner(origin: Origin, subject: Subject, inputs: Inputs): Claim {
  const terms = declaredFor(origin, inputs);
  const { mode, needs } = terms;
  const started = startFor(subject);
  // A revision that is superseded before it starts keeps the needs that it had, too.
  const had = declared(origin.marked ? origin.copied : undefined, [], inputs);
  const kept = checksPods(had.mode) && subject.superseded !== "no" && started !== "yes" ? had.needs : [];
  if (!checksPods(mode))
    return ofRequests({ source: ANNOTATION, mode, readings: [needs, union(needs, kept)] }, subject);
  const today = narrow(ANNOTATION, terms, started, subject);
  const sure = subject.superseded === "yes" && started === "no";
  const readings = [...(sure ? [] : today), ...today.map((reading) => union(reading, kept))];
  if (subject.superseded !== "no" && started !== "no") {
    // A need on the old template is still declared there, but perhaps not on the new one.
    const dropped = origin.templateNeeds.filter(
      (need) => !inputs.workloads[origin.kind]?.manifest.templateNeeds.includes(need),
    );
    readings.push(...readings.map((reading) => reading.filter((need) => !dropped.includes(need))));
  }
  // With no declaration left to follow, such a revision keeps its mode as well.
  const isAlone = kept.length > 0 && !inputs.workloads[origin.kind]?.manifest.declaration && needs.length === 0;
  return { source: ANNOTATION, mode: isAlone ? had.mode : mode, readings };
}

/** A hold outlives its owner: the pod follows the owner's declaration as it last stood. */
function followingRecord(past: PodPast, { revision }: Subject, inputs: Inputs): Claim {
  const { templateNeeds, copied } = past;
  let { recorded, declared } = past;
  // The record names the NeedSet, so the pod follows its edits.
  if (declared.set && inputs.set.edited > past.step) {
    declared = { ...declared, needs: union(declared.direct, inputs.set.needs) };
    const asNew =
      checksPods(declared.mode) && recorded.every((reading) => reading.length === past.declared.needs.length);
    const withOwn = recorded.map((reading) => union(declared.needs, without(reading, past.declared.needs)));
    recorded = asNew && past.started === "no" ? [declared.needs] : [declared.needs, [], ...withOwn];
  }
  if (past.keptSet && inputs.set.edited > past.step)
    recorded = [...recorded, declared.needs, ...recorded.map((reading) => union(reading, inputs.set.needs))];
  const readings = [...recorded, ...recorded.map((reading) => union(reading, templateNeeds))];
  // It may share in a start that its revision has had since.
  const spares = declared.scope === "revision" || (past.superseded !== "no" && past.started !== "yes");
  if (revision.started !== "no") readings.push(...(spares ? [[]] : readings.map((some) => without(some, JOBS))));
  // Whoever creates a pod can forge what it says of its revision, so the gate need not believe it.
  if (copied) readings.push(declared.needs);
  return { source: ANNOTATION, mode: declared.mode, readings };
}

function annotationClaim(subject: Subject, inputs: Inputs): Claim {
  const { origin, past } = subject;
  if (!origin || (origin.orphaned && past)) {
    const claim = followingRecord(past!, subject, inputs);
    // An adopted copy may follow its present owner instead.
    return origin && past!.copied
      ? { ...claim, readings: [...claim.readings, declaredFor(origin, inputs).needs] }
      : claim;
  }
  const claim = followingOwner(origin, subject, inputs);
  if (!origin.orphaned) return claim;
  // An orphaned ReplicaSet or Job still makes pods, and nothing says whether they follow it or its former owner.
  return { ...claim, readings: [...claim.readings, declaredFor({ ...origin, orphaned: undefined }, inputs).needs] };
}

/** A tenant's edit sheds no policy, and nor does the loss of an owner. */
export function covers(policy: AppliedPolicy, { chain, selected, past }: Subject): Certainty {
  const now = selected && coversKinds(policy, chain);
  if (!past) return now ? "yes" : "no";
  const bound = past.policies[policy.name];
  const then = coversKinds(policy, past.chain);
  // A copy is admitted anew, and tells only of the policies that were holding its original.
  const follows = !past.copied || (past.copied === "manifest" && past.heldBy.includes(`policy/${policy.name}`));
  if ((now && then) || (bound === policy.edited && follows)) return "yes";
  return coversKinds(policy, chain) || then || bound !== undefined ? "maybe" : "no";
}

function policyClaim(policy: AppliedPolicy, subject: Subject): Claim {
  const { mode, needs } = policy;
  const source = `policy/${policy.name}`;
  if (!checksPods(mode)) return ofRequests({ source, mode, readings: [needs] }, subject);
  const readings = either(covers(policy, subject), narrow(source, policy, startFor(subject, policy), subject), [[]]);
  return { source, mode, readings };
}

/** Takes a `--same-image` need out of the readings if it is met for this version. */
export function forVersion(claims: Claim[], version: number, { migrated }: Inputs, remembered = false): Claim[] {
  const sure = migrated.now.includes(version) || (remembered && migrated.kept.includes(version));
  const met = sure ? "yes" : migrated.ever.includes(version) ? "maybe" : "no";
  return claims.map(({ readings, ...claim }) => {
    const without = readings.map((needs) => needs.filter((need) => need !== SAME_IMAGE));
    return { ...claim, readings: either(met, without, readings) };
  });
}

/** A step outlasts a timeout of one second. Only a need that has failed holds the pod after that. */
function afterTimeout(claim: Claim, { expires }: Source, { failed }: Inputs): Claim {
  if (!expires || claim.mode !== "hold") return claim;
  const readings = claim.readings.flatMap((needs) =>
    common(needs, failed).length > 0 ? [needs] : [[], common<Need>(needs, [SAME_IMAGE])],
  );
  return { ...claim, readings, untilTimeout: claim.readings };
}

/** What the pod's annotation asks for, whether or not it is met. */
export function annotationReadings(subject: Subject, inputs: Inputs): Need[][] {
  return annotationClaim(subject, inputs).readings;
}

/** All sources, together. */
export function claimsOn(subject: Subject, inputs: Inputs): Claim[] {
  const { origin, past, revision } = subject;
  const own = !origin || (origin.orphaned && past) ? past!.declared : declaredFor(origin, inputs);
  const policies = policiesHere(inputs);
  const claims = [annotationClaim(subject, inputs), ...policies.map((policy) => policyClaim(policy, subject))];
  const remembered = revision.migrated && origin && !origin.orphaned;
  return forVersion(claims, (origin ?? past!).version, inputs, remembered).map((claim, index) =>
    afterTimeout(claim, [own, ...policies][index]!, inputs),
  );
}
