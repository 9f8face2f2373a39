// No deadline runs during a hold. A Job that stays suspended is checked as a held pod, in checks.ts.
import { MAY_FAIL, PROBED } from "../steps.ts";
import type { Action, PodSeen, Violation } from "../world.ts";
import { ANNOTATION, beforeTimeouts, blocks, type Claim, common, unmetIn } from "./claims.ts";
import type { History } from "./history.ts";
import { isResumedByHand } from "./starts.ts";

const holding = (claims: Claim[]) => claims.filter(({ mode }) => mode === "hold");

/** A new Job is suspended exactly if its pod would be held, and is resumed only when a held pod could go. */
function checkJob(job: PodSeen, action: Action, before: History, now: History): Violation[] {
  const { met } = now.inputs;
  const claims = now.claimsOn(job);
  const wrong = (rule: Violation["rule"], text: string) => [{ rule, text: `job/${job.name} ${text}`, final: true }];
  const unmet = unmetIn("some", claims, met).join(", ");
  if (before.find(job.uid)) {
    const early = !job.held && blocks(claims, met) === "yes" && !isResumedByHand(job, action);
    return early ? wrong("started early", `was resumed without ${unmet}`) : [];
  }
  if (before.seen.activeJobs.some(({ uid }) => uid === job.uid))
    return job.held ? wrong("blocked what ran", "was suspended after it had started") : [];
  const surelyMet = job.held ? met.filter((need) => need !== PROBED) : met;
  if (blocks(holding(job.held ? beforeTimeouts(claims) : claims), surelyMet) !== (job.held ? "no" : "yes")) return [];
  return job.held
    ? wrong("wrong admission", "was suspended, though no source would hold its pod")
    : wrong("deadline ran", `was not suspended, though its pod waits for ${unmet}`);
}

/** The Deployment's current revision, if a source with a timeout surely holds its pods and no need can have failed. */
function revisionInTimedHold(history: History): string | undefined {
  const { inputs, seen } = history;
  const { deadline, declaration } = inputs.workloads.Deployment?.manifest ?? {};
  const current = seen.templates.Deployment;
  if (!deadline || !declaration || declaration.expires || !current?.marked) return undefined;
  const claims = [...seen.pods.filter(({ held }) => held), ...seen.kept.map(({ next }) => next)]
    .filter(({ origin }) => origin?.kind === "Deployment" && origin.revision === current.revision)
    .flatMap((pod) => history.claimsOn(pod));
  const timed = holding(claims).filter(({ source }) => source === ANNOTATION);
  const unmet = claims.flatMap(({ readings }) => readings.flat()).filter((need) => !inputs.met.includes(need));
  return blocks(timed, inputs.met) === "yes" && common(unmet, MAY_FAIL).length === 0 ? current.revision : undefined;
}

/** The deadline may pass in the step that begins or ends such a hold, since it runs for part of that step. */
function checkProgressDeadline(before: History, now: History): Violation[] {
  const exceeded = now.seen.deadlineExceeded;
  if (!exceeded || exceeded.afterCrash || before.seen.deadlineExceeded) return [];
  const revision = revisionInTimedHold(now);
  if (!revision || revision !== revisionInTimedHold(before)) return [];
  const text = `deployment/app (${revision}) passed its progress deadline during a hold that has a timeout`;
  return [{ rule: "deadline ran", text, final: true }];
}

export function checkClocks(action: Action, before: History, now: History): Violation[] {
  const jobs = [...now.seen.pods.filter(({ isJob }) => isJob), ...now.seen.activeJobs];
  return [...jobs.flatMap((job) => checkJob(job, action, before, now)), ...checkProgressDeadline(before, now)];
}
