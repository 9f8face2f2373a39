// What must be true after every step.
import type { Action, Attempt, PodSeen, Violation } from "../world.ts";
import { ANNOTATION, beforeTimeouts, blocks, type Claim, unmetIn } from "./claims.ts";
import { checkClocks } from "./clocks.ts";
import type { History } from "./history.ts";
import { checkReports } from "./reports.ts";
import { checkRollouts } from "./rollouts.ts";
import { declaredFor, getsMarker } from "./rules.ts";
import { isRestarted } from "./starts.ts";

const refusing = (claims: Claim[]) => claims.filter(({ mode }) => mode === "reject-pods");

function checkPod(pod: PodSeen, action: Action, before: History, now: History): Violation[] {
  const was = before.find(pod.uid);
  if (was && !was.held && !pod.held && !isRestarted(pod, action)) return [];
  const { met } = now.inputs;
  const claims = now.claimsOn(pod);
  const blocked = blocks(claims, met);
  const title = `${pod.isJob ? "job" : "pod"}/${pod.name} (${pod.origin?.revision ?? "no owner"})`;
  if (!pod.held) {
    const byHand = action.do === "release" && action.pod.uid === pod.uid;
    if (blocked !== "yes" || byHand || before.mayPassUnchecked(pod, action, now.inputs)) return [];
    const unmet = unmetIn("some", claims, met).join(", ");
    return [{ rule: "started early", text: `${title} started without ${unmet}`, final: true }];
  }
  if (now.inputs.outage === "down") return [];
  if (blocked === "no") {
    const rule = now.hasRun(pod) ? "blocked what ran" : "stranded";
    return [{ rule, text: `${title} is held by "${pod.heldBy}", though nothing that binds it is unmet` }];
  }
  const metMeanwhile = action.do === "blink" ? [...met, action.need] : met;
  if (!was && pod.origin && !pod.isJob && blocks(refusing(claims), metMeanwhile) === "yes")
    return [{ rule: "wrong admission", text: `${title} was admitted, and should have been refused`, final: true }];
  return claims
    .filter(
      (claim) => claim.source !== ANNOTATION && blocks([claim], met) === "yes" && !pod.heldBy.includes(claim.source),
    )
    .map(({ source }) => ({ rule: "held-by", text: `${title} waits for ${source}, but names "${pod.heldBy}"` }));
}

/** A controller's new pod waits where its mode says. A tenant can get past the container, so a policy never rests on it. */
function checkPlace(pod: PodSeen, before: History, now: History): Violation[] {
  if (!pod.held || pod.isJob || !pod.origin || pod.origin.orphaned || before.find(pod.uid)) return [];
  const policies = now.claimsOn(pod).filter(({ source }) => source !== ANNOTATION);
  const [mustGate, mayGate] = [policies, beforeTimeouts(policies)].map((claims) => blocks(claims, now.inputs.met));
  const { inInit } = declaredFor(pod.origin, now.inputs);
  if (pod.gated ? !inInit || mayGate !== "no" : inInit && mustGate !== "yes") return [];
  const text = `pod/${pod.name} waits ${pod.gated ? "behind the scheduling gate" : "on its node"}, against its mode`;
  return [{ rule: "wrong admission", text, final: true }];
}

/** With the gate down, the API server may refuse only a revision that was waiting and has not started. */
function mayBeRefused(attempt: Attempt, before: History, now: History): boolean {
  if (now.inputs.outage !== "down") return blocks(refusing(now.claimsOn(attempt)), now.inputs.met) !== "no";
  const waited = blocks(beforeTimeouts(before.claimsOn(attempt)), before.inputs.met) !== "no";
  return waited && before.hasStarted(attempt) !== "yes";
}

function checkAttempt(attempt: Attempt, before: History, now: History): Violation[] {
  if (!attempt.refused || mayBeRefused(attempt, before, now)) return [];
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
    if (marked === getsMarker(action.manifest)) return [];
    return [{ rule: "wrong admission", text: `the ${kind} ${marked ? "has" : "lacks"} the marker`, final: true }];
  });
}

export function check(action: Action, before: History, now: History): Violation[] {
  const violations = [
    ...checkTemplates(action, before, now),
    ...now.seen.pods.flatMap((pod) => checkPod(pod, action, before, now)),
    ...now.seen.pods.flatMap((pod) => checkPlace(pod, before, now)),
    ...now.seen.attempts.flatMap((attempt) => checkAttempt(attempt, before, now)),
    ...checkRollouts(action, before, now),
    ...checkClocks(action, before, now),
  ];
  // A report of a wrong hold would only repeat that violation.
  return violations.length > 0 || now.inputs.outage === "down" ? violations : checkReports(now);
}
