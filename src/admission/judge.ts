import { anyCold } from "../core/binding/binding-result.ts";
import { decide, type Decision } from "../core/binding/decide.ts";
import { cachedResult, liveResults } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { adviceFor } from "./advice.ts";
import { Binder, type Bound } from "./binder.ts";
import type { Call, Reply } from "./review.ts";
import type { Subject } from "./subject.ts";
import { WaitingRoom } from "./waiting-room.ts";

/** The longest that live reads may take. A controller's worker has other workloads to see to. */
const READ_MS = { user: 8000, operator: 2000, controller: 2000 };

/** What the modes make of a request's needs. */
export interface Judgement extends Bound {
  decision: Decision;
  /** The request was kept open. */
  waited: boolean;
  /** When its client is to try again, if it is told to. */
  retryAfterSeconds: number;
  /** Until when further reads and writes may take, in epoch ms. */
  deadline: number;
}

/** Judges a pod, workload or other object by its needs, and keeps its request open under `delay`. */
export class Judge {
  readonly binder: Binder;

  constructor(
    private readonly deps: Deps,
    private readonly room: WaitingRoom,
  ) {
    this.binder = new Binder(deps);
  }

  deadlineFor({ situation }: Subject, call: Call): number {
    return Math.min(call.deadline, this.deps.clock.now() + READ_MS[situation.madeBy]);
  }

  async judge(subject: Subject, call: Call): Promise<Judgement> {
    const bound = await this.binder.look(subject, call.selectorDigest, this.deadlineFor(subject, call));
    const decision = decide(bound.results, subject.situation);
    const waited = decision.outcome === "delay" && this.room.hasRoom(subject.namespace);
    const last = waited ? await this.delay(subject, call, bound, decision) : { decision };
    const noRoom = decision.outcome === "delay" && !waited;
    const retryAfterSeconds = noRoom ? this.room.turnAway(`${subject.namespace} ${subject.situation.title}`) : 1;
    return { ...bound, ...last, waited, retryAfterSeconds, deadline: this.deadlineFor(subject, call) };
  }

  private async delay(
    { namespace, situation }: Subject,
    call: Call,
    bound: Bound,
    first: Decision,
  ): Promise<Pick<Judgement, "results" | "decision">> {
    const { engine } = this.deps;
    let [results, decision, lastCached] = [bound.results, first, ""];
    await this.room.wait(namespace, bound.checks, call, async () => {
      const fromCaches = bound.checks.map((check) => cachedResult(engine, check));
      const cached = decide(fromCaches, situation);
      if (cached.outcome === "delay") {
        // The caches may lag behind the live reads, so their message is the better one only once it has changed.
        if (lastCached && lastCached !== cached.message && !anyCold(fromCaches)) decision = cached;
        lastCached = cached.message ?? "";
        return false;
      }
      results = await liveResults(engine, bound.checks, { deadline: call.deadline, allowCached: true });
      decision = decide(results, situation);
      return decision.outcome !== "delay";
    });
    return { results, decision };
  }
}

export function replyTo(subject: Subject, { results, policies, decision, retryAfterSeconds }: Judgement): Reply {
  const { outcome, mode, message, overlooked, warnings } = decision;
  const { title } = subject.situation;
  const advice = adviceFor(subject, results, policies.all);
  if (outcome === "refuse") return { outcome: "refused", mode, title, message, warnings: advice };
  if (outcome !== "admit") return { outcome: "retry", mode, title, message, warnings: advice, retryAfterSeconds };
  return {
    outcome: warnings.length > 0 ? "warned" : "admitted",
    mode,
    title,
    warnings: [...warnings, ...advice],
    overlooked,
  };
}
