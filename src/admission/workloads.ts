import { RESTORED } from "../api/keys.ts";
import { templatePath } from "../api/kinds.ts";
import { cachedResult, type LiveOptions, liveResult } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { anyCold, type BindingResult } from "../core/binding/binding-result.ts";
import { recordOf } from "../core/binding/bindings.ts";
import { type Decision, decide, isBlocked } from "../core/binding/decide.ts";
import { type Finding, isCold } from "../core/binding/finding.ts";
import type { Pod } from "../core/workloads/pod.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import { before } from "../util/timing.ts";
import { adviceFor } from "./advice.ts";
import { Binder, type Bound } from "./binder.ts";
import { withTrueNotices } from "./notices.ts";
import { holdPatch, setEntries } from "./patches.ts";
import type { Call, Patch, Reply } from "./review.ts";
import type { Subject } from "./subject.ts";
import type { WaitingRoom } from "./waiting-room.ts";

/** The longest that live reads may take. A controller's worker has other workloads to see to. */
const PATIENCE_MS = { user: 8000, operator: 2000, controller: 2000 };
/** kubectl and Helm try eleven times, so a request that was not kept open is told to stay away for longer. */
const RETRY_SECONDS = { soon: 1, turnedAway: 10 };

/** Judges workloads and pods by their needs. */
export class WorkloadJudge {
  private readonly binder: Binder;

  constructor(
    private readonly deps: Deps,
    private readonly room: WaitingRoom,
  ) {
    this.binder = new Binder(deps);
  }

  async judge(subject: Subject, call: Call): Promise<Reply> {
    const { situation, namespace } = subject;
    const deadline = Math.min(call.deadline, Date.now() + PATIENCE_MS[situation.madeBy]);
    const bound = await this.binder.bind(subject, call.matched, deadline);
    const looked = this.look(bound, subject, deadline);
    let results = Array.isArray(looked) ? looked : await looked;
    let decision = decide(results, situation);

    const waits = decision.outcome === "delay" && this.room.hasRoom(namespace);
    if (waits) {
      let last = "";
      await this.room.wait(namespace, bound.checks, call, async () => {
        // The caches may lag behind what was just read live, so whatever would end the wait is confirmed.
        const cached = decide(this.cached(bound), situation);
        if (cached.outcome === "delay") {
          if (last && last !== cached.message && !anyCold(this.cached(bound))) decision = cached;
          last = cached.message ?? "";
          return false;
        }
        results = await this.live(bound, { deadline: call.deadline, allowCached: true });
        decision = decide(results, situation);
        return decision.outcome !== "delay";
      });
    }
    const notices = results.some(({ action, unmet }) => action === "notice" && unmet.length > 0);
    if (notices && decision.outcome === "admit" && situation.kind !== "Pod") {
      results = await withTrueNotices(this.deps, subject, bound, results, deadline);
      decision = decide(results, situation);
    }
    const storing = situation.dryRun ? undefined : this.store(bound, results, decision);
    // A pod that rests on a remembered Job which cannot be stored now is held until the release controller has stored it.
    if (storing && !(await before(deadline, storing)) && decision.outcome === "admit")
      decision.heldBy = results.flatMap(({ requirement, findings }) =>
        findings.length > 0 ? requirement.source.text : [],
      );
    return this.reply(subject, call, bound, { results, decision, waits });
  }

  /** Labels the template of a restored workload that a policy would refuse, so that the policy holds its pods instead. */
  async restorePatch(subject: Subject, call: Call): Promise<Patch> {
    const deadline = Math.min(call.deadline, Date.now() + PATIENCE_MS.user);
    const results = await this.live(await this.binder.bind(subject, call.matched, deadline), { deadline });
    const stopped = results.some(
      (result) => isPolicy(result.requirement) && ["refuse", "delay"].includes(result.action) && isBlocked(result),
    );
    const labels = [...templatePath(subject.situation.kind), "metadata", "labels"];
    return stopped ? setEntries(subject.object, labels, { [RESTORED]: "true" }) : [];
  }

