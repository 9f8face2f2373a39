import { RESTORED } from "../api/keys.ts";
import { templatePath } from "../api/kinds.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { isPolicy, modeFor } from "../core/declarations/requirement.ts";
import { declarationOf } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { Judge, replyTo } from "./judge.ts";
import { inheritsMarker, markerPatch } from "./marker.ts";
import { setEntries } from "./patches.ts";
import { ADMITTED, type Call, type Patch, type Reply } from "./review.ts";
import { isChanged, type Subject } from "./subject.ts";
import { suspensionPatch } from "./suspend.ts";

/** Marks a workload's pod template, and suspends a Job. One under `warn` is judged here too: its only entry is a mutating one. */
export async function mutateWorkload(deps: Deps, judge: Judge, subject: Subject, call: Call): Promise<Reply> {
  const { object, old, self, situation } = subject;
  if (situation.madeBy === "controller") {
    const marking = inheritsMarker(self) ? markerPatch(object, old) : [];
    return { ...ADMITTED, patch: [...marking, ...(await suspensionPatch(deps, subject, call))] };
  }
  const declaration = declarationOf([self]);
  const warns = declaration && modeFor(declaration, situation) === "warn" && isChanged(subject);
  const reply = warns ? replyTo(subject, await judge.judge(subject, call)) : { ...ADMITTED, title: situation.title };
  const restoring = situation.restored && call.selectorDigest ? await restorePatch(judge, subject, call) : [];
  const suspending = await suspensionPatch(deps, subject, call);
  return { ...reply, patch: [...markerPatch(object, old), ...restoring, ...suspending] };
}

/** Labels the template of a restored workload that a policy would refuse, so that the policy holds its pods instead. */
async function restorePatch(judge: Judge, subject: Subject, call: Call): Promise<Patch> {
  const { results } = await judge.binder.look(subject, call.selectorDigest, judge.deadlineFor(subject, call), {
    allLive: true,
  });
  const stopped = results.some(
    (result) => isPolicy(result.requirement) && ["refuse", "delay"].includes(result.action) && isBlocked(result),
  );
  const labels = [...templatePath(subject.situation.kind), "metadata", "labels"];
  return stopped ? setEntries(subject.object, labels, { [RESTORED]: "true" }) : [];
}
