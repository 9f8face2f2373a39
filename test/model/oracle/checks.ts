// What must be true after every step.
import type { Inputs } from "../inputs.ts";
import type { Action, Attempt, PodSeen, Violation } from "../world.ts";
import { ANNOTATION, blocks, type Certainty, checksPods, type Claim, unmetIn } from "./claims.ts";
import { checkClocks } from "./clocks.ts";
import type { History } from "./history.ts";
import { checkReports } from "./reports.ts";
import { claimsOnRequest, declared } from "./rules.ts";

const refusing = (claims: Claim[]) => claims.filter(({ mode }) => mode === "reject-pods");

/** Whether the gate must refuse or delay the user's request. `after` is the inputs if it does not. */
export function mustStop(action: Action, before: History, after: Inputs): Certainty {
  if (action.do === "copy" || action.do === "restore") {
    // Where the original is in a mode that refuses pods, its copy may be judged as a new pod or as a held one.
    const originals = action.do === "copy" ? [action.pod] : action.pods;
    const ofOriginals = originals.flatMap((pod) => before.claimsOn(pod)).filter(({ mode }) => mode !== "hold");
    return ofOriginals.length > 0 || blocks(claimsOnRequest(action, after), after.met) !== "no" ? "maybe" : "no";
  }
  return blocks(claimsOnRequest(action, after), after.met);
}

function checkPod(pod: PodSeen, action: Action, before: History, now: History): Violation[] {
  const was = before.find(pod.uid);
  if (was && !was.held) return [];
  const { met } = now.inputs;
  const claims = now.claimsOn(pod);
  const blocked = blocks(claims, met);
  const title = `${pod.isJob ? "job" : "pod"}/${pod.name} (${pod.origin?.revision ?? "no owner"})`;
  if (!pod.held) {
    const byHand = action.do === "release" && action.pod.uid === pod.uid;
    if (blocked !== "yes" || byHand || (!was && passesUnchecked(pod, action, now))) return [];
    const unmet = unmetIn("some", claims, met).join(", ");
    return [{ rule: "started early", text: `${title} started without ${unmet}`, final: true }];
  }
  if (blocked === "no") {
    const rule = now.hasRun(pod) ? "blocked what ran" : "stranded";
    return [{ rule, text: `${title} is held by "${pod.heldBy}", though nothing that binds it is unmet` }];
  }
  if (!was && pod.origin && !pod.isJob && blocks(refusing(claims), met) === "yes")
    return [{ rule: "wrong admission", text: `${title} was admitted, and should have been refused`, final: true }];
  return claims
    .filter(
      (claim) => claim.source !== ANNOTATION && blocks([claim], met) === "yes" && !pod.heldBy.includes(claim.source),
    )
    .map(({ source }) => ({ rule: "held-by", text: `${title} waits for ${source}, but names "${pod.heldBy}"` }));
}

/** With the gate down, the API server admits a controller's pod that only revision-scoped policies select. */
function passesUnchecked({ origin }: PodSeen, action: Action, now: History): boolean {
  const hasRevisionPolicy = Object.values(now.inputs.policies).some(({ scope }) => scope === "revision");
  return action.do === "restart-gate" && hasRevisionPolicy && !origin?.marked && origin?.templateNeeds.length === 0;
}

function checkAttempt(attempt: Attempt, now: History): Violation[] {
  if (!attempt.refused || blocks(refusing(now.claimsOn(attempt)), now.inputs.met) !== "no") return [];
  const text = `a pod of ${attempt.top} (${attempt.origin.revision}) is refused, though no source may refuse it`;
  return [{ rule: now.hasRun(attempt) ? "blocked what ran" : "wrong admission", text }];
}

/** The marker follows the declaration when the template changes anyway, and at no other time. */
function checkTemplates(action: Action, before: History, now: History): Violation[] {
  return Object.values(now.seen.templates).flatMap(({ kind, revision, marked }): Violation[] => {
    const was = before.seen.templates[kind];
    if (action.do !== "apply" || action.manifest.kind !== kind || action.manifest.version === action.was?.version) {
      const text = `the template of the ${kind} went from ${was?.revision} to ${revision}`;
      return was?.revision === revision && was.marked === marked ? [] : [{ rule: "rolled", text, final: true }];
    }
    const { declaration, templateNeeds } = action.manifest;
    const followed = declaration && (checksPods(declared(declaration, []).mode) || templateNeeds.length > 0);
    if (marked === Boolean(followed && kind !== "Pod")) return [];
    return [{ rule: "wrong admission", text: `the ${kind} ${marked ? "has" : "lacks"} the marker`, final: true }];
  });
}

export function check(action: Action, before: History, now: History): Violation[] {
  const violations = [
    ...checkTemplates(action, before, now),
    ...now.seen.pods.flatMap((pod) => checkPod(pod, action, before, now)),
    ...now.seen.attempts.flatMap((attempt) => checkAttempt(attempt, now)),
    ...checkClocks(action, before, now),
  ];
  // A report of a wrong hold would only repeat that violation.
  return violations.length > 0 ? violations : checkReports(now);
}