  private cached({ checks }: Bound): BindingResult[] {
    return checks.map((check) => cachedResult(this.deps.engine, check));
  }

  private live({ checks }: Bound, options: LiveOptions): Promise<BindingResult[]> {
    return Promise.all(checks.map((check) => liveResult(this.deps.engine, check, options)));
  }

  /** From the caches, unless they are cold, would refuse, or have yet to prove themselves for this revision. */
  private look(bound: Bound, { situation }: Subject, deadline: number): BindingResult[] | Promise<BindingResult[]> {
    if (bound.held) return bound.held;
    // This also starts the caches, so that `lookFirst` finds them warm after its live reads.
    const cached = this.cached(bound);
    if (bound.trustCaches) return this.lookFirst(bound, deadline);
    const stops = cached.some(({ action, unmet }) => (action === "refuse" || action === "delay") && unmet.length > 0);
    if (!stops && !anyCold(cached)) return cached;
    const needsLiveRead = (finding: Finding): boolean => (stops ? finding.state !== "ready" : isCold(finding));
    return this.live(bound, { needsLiveRead, deadline, allowCached: situation.madeBy !== "user" });
  }

  /** One apply often replaces a dependency and its dependent together, so a cached `ready` may be last release's. */
  private async lookFirst(bound: Bound, deadline: number): Promise<BindingResult[]> {
    const live = await this.live(bound, { deadline, allowCached: true });
    const cached = this.cached(bound);
    if (live.every((result, index) => isBlocked(result) === isBlocked(cached[index] ?? result))) bound.trustCaches?.();
    return live;
  }

  /**
   * Stores a refusal, or the Jobs that a pod is let through on. A review never stores that a revision has started, since
   * anyone who reaches the port can send one. Undefined if there is nothing to store.
   */
  private store(
    { owner, dependent }: Bound,
    results: readonly BindingResult[],
    decision: Decision,
  ): Promise<boolean> | undefined {
    const { statuses, adoption, newPods } = this.deps;
    const { revision, situation, chain } = dependent;
    if (!owner || !revision || decision.heldBy.length > 0) return undefined;
    const history = statuses.history(owner);
    if (decision.outcome === "admit") {
      if (!situation.gateable && results.length > 0 && !history.get("started", revision))
        newPods.expectPinned(owner.namespace, chain[0]);
      if (!history.unsaved("jobs")) return undefined;
    } else {
      if (results.some((result) => isBlocked(result) && !result.binding.started)) history.stop(revision);
      history.refuse(revision, chain[0]);
      if (!history.unsaved()) return undefined;
    }
    return adoption.save(owner).then(
      () => true,
      () => false,
    );
  }

  private reply(
    subject: Subject,
    { phase }: Call,
    { dependent, policies }: Bound,
    { results, decision, waits }: { results: BindingResult[]; decision: Decision; waits: boolean },
  ): Reply {
    const { situation } = subject;
    const { outcome, mode, message, overlooked, heldBy } = decision;
    const { title } = situation;
    const advice = adviceFor(subject, results, policies.all);
    if (outcome === "refuse") return { outcome: "refused", mode, title, message, warnings: advice };
    if (outcome !== "admit") {
      const retryAfterSeconds = waits || outcome === "retry" ? RETRY_SECONDS.soon : RETRY_SECONDS.turnedAway;
      return { outcome: "retry", mode, title, message, warnings: advice, retryAfterSeconds };
    }

    const gating = phase === "mutate" && situation.gateable;
    const held = gating && heldBy.length > 0;
    const holding = held ? results.filter(isBlocked).map(({ binding }) => binding) : [];
    const marks = held
      ? { heldBy, revision: dependent.revision, record: recordOf(dependent, policies, holding) }
      : undefined;
    return {
      outcome: held ? "held" : decision.warnings.length > 0 ? "warned" : "admitted",
      mode,
      title,
      warnings: [...decision.warnings, ...advice],
      overlooked,
      patch: gating ? holdPatch(subject.object as Pod, marks) : undefined,
    };
  }
}
