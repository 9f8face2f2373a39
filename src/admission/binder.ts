import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { RECORD } from "../api/keys.ts";
import { cachedResult, type Check, checksOf } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { anyCold, type BindingResult } from "../core/binding/binding-result.ts";
import { type Binding, bindings, type Dependent, type Policies } from "../core/binding/bindings.ts";
import { claimedOwner, recordInPlaceOf, revisionHistory } from "../core/binding/dependents.ts";
import { originalOf } from "../core/held/held-pod.ts";
import { declarationFor, declaredBy, type HoldRecord, parseRecord } from "../core/held/hold-record.ts";
import { heldBy, isGated, nodeOf, type Pod } from "../core/workloads/pod.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import { isSuperseded, revisionOf } from "../core/workloads/rollout.ts";
import { type Lineage, topOf, type WorkloadRef } from "../core/workloads/workload.ts";
import { before } from "../util/timing.ts";
import type { Call } from "./review.ts";
import type { Subject } from "./subject.ts";

/** Everything that has a say in one request. */
export interface Bound {
  dependent: Dependent;
  policies: Policies;
  checks: Check[];
  /** The workload whose history it shares. */
  owner?: WorkloadRef;
  /** Set for a revision whose pods the caches have not yet been right about. Call it once they are. */
  trustCaches?: () => void;
  /** Set instead if the caches hold such a pod. These results are final: later ones might admit it with no live read. */
  held?: BindingResult[];
}

/** Gathers what `bindings` needs to know about a request, by live reads where the caches may be behind. */
export class Binder {
  private readonly trusted = new LRUCache<string, true>({ max: 20_000 });
  private readonly births = new LRUCache<string, number>({ max: 20_000 });

  constructor(
    private readonly deps: Pick<
      Deps,
      "engine" | "workloads" | "policies" | "heldPods" | "statuses" | "adoption" | "tenancy"
    >,
  ) {}

  async bind(subject: Subject, matched: Call["matched"], deadline: number): Promise<Bound> {
    const { workloads } = this.deps;
    const { namespace, self, situation } = subject;
    const isPod = situation.kind === "Pod";
    const revision = isPod && situation.madeBy === "controller" && !situation.update ? revisionOf(self) : undefined;
    const cached: Lineage = isPod ? workloads.lineage(namespace, self) : { chain: [self] };
    const first = revision !== undefined && !this.trusted.has(revision);
    const bindTo = (lineage: Lineage): Promise<Bound> =>
      this.bindTo(lineage, subject, { revision, first, matched, deadline });
    if (!first && !cached.lost) return await bindTo(cached);
    if (!cached.lost && !isSuperseded(cached.chain)) {
      const bound = await bindTo(cached);
      const held = bound.checks.map((check) => cachedResult(this.deps.engine, check));
      if (holdsAnyway(held)) return { ...bound, held };
    }

    const bound = await bindTo(await workloads.liveLineage(namespace, self, deadline));
    const { dependent } = bound;
    const agree = (): boolean =>
      isDeepStrictEqual(
        declarationFor(workloads.lineage(namespace, self), dependent.record),
        declarationFor(dependent, dependent.record),
      );
    return first ? { ...bound, trustCaches: () => void (agree() && this.trusted.set(revision, true)) } : bound;
  }

  private async bindTo(
    { chain, lost }: Lineage,
    subject: Subject,
    { revision, first, matched, deadline }: Pick<Call, "matched" | "deadline"> & { revision?: string; first: boolean },
  ): Promise<Bound> {
    const { statuses, adoption, tenancy } = this.deps;
    const { namespace, self, situation, user, object } = subject;
    const top = revision && !lost ? topOf(chain) : situation.update ? self : undefined;
    const owner = top && { namespace, kind: top.kind, name: top.name, uid: top.uid };
    const inheriting = owner && first ? adoption.inherit(owner) : undefined;
    if (inheriting) await before(deadline, inheriting);

    const known = subject.templateChanged ? this.cachedPolicies(namespace, matched) : { all: [], since: () => 0 };
    const policies = known ?? (await this.livePolicies(namespace, matched, deadline));
    const node = situation.kind === "Pod" ? nodeOf(object as Pod) : undefined;
    const record = situation.gateable ? this.carriedRecord(subject) : undefined;
    const dependent: Dependent = { namespace, chain, lost, situation, user, revision, node, record };
    const bind = (): Binding[] =>
      bindings(dependent, policies, revisionHistory(owner && statuses.history(owner), revision));

    let bound = bind();
    const undecided = revision ? bound.filter(({ requirement, started }) => isPolicy(requirement) && !started) : [];
    if (revision && undecided.length > 0 && !(owner && statuses.history(owner).get("held", revision))) {
      const spares = undecided.some(({ requirement }) => requirement.scope === "revision");
      dependent.born = await this.birthOf(
        dependent,
        revision,
        spares ? Math.max(...policies.all.map(policies.since)) : 0,
        deadline,
      );
      bound = bind();
    }

    const claimed = record && claimedOwner(dependent);
    const memories = [owner, claimed && { ...claimed, namespace }].map((each) =>
      each ? statuses.history(each) : undefined,
    );
    return { dependent, policies, checks: checksOf(bound, tenancy, ...memories), owner };
  }

  /** A pod that arrives with our gate was restored or copied, or has passed another of our entries a moment ago. */
  private carriedRecord({ namespace, object, self, situation }: Subject): HoldRecord | undefined {
    const pod = object as Pod;
    // A pod that was running is restored before its owner, which has its needs. This record makes it wait for that owner.
    if (!isGated(pod)) return situation.restored && self.marked && !self.owner ? { kinds: [] } : undefined;
    const own = parseRecord(pod.metadata?.annotations?.[RECORD]);
    const original =
      own || self.owner || self.inner ? undefined : originalOf(pod, this.deps.heldPods.pods.values(namespace));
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
    since: number,
    deadline: number,
  ): Promise<number | undefined> {
    const born = this.births.get(revision) ?? (await this.deps.workloads.birthOf(namespace, chain, since, deadline));
    if (born !== undefined) this.births.set(revision, born);
    return born;
  }

  /** Undefined if the API server called for a policy that the caches do not show in this namespace. */
  private cachedPolicies(namespace: string, matched: string | undefined): Policies | undefined {
    const policies = this.deps.policies.inForce(namespace);
    const agreed =
      matched === undefined ||
      (this.deps.policies.knows(namespace) && policies.all.some(({ place }) => place === matched));
    return agreed ? policies : undefined;
  }

  private async livePolicies(namespace: string, matched: string | undefined, deadline: number): Promise<Policies> {
    const covering = await this.deps.policies.liveInNamespace(namespace, deadline);
    if (!covering) throw new Error(`cannot tell which policies cover this namespace (entry ${matched})`);
    return this.deps.policies.inForce(namespace, covering);
  }
}

/** Live reads keep a pod from starting on a stale cache. One that a watched object holds needs none: the watch frees it. */
function holdsAnyway(results: readonly BindingResult[]): boolean {
  return (
    !anyCold(results) &&
    results.every(({ action }) => action === "hold") &&
    results.some(({ unmet }) => unmet.some(({ need, state }) => need.kind === "object" && state !== "unknown"))
  );
}
