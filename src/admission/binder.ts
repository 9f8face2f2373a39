import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { RECORD } from "../api/keys.ts";
import { anyCold, type BindingResult } from "../core/binding/binding-result.ts";
import type { Policies } from "../core/binding/bindings.ts";
import { isBlocked } from "../core/binding/decide.ts";
import type { Dependent, Reviewed } from "../core/binding/dependent.ts";
import { recordInPlaceOf } from "../core/binding/dependents.ts";
import { isCold, isUnmet } from "../core/binding/finding.ts";
import { originalOf } from "../core/held/held-pod.ts";
import { declarationFor, declaredBy, type HoldRecord, parseRecord } from "../core/held/hold-record.ts";
import { arrivesWaiting, heldBy, nodeOf, type Pod } from "../core/workloads/pod.ts";
import { isSuperseded, revisionOf } from "../core/workloads/rollout.ts";
import { type Lineage, topOf } from "../core/workloads/workload.ts";
import { cachedResult, liveResults } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { before } from "../util/timing.ts";
import { evaluateDependent, type Evaluation, refOf } from "../verdicts/evaluation.ts";
import type { Call } from "./review.ts";
import type { Subject } from "./subject.ts";

/** Everything that has a say in one request, and how that stands. */
export interface Bound extends Evaluation {
  policies: Policies;
}

const NO_POLICIES: Policies = { all: [], since: () => 0 };
/** The record of a pod that was running, and is restored before its owner. It makes the pod wait for that owner's needs. */
const AWAITS_OWNER: HoldRecord = { kinds: [] };

/** Works out what binds a request, by live reads where the caches may be behind. */
export class Binder {
  /** The revisions for which the caches have once agreed with live reads. */
  private readonly trusted = new LRUCache<string, true>({ max: 20_000 });
  private readonly births = new LRUCache<string, number>({ max: 20_000 });

  constructor(private readonly deps: Deps) {}

  /** The one place that chooses between the caches and live reads. */
  async look(
    subject: Subject,
    selectorDigest: Call["selectorDigest"],
    deadline: number,
    { allLive = false } = {},
  ): Promise<Bound> {
    const { engine, workloads } = this.deps;
    const { namespace, self, situation } = subject;
    const isPod = situation.kind === "Pod";
    const revision = isPod && situation.madeBy === "controller" && !situation.update ? revisionOf(self) : undefined;
    const first = revision !== undefined && !this.trusted.has(revision);
    const bind = (lineage: Lineage): Promise<Bound> =>
      this.bind(lineage, subject, { revision, first, selectorDigest, deadline });

    // 1. A pod that the caches hold needs no live read: it cannot start on a stale cache, and the watch will free it.
    const lineage: Lineage = isPod ? workloads.lineage(namespace, self) : { chain: [self] };
    const cached = lineage.lost || (first && isSuperseded(lineage.chain)) ? undefined : await bind(lineage);
    if (cached && first && isHeldByWatchedObject(cached.results)) return cached;

    // 2. The owners are read live if the caches lack one, or have yet to prove themselves for this revision.
    const bound = cached && !first ? cached : await bind(await workloads.liveLineage(namespace, self, deadline));

    // 3. So are all needs then. One apply often replaces a dependency and its dependent, so `ready` may be last release's.
    if (first || allLive) {
      const results = await liveResults(engine, bound.checks, { deadline, allowCached: !allLive });
      if (first && this.cachesAgree(bound, results)) this.trusted.set(revision, true);
      return { ...bound, results };
    }

    // 4. Otherwise a need is read live only if its cache is cold, or if it would stop the request.
    const stops = bound.results.some(
      ({ action, unmet }) => (action === "refuse" || action === "delay") && unmet.length > 0,
    );
    if (!stops && !anyCold(bound.results)) return bound;
    const options = { needsLiveRead: stops ? isUnmet : isCold, deadline, allowCached: situation.madeBy !== "user" };
    return { ...bound, results: await liveResults(engine, bound.checks, options) };
  }

  private cachesAgree({ dependent, checks }: Bound, live: readonly BindingResult[]): boolean {
    const { engine, workloads } = this.deps;
    const { namespace, chain, record } = dependent;
    const declared = [workloads.lineage(namespace, chain[0]), dependent].map((each) => declarationFor(each, record));
    const blocked = [checks.map((check) => cachedResult(engine, check)), live].map((results) => results.map(isBlocked));
    return [declared, blocked].every(([fromCaches, fromReads]) => isDeepStrictEqual(fromCaches, fromReads));
  }

