import { ANNOTATION } from "../api/keys.ts";
import { recordOf } from "../core/binding/bindings.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { recordOfStart } from "../core/binding/started-under.ts";
import type { Marks } from "../core/held/hold-record.ts";
import type { Pod } from "../core/workloads/pod.ts";
import type { Deps } from "../informers/deps.ts";
import { printable } from "../util/text.ts";
import { before } from "../util/timing.ts";
import type { InitOptions } from "./init-container.ts";
import { Judge, type Judgement, replyTo } from "./judge.ts";
import { podPatch } from "./patches.ts";
import { ADMITTED, type Call, type Reply } from "./review.ts";
import { isChanged, type Subject } from "./subject.ts";

/** How long the API server's copy of a NeedsStatus is allowed for learning that a revision has started. */
const START_KNOWN_MS = 60_000;

/** Holds, refuses or admits a new pod. An update is judged only if it changes the pod's own declaration. */
export async function reviewPod(
  deps: Deps,
  judge: Judge,
  subject: Subject,
  call: Call,
  init?: InitOptions,
): Promise<Reply> {
  if (!isChanged(subject)) return ADMITTED;
  const judgement = await judge.judge(subject, call);
  const { dependent, policies, results, decision, deadline } = judgement;
  const storing = subject.situation.dryRun ? undefined : report(deps, judgement);
  const stored = !storing || (await before(deadline, storing));
  const reply = replyTo(subject, judgement);
  if (decision.outcome !== "admit" || call.phase !== "mutate") return reply;

  // A pod that rests on a remembered Job which cannot be stored now is held until the release controller has stored it.
  const heldBy = stored
    ? decision.heldBy
    : results.flatMap(({ requirement, findings }) => (findings.length > 0 ? requirement.source.text : []));
  const { gateable, takesContainer } = subject.situation;
  const inInit = takesContainer ? results.find(({ requirement }) => requirement.mode === "init") : undefined;
  // A tenant can get past the container, so whatever a policy holds gets the scheduling gate.
  const gated = gateable && heldBy.some((source) => !inInit || source !== ANNOTATION);
  const waits = !gated && inInit !== undefined && heldBy.includes(ANNOTATION);
  const holding = results.filter(isBlocked).map(({ binding }) => binding);
  const marks = (): Marks => {
    const record = recordOf(dependent, policies, holding);
    return { heldBy, revision: dependent.revision, record: gated || waits ? record : recordOfStart(record, results) };
  };
  const onNode = init &&
    inInit && {
      ...init,
      marks: marks(),
      waits,
      needs: printable(inInit.requirement.needs.map(({ text }) => text).join(", "), 1000),
    };
  // Only a gated pod may be created with the held label, so one that waits on its node shows that it was checked instead.
  const checked = waits || (!gated && mayBeDoubted(deps, judgement)) ? dependent.revision : undefined;
  const patch = podPatch(subject.object as Pod, gated ? marks() : undefined, checked, onNode);
  return { ...reply, outcome: gated || waits ? "held" : reply.outcome, patch };
}

/** Whether the API server might take this pod for a waiting revision's, and refuse it unless it bears `kubeneeds.io/checked`. */
function mayBeDoubted({ statuses, revisions, clock }: Deps, { owner, dependent, results }: Judgement): boolean {
  const { started } = revisions.revision(owner, dependent.revision);
  if (started && !revisions.unsaved(owner, "started") && Date.parse(started) < clock.now() - START_KNOWN_MS)
    return false;
  if (results.length > 0) return true;
  // An orphaned ReplicaSet or Job is still named in its former owner's status.
  const naming = [statuses.of(owner), ...statuses.byRevision.get(dependent.revision ?? "")];
  return naming.some((each) => each?.status?.waiting !== undefined);
}

/**
 * Stores a refusal, or the Jobs that a pod is let through on. A review never reports that a revision has started, since
 * anyone who reaches the port can send one. Undefined if there is nothing to store.
 */
function report(
  { revisions, newPods }: Deps,
  { owner, dependent, results, decision }: Judgement,
): Promise<boolean> | undefined {
  const { revision, situation, chain, lost } = dependent;
  if (lost || !revision || decision.heldBy.length > 0) return undefined;
  if (decision.outcome === "admit") {
    if (!situation.gateable && results.length > 0 && !revisions.revision(owner, revision).started)
      newPods.expectPinned(owner.namespace, chain[0]);
    if (!revisions.unsaved(owner, "jobs")) return undefined;
  } else {
    const waits = results.some((result) => isBlocked(result) && !result.binding.started);
    revisions.record(owner, revision, { type: "refused", pod: chain[0], node: dependent.node, waits });
    if (!revisions.unsaved(owner)) return undefined;
  }
  return revisions.save(owner).then(
    () => true,
    () => false,
  );
}
