import { anyCold, type BindingResult } from "../core/binding/binding-result.ts";
import { recordOf } from "../core/binding/bindings.ts";
import { explainHold, isBlocked, withoutDetails } from "../core/binding/decide.ts";
import { hasFailed } from "../core/binding/finding.ts";
import type { Source } from "../core/declarations/source.ts";
import type { HeldPod, PodGroupKey } from "../core/held/held-pod.ts";
import { currentRecord, type Marks } from "../core/held/hold-record.ts";
import type { EventSpec } from "../holds/events.ts";
import type { Condition } from "../holds/holdable.ts";
import { announce, holdableOf } from "../holds/holdables.ts";
import type { Deps } from "../informers/deps.ts";
import { isSameJson } from "../util/json.ts";
import type { Evaluation } from "../verdicts/evaluation.ts";
import { Controller } from "./controller.ts";
import { decideHold, evaluateGroup, holdAt } from "./state.ts";
import { watchGroups } from "./watches.ts";
import { PRIORITY, type WriteLimiter } from "./write-limiter.ts";

/** Lets a release go first, and gathers the pods of one rollout. */
const GATHER_MS = 10;

interface Changes {
  marks?: Marks;
  condition?: Condition;
  events: EventSpec[];
}

/** Keeps each held pod's marks, condition and Events current. It runs on the leader, keyed by group of alike pods. */
export class PodStatusController extends Controller {
  /** The version of each pod that was last written to. Until the watch brings the next, there is nothing new to say. */
  private readonly writtenTo = new WeakSet<HeldPod>();

  constructor(
    deps: Deps,
    private readonly writes: WriteLimiter,
  ) {
    super(deps, { what: "write a pod's condition or Event", watch: watchGroups, maxBackoffMs: 30_000 });
  }

  override enqueue(key: PodGroupKey): void {
    if (this.deps.lease.isLeader) this.queue.addAfter(key, GATHER_MS);
    else this.subscriptions.set(key, []);
  }

  protected async reconcile(key: PodGroupKey): Promise<void> {
    const hold = this.deps.lease.isLeader ? holdAt(this.deps, key) : undefined;
    this.subscriptions.set(key, hold?.checks ?? []);
    if (!hold) return this.queue.forget(key);
    const writing = hold.pods.flatMap((pod) => {
      const { marks, condition } = this.changesTo(pod, hold);
      const priority = marks ? PRIORITY.urgent : pod.condition ? PRIORITY.routine : PRIORITY.newHold;
      return marks || condition ? this.writes.run(priority, () => this.write(pod)) : [];
    });
    await Promise.all(writing);
  }

  private async write(queued: HeldPod): Promise<void> {
    const { client, heldPods, lease } = this.deps;
    const pod = heldPods.latest(queued);
    if (!lease.isLeader || !pod?.gated) return;
    const { marks, condition, events } = this.changesTo(pod, evaluateGroup(this.deps, pod.group));
    for (const event of events) await announce(client, pod, event);
    // Both are written only against the version that was read, so neither lands on a pod that has been released.
    const version = marks ? await holdableOf(pod).setMarks(client, pod, marks) : pod.resourceVersion;
    if (condition && version) await holdableOf(pod).setCondition(client, pod, condition, version);
    if (marks || condition) this.writtenTo.add(pod);
  }

  private changesTo(pod: HeldPod, hold: Evaluation): Changes {
    const { policies, heldPods, revisions, clock } = this.deps;
    const { dependent, results } = hold;
    const { release, heldBy, overdue, nextAt } = decideHold(this.deps, hold, pod);
    if (nextAt < Infinity) this.queue.addAfter(pod.key, nextAt - clock.now());
    // A cache that has yet to arrive is not worth a write.
    if (anyCold(results) || this.writtenTo.has(pod)) return { events: [] };
    if (release) return refusedRelease(pod, heldPods.releaseRefusals.get(pod.uid));

    const { group } = pod;
    const holding = results.filter(isBlocked).map(({ binding }) => binding);
    // The pod may outlive its revision's history, and must not then wait for a Job that the revision had done with.
    const { started, startedUnder } = revisions.revision(hold.owner, dependent.revision);
    const record = group.record
      ? {
          ...currentRecord(dependent, dependent.record ?? group.record),
          ...(started && { started: true, startedUnder }),
        }
      : recordOf(dependent, policies.inForce(pod.namespace), holding);
    const texts = (sources: readonly Source[]): string[] => sources.map(({ text }) => text);
    const { marksOf } = holdableOf(pod);
    const wanted = marksOf({ heldBy: texts(heldBy), revision: group.revision, record });
    const marked = marksOf({ heldBy: texts(group.heldBy), revision: group.revision, record: group.record });
    // The owner may only be on its way, and a record made without it would be wrong for good.
    const stale = (!dependent.lost || group.record) && (!pod.labelled || !isSameJson(wanted, marked));
    return { marks: stale ? wanted : undefined, ...conditionFor(pod, results, overdue) };
  }
}

function refusedRelease(pod: HeldPod, answer: string | undefined): Changes {
  const [reason, message] = ["ReleaseRefused", `No need holds it, but the API server refuses its release: ${answer}`];
  if (answer === undefined || pod.condition?.message === message) return { events: [] };
  return { condition: { status: "False", reason, message }, events: [{ type: "Warning", reason, message }] };
}

function conditionFor(pod: HeldPod, results: readonly BindingResult[], overdue: boolean): Omit<Changes, "marks"> {
  const failed = results.some(({ unmet }) => unmet.some(hasFailed));
  const reason = overdue ? "HoldTimedOut" : failed ? "NeedFailed" : "Held";
  const message = explainHold(withoutDetails(results));
  if (pod.condition?.message === message && pod.condition.reason === reason) return { events: [] };
  const needs = explainHold(results);
  const events: EventSpec[] = [];
  if (!pod.condition) events.push({ type: "Normal", reason: "Held", message: `Held for ${needs}` });
  if (overdue)
    events.push({ type: "Warning", reason: "HoldTimedOut", message: `Still held after its timeout, for ${needs}` });
  if (failed) events.push({ type: "Warning", reason: "NeedFailed", message: `A need has failed: ${needs}` });
  return { condition: { status: "False", reason, message }, events };
}
