import { before } from "../util/timing.ts";
import { type Answer, cachedAnswer, isCold, liveAnswer } from "../engine/binding-results.ts";
import type { Dependents } from "../controllers/dependents.ts";
import type { Deps } from "../engine/deps.ts";
import { type Decision, decide, isBlocked, type Judged } from "../policy/decide.ts";
import type { Finding } from "../policy/finding.ts";
import type { Pod } from "../policy/pod.ts";
import { adviceFor } from "./advice.ts";
import { holdPatch } from "./patches.ts";
import type { Call, Reply } from "./review.ts";
import { type Source, SourceFinder, type Sources } from "./sources.ts";
import type { Subject } from "./subject.ts";
import type { WaitingRoom } from "./waiting-room.ts";

/** The longest that live reads may take. A controller's worker has other workloads to see to. */
const PATIENCE_MS = { user: 8000, operator: 2000, controller: 2000 };
/** kubectl and Helm try eleven times, so a request that was not kept open is told to stay away for longer. */
const RETRY_SECONDS = { waited: 1, turnedAway: 10 };

type Verdict = Judged & Answer;

function verdictOf({ requirement, findings, unmet }: Answer, action: Judged["action"]): Verdict {
  return { requirement, findings, unmet, action };
}

/** Judges workloads and pods by their needs. */
export class WorkloadJudge {
  private readonly finder: SourceFinder;

  constructor(
    private readonly deps: Deps,
    dependents: Dependents,
    private readonly room: WaitingRoom,
  ) {
    this.finder = new SourceFinder(deps, dependents);
  }

  async judge(subject: Subject, call: Call): Promise<Reply> {
    const { situation, namespace } = subject;
    const deadline = Math.min(call.deadline, Date.now() + PATIENCE_MS[situation.madeBy]);
    const found = await this.finder.find(subject, call.matched, deadline);
    const looked = this.look(found, subject, deadline);
    let judged = Array.isArray(looked) ? looked : await looked;
    let decision = decide(judged, situation);

    const waits = decision.outcome === "delay" && this.room.hasRoom(namespace);
    if (waits) {
      let last = "";
      await this.room.wait(
        namespace,
        found.sources.map(({ ask }) => ask),
        call,
        async () => {
          // The caches may lag behind what was just read live, so whatever would end the wait is confirmed.
          const cached = decide(this.cached(found), situation);
          if (cached.outcome === "delay") {
            if (last && last !== cached.message && !this.cached(found).some(({ findings }) => findings.some(isCold)))
              decision = cached;
            last = cached.message ?? "";
            return false;
          }
          judged = await this.settle(found.sources, { doubt: () => true, deadline: call.deadline, allowCached: true });
          decision = decide(judged, situation);
          return decision.outcome !== "delay";
        },
      );
    }
    const starts = found.revision && !situation.dryRun && decision.outcome === "admit" && decision.heldBy.length === 0;
    // If it cannot be stored now, the pod is held until the releaser has stored it.
    if (starts && !(await this.remember(found, deadline)))
      decision.heldBy = judged.map(({ requirement }) => requirement.source);
    return this.reply(subject, call, found, { judged, decision, waits });
  }

  private cached({ sources }: Sources): Verdict[] {
    return sources.map(({ ask, action }) => verdictOf(cachedAnswer(this.deps.engine, ask), action));
  }

  private settle(sources: readonly Source[], options: Parameters<typeof liveAnswer>[2]): Promise<Verdict[]> {
    const one = async ({ ask, action }: Source): Promise<Verdict> =>
      verdictOf(await liveAnswer(this.deps.engine, ask, options), action);
    return Promise.all(sources.map(one));
  }

  /** From the caches, unless they are cold, would refuse, or have yet to prove themselves for this revision. */
  private look(found: Sources, { situation }: Subject, deadline: number): Verdict[] | Promise<Verdict[]> {
    const cached = this.cached(found);
    if (found.trustCaches) return this.lookFirst(found, deadline);
    const stops = cached.some(
      (source) => (source.action === "refuse" || source.action === "delay") && source.unmet.length > 0,
    );
    if (!stops && !cached.some(({ findings }) => findings.some(isCold))) return cached;
    const doubt = (finding: Finding): boolean => (stops ? finding.state !== "ready" : isCold(finding));
    return this.settle(found.sources, { doubt, deadline, allowCached: situation.madeBy !== "user" });
  }

  /** One apply often replaces a dependency and its dependent together, so a cached `ready` may be last release's. */
  private async lookFirst(found: Sources, deadline: number): Promise<Verdict[]> {
    const live = await this.settle(found.sources, { doubt: () => true, deadline, allowCached: true });
    const cached = this.cached(found);
    if (live.every((source, index) => isBlocked(source) === isBlocked(cached[index] ?? source))) found.trustCaches?.();
    return live;
  }

  private reply(
    subject: Subject,
    { phase }: Call,
    found: Sources,
    { judged, decision, waits }: { judged: Verdict[]; decision: Decision; waits: boolean },
  ): Reply {
    const { situation } = subject;
    const { outcome, mode, message, overlooked, heldBy } = decision;
    const { title } = situation;
    const advice = adviceFor(subject, judged, found.policies);
    if (outcome === "refuse") return { outcome: "refused", mode, title, message, warnings: advice };
    if (outcome === "delay")
      return {
        outcome: "retry",
        mode,
        title,
        message,
        warnings: advice,
        retryAfterSeconds: waits ? RETRY_SECONDS.waited : RETRY_SECONDS.turnedAway,
      };

    const gating = phase === "mutate" && situation.gateable;
    const patch = gating ? holdPatch(subject.object as Pod, heldBy, found.revision) : undefined;
    const warnings = [...decision.warnings, ...advice];
    const held = gating && heldBy.length > 0;
    return {
      outcome: held ? "held" : decision.warnings.length > 0 ? "warned" : "admitted",
      mode,
      title,
      warnings,
      overlooked,
      patch,
    };
  }

  /** Stores what this pod's start rests on. For all but a revision's first pod there is nothing to store. */
  private async remember({ dependent, revision, sources }: Sources, deadline: number): Promise<boolean> {
    if (!dependent || !revision) return true;
    if (sources.some(({ ask }) => ask.requirement.scope === "revision")) dependent.note("started", revision);
    if (!dependent.memory.unsaved) return true;
    const saved = dependent.memory.save().then(
      () => true,
      () => false,
    );
    // A revision that had started already is not held for want of a record.
    return (await before(deadline, saved)) === true || sources.every(({ ask }) => ask.needs.length === 0);
  }
}
