import { anyCold, type BindingResult } from "../core/binding/binding-result.ts";
import { isBlocked } from "../core/binding/decide.ts";
import type { Planned } from "../core/binding/dependent.ts";
import { presentPod, type PresentRevision } from "../core/binding/dependents.ts";
import { isCold } from "../core/binding/finding.ts";
import type { KeptRollout, Waiting } from "../core/status/needs-status.ts";
import { keepsOldPods } from "../core/status/old-pods.ts";
import type { Workload } from "../core/workloads/workload.ts";
import { liveResults } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { numberAt } from "../readiness/fields.ts";
import { messageOf } from "../util/log.ts";
import { before, pause } from "../util/timing.ts";
import { evaluateDependent, type Evaluation, refOf } from "../verdicts/evaluation.ts";
import { hasOldPods, keepingOf } from "../verdicts/kept-rollout.ts";
import { decisionsChange, waitingOf } from "../verdicts/waiting.ts";
import type { Judgement } from "./judge.ts";
import type { Subject } from "./subject.ts";

/** The API server reads the status and the webhook entries through watches, as the gate does. They get this long. */
const ECHO_MS = 1000;
const ECHO_POLL_MS = 2;

/** What the next pod of a workload under review will meet, and what the API server must know of that. */
export interface Foreseen {
  results: BindingResult[];
  waiting?: Waiting;
  kept?: KeptRollout;
}

export async function foresee(
  deps: Deps,
  { namespace, old, situation, templateChanged }: Subject,
  { top, present, judgement }: { top: Workload; present: PresentRevision; judgement: Judgement },
): Promise<Foreseen> {
  const { engine, policies } = deps;
  const ref = refOf(namespace, top);
  const hasPods = (numberAt(old?.status, "replicas") ?? numberAt(old?.status, "currentNumberScheduled") ?? 0) > 0;
  const rolling = situation.update && (hasOldPods(deps, ref, top) ?? hasPods);
  const inForce = templateChanged ? judgement.policies : policies.inForce(namespace);
  const look = async (pod: Planned): Promise<Evaluation> => {
    const cached = evaluateDependent(deps, { ...pod, ...presentPod(namespace, top, present) }, ref, undefined, inForce);
    // A stale `ready` would cost a running pod, so an update with old pods at stake reads everything live.
    if (!rolling && !anyCold(cached.results)) return cached;
    const options = { deadline: judgement.deadline, allowCached: true, needsLiveRead: rolling ? undefined : isCold };
    return { ...cached, results: await liveResults(engine, cached.checks, options) };
  };

  const next = await look(presentPod(namespace, top, present));
  // A ReplicaSet or Job that has an owner is reported under that owner.
  if (top.owner) return { results: next.results };
  const mayBeKept = rolling && (top.kind === "DaemonSet" || next.results.some(isBlocked));
  const kept = mayBeKept ? (await keepingOf(deps, ref, top, look)).kept : undefined;
  return { results: next.results, waiting: waitingOf(deps, ref, top, [next]), kept };
}

/** Stores that a workload waits, or that its rollout is kept. False if that failed. The leader clears what is over. */
export async function storeDecisions(
  { statuses, revisions, lacksKeptEntry, clock, log }: Deps,
  { namespace, self, old, situation }: Subject,
  { waiting, kept }: Foreseen,
  deadline: number,
): Promise<boolean> {
  if (!waiting && !kept) return true;
  const ref = refOf(namespace, self);
  const change = decisionsChange(statuses.of(ref), { waiting, keptRollout: kept });
  const saving = revisions.save(ref, { ...change, admitting: !situation.update }).then(
    () => true,
    (error: unknown) => void log.warn("cannot record that a workload waits", { namespace, error: messageOf(error) }),
  );
  if (!(await before(deadline, saving))) return false;
  const until = Math.min(deadline, clock.now() + ECHO_MS);
  // Only a new generation is worth the wait for its entry. The controllers would undo a decision about the present one.
  const awaitsEntry = kept && keepsOldPods(kept) && kept.generation > (old?.metadata?.generation ?? 0);
  const isPending = ({ template }: KeptRollout): boolean =>
    statuses.of(ref)?.status?.keptRollout?.template !== template || (awaitsEntry === true && lacksKeptEntry(ref.uid));
  while (kept && isPending(kept) && clock.now() < until) await pause(ECHO_POLL_MS);
  return true;
}