  private async bind(
    { chain, lost }: Lineage,
    subject: Subject,
    {
      revision,
      first,
      selectorDigest,
      deadline,
    }: Pick<Call, "selectorDigest" | "deadline"> & { revision?: string; first: boolean },
  ): Promise<Bound> {
    const { revisions } = this.deps;
    const { namespace, self, situation, user, object } = subject;
    const owner = refOf(namespace, revision && !lost ? topOf(chain) : self);
    // A ReplicaSet or Job that has just been orphaned or adopted still has its history under its former owner.
    const unknown = revision !== undefined && Object.keys(revisions.revision(owner, revision)).length === 0;
    const inheriting = (first || unknown) && !lost ? revisions.inherit(owner) : undefined;
    if (inheriting) await before(deadline, inheriting);

    const known =
      subject.templateChanged && !subject.byLabel ? this.cachedPolicies(namespace, selectorDigest) : NO_POLICIES;
    const policies = known ?? (await this.livePolicies(namespace, selectorDigest, deadline));
    const node = situation.kind === "Pod" ? nodeOf(object as Pod) : undefined;
    const record = situation.gateable || situation.takesContainer ? this.carriedRecord(subject) : undefined;
    const dependent: Reviewed = { stage: "review", namespace, chain, lost, situation, user, revision, node, record };
    const { started, held } = revisions.revision(owner, revision);
    if (revision && !started && !held && policies.all.length > 0)
      dependent.born = await this.birthOf(dependent, revision, policies, deadline);
    return { ...evaluateDependent(this.deps, dependent, owner, undefined, policies), policies };
  }

  /** A pod that arrives waiting was restored or copied, or has passed another of our entries a moment ago. */
  private carriedRecord({ namespace, object, self, situation }: Subject): HoldRecord | undefined {
    const pod = object as Pod;
    if (!arrivesWaiting(pod)) return situation.restored && self.marked && !self.owner ? AWAITS_OWNER : undefined;
    const own = parseRecord(pod.metadata?.annotations?.[RECORD]);
    const original =
      own || self.owner || self.inner ? undefined : originalOf(pod, this.deps.heldPods.values(namespace));
    if (!original) {
      const { selectedBy = [], ...rest } = recordInPlaceOf(self, heldBy(pod));
      return { ...rest, ...own, selectedBy: [...selectedBy, ...(own?.selectedBy ?? [])] };
    }
    const { group } = original;
    const record = { ...recordInPlaceOf(group.self, group.heldBy), kinds: group.record?.kinds ?? [] };
    const inherited = declaredBy(this.deps.workloads.lineage(namespace, group.self), group.record);
    const { inner } = group.self;
    return {
      ...record,
      declared: inherited && { ...inherited, layers: [...inherited.layers, ...(inner ? [inner] : [])] },
    };
  }

  private async birthOf(
    { namespace, chain }: Dependent,
    revision: string,
    { all, since: sinceOf }: Policies,
    deadline: number,
  ): Promise<number | undefined> {
    const since = Math.max(0, ...all.filter(({ requirement }) => requirement.scope === "revision").map(sinceOf));
    const born = this.births.get(revision) ?? (await this.deps.workloads.birthOf(namespace, chain, since, deadline));
    if (born !== undefined) this.births.set(revision, born);
    return born;
  }

  /** Undefined if the API server called for a policy that the caches do not show in this namespace. */
  private cachedPolicies(namespace: string, selectorDigest: string | undefined): Policies | undefined {
    const policies = this.deps.policies.inForce(namespace);
    const agreed =
      selectorDigest === undefined ||
      (this.deps.policies.knows(namespace) &&
        policies.all.some(({ selectorDigest }) => selectorDigest === selectorDigest));
    return agreed ? policies : undefined;
  }

  private async livePolicies(
    namespace: string,
    selectorDigest: string | undefined,
    deadline: number,
  ): Promise<Policies> {
    const covering = await this.deps.policies.liveInNamespace(namespace, deadline);
    if (!covering) throw new Error(`cannot tell which policies cover this namespace (entry ${selectorDigest})`);
    return this.deps.policies.inForce(namespace, covering);
  }
}

function isHeldByWatchedObject(results: readonly BindingResult[]): boolean {
  return (
    !anyCold(results) &&
    results.every(({ action }) => action === "hold") &&
    results.some(({ unmet }) => unmet.some(({ need, state }) => need.kind === "object" && state !== "unknown"))
  );
}
