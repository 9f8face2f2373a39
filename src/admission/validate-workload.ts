import { CHECKED } from "../api/keys.ts";
import { rollsOut, templatePath } from "../api/kinds.ts";
import { REPLICA_SETS } from "../api/resource.ts";
import { resultOf } from "../core/binding/binding-result.ts";
import { decide } from "../core/binding/decide.ts";
import type { PresentRevision } from "../core/binding/dependents.ts";
import { modeFor, refusesWorkloads } from "../core/declarations/requirement.ts";
import { isWaiting } from "../core/status/revision.ts";
import { observedWorkload } from "../core/workloads/rollout.ts";
import { declarationOf, type Workload } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { listAll } from "../kube/list.ts";
import { formatSelector, fromLabels } from "../needs/selector.ts";
import { textAt } from "../readiness/fields.ts";
import { before } from "../util/timing.ts";
import { refOf } from "../verdicts/evaluation.ts";
import { foresee, storeDecisions } from "./foresee.ts";
import { Judge, replyTo } from "./judge.ts";
import { newCycleWarnings } from "./new-cycle.ts";
import { ADMITTED, type Call, type Reply } from "./review.ts";
import { isChanged, type Subject } from "./subject.ts";

/** Judges a built-in workload, and records what will happen to its pods before its controller can act on it. */
export async function validateWorkload(deps: Deps, judge: Judge, given: Subject, call: Call): Promise<Reply> {
  const { object, self, situation } = given;
  if (situation.madeBy === "controller") return ADMITTED;
  const mark = textAt(object, ...templatePath(self.kind), "metadata", "annotations", CHECKED);
  if (self.uid && mark.startsWith(self.uid))
    return {
      outcome: "refused",
      title: situation.title,
      message: `only the gate sets ${CHECKED}; remove it from the template`,
    };

  const top = { ...observedWorkload(object), kind: self.kind };
  const present = await presentRevisionOf(deps, given, top, judge.deadlineFor(given, call));
  const subject = isRollback(deps, given, present) ? { ...given, situation: { ...situation, rollback: true } } : given;
  const judgement = await judge.judge(subject, call);
  // Resuming a rollout or lowering a partition is never refused, but may move a rollout on.
  if (isChanged(subject) && judgement.decision.outcome !== "admit") return replyTo(subject, judgement);

  const foreseen = await foresee(deps, subject, { top, present, judgement });
  if (!situation.dryRun && !(await storeDecisions(deps, subject, foreseen, judgement.deadline)) && foreseen.kept) {
    const message = `${situation.title} has unmet needs, and the gate cannot write the NeedsStatus that keeps its old pods`;
    return { outcome: "retry", title: situation.title, message, retryAfterSeconds: 1 };
  }
  if (!isChanged(subject)) return ADMITTED;
  // A notice foretells a hold, so it lists only the needs that will bind the next pod.
  const results = judgement.results.map((result) => {
    if (result.action !== "notice") return result;
    const ofPod = foreseen.results.find(
      ({ requirement }) => requirement.source.text === result.requirement.source.text,
    );
    return resultOf(result.binding, ofPod?.findings ?? []);
  });
  const reply = replyTo(subject, { ...judgement, results, decision: decide(results, subject.situation) });
  const cycles = await newCycleWarnings(deps, subject, judgement.results, judgement.deadline);
  return { ...reply, warnings: [...(reply.warnings ?? []), ...cycles] };
}

/** An update may keep the present revision or, as `kubectl rollout undo` does, go back to an earlier one. */
async function presentRevisionOf(
  { client, workloads, policies }: Deps,
  { namespace, self, situation, templateChanged }: Subject,
  top: Workload,
  deadline: number,
): Promise<PresentRevision> {
  const cached = workloads.presentRevision(namespace, top);
  if (!situation.update) return { name: cached.name };
  if (cached.name || top.kind !== "Deployment" || !templateChanged) return cached;
  // The cache leaves out a ReplicaSet with no pods and no history. That one counts only for its age, or as a rollback.
  const declaration = declarationOf([self]);
  const refuses = declaration && refusesWorkloads(modeFor(declaration, situation));
  if (!refuses && policies.inNamespace(namespace).length === 0) return cached;
  const labelSelector = formatSelector(fromLabels(self.podLabels ?? {}));
  const listing = listAll(client, { resource: REPLICA_SETS, namespace, labelSelector }).catch(() => undefined);
  const sets = ((await before(deadline, listing)) ?? []).map(observedWorkload);
  const set = sets.find(({ owner, digest }) => owner?.uid === top.uid && digest === top.digest);
  return { name: set?.uid, born: set?.created };
}

/** Under `reject` and `delay` no start is recorded, so an earlier revision that never waited counts as started. */
function isRollback(
  { revisions }: Deps,
  { namespace, self, situation, templateChanged }: Subject,
  { name }: PresentRevision,
): boolean {
  if (!situation.update || !templateChanged || !name || !rollsOut(self.kind)) return false;
  return !isWaiting(revisions.revision(refOf(namespace, self), name));
}
