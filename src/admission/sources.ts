import { LRUCache } from "lru-cache";
import { isDeepStrictEqual } from "node:util";
import type { Lineage } from "../engine/workloads.ts";
import { type Ask, askOf, lostOwner } from "../engine/binding-results.ts";
import type { Dependent } from "../controllers/dependent.ts";
import type { Dependents } from "../controllers/dependents.ts";
import type { Deps } from "../engine/deps.ts";
import { type Action, actionFor, modeFor } from "../policy/decide.ts";
import { coversObject, exemptsUser, type Policy } from "../policy/needs-policy.ts";
import { nodeOf, type Pod, revisionOf } from "../policy/pod.ts";
import { isSameNode, type Requirement } from "../policy/requirement.ts";
import { type Chain, declarationOf, topOf } from "../policy/workload.ts";
import type { Call } from "./review.ts";
import type { Subject } from "./subject.ts";

export interface Source {
  ask: Ask;
  action: Action;
}

/** Everything that has a say in one request. */
export interface Sources {
  sources: Source[];
  policies: readonly Policy[];
  dependent?: Dependent;
  /** Of a built-in controller's pod. */
  revision?: string;
  /** Set for a revision whose pods the caches have not yet been right about. Call it once they are. */
  trustCaches?: () => void;
}

/** Finds the annotations and policies that bind a workload, and which of their needs are still to be checked. */
export class SourceFinder {
  private readonly familiar = new LRUCache<string, true>({ max: 20_000 });
  private readonly births = new LRUCache<string, number>({ max: 20_000 });

  constructor(
    private readonly deps: Deps,
    private readonly dependents: Dependents,
  ) {}

  async find(subject: Subject, matched: Call["matched"], deadline: number): Promise<Sources> {
    const { workloads, tenancy } = this.deps;
    const { namespace, self, situation } = subject;
    const isPod = situation.kind === "Pod";
    const revision = isPod && situation.madeBy === "controller" && !situation.update ? revisionOf(self) : undefined;
    const cached: Lineage = isPod ? workloads.lineage(namespace, self) : { chain: [self] };
    const first = revision !== undefined && !this.familiar.has(revision);
    const { chain, lost } = first || cached.lost ? await workloads.liveLineage(namespace, self, deadline) : cached;
    const believed: Chain = revision ? chain : [self];

    const known = this.cachedPolicies(namespace, matched);
    const inNamespace = subject.templateChanged
      ? (known ?? (await this.livePolicies(namespace, matched, deadline)))
      : [];
    const policies = inNamespace.filter((policy) => selects(policy, subject, { chain, lost }));
    const declaration = lost && self.marked ? lostOwner(lost) : declarationOf(chain);
    if (!declaration && policies.length === 0) return { sources: [], policies };

    const dependent =
      revision && !lost
        ? this.dependents.of(namespace, topOf(chain))
        : situation.update
          ? this.dependents.get(namespace, self.uid)
          : undefined;
    const node = isPod ? nodeOf(subject.object as Pod) : undefined;
    const where = { namespace, node, recall: dependent?.recall, ...tenancy };
    const started = dependent?.hasStarted(revision) ?? false;
    // A revision that has been held cannot be older than its policy, whatever has been edited since.
    const dated =
      revision &&
      !started &&
      !dependent?.memory.get("held", revision) &&
      policies.some(({ requirement }) => requirement.scope === "revision");
    const since = (policy: Policy): number => this.deps.policies.enforcedSince(policy, namespace);
    const born = dated ? await this.birthOf(subject, revision, Math.max(...policies.map(since)), deadline) : Infinity;

    const sources: Source[] = [];
    const add = (requirement: Requirement, past: boolean): void => {
      const action = actionFor(requirement, situation);
      if (!action) return;
      const over = past && requirement.scope === "revision";
      const needs = over
        ? requirement.needs.filter(isSameNode)
        : isPod
          ? requirement.needs
          : requirement.needs.filter((need) => !isSameNode(need));
      sources.push({ ask: askOf(over ? { ...requirement, errors: [] } : requirement, needs, believed, where), action });
    };
    if (declaration) add(declaration, started);
    for (const policy of policies) add(policy.requirement, started || (born < Infinity && born < since(policy)));

    const agree = (): boolean =>
      isDeepStrictEqual(declarationOf(workloads.lineage(namespace, self).chain), declaration);
    const trustCaches = first ? () => void (agree() && this.familiar.set(revision, true)) : undefined;
    return { sources, policies, dependent, revision, trustCaches };
  }

  private async birthOf(
    { namespace, self }: Subject,
    revision: string,
    since: number,
    deadline: number,
  ): Promise<number> {
    const born = this.births.get(revision) ?? (await this.deps.workloads.birthOf(namespace, self, since, deadline));
    if (born !== undefined) this.births.set(revision, born);
    return born ?? Infinity;
  }

  /** Undefined if the API server called for a policy that the caches do not show in this namespace. */
  private cachedPolicies(namespace: string, matched: string | undefined): readonly Policy[] | undefined {
    const policies = this.deps.policies.inNamespace(namespace);
    const agreed =
      matched === undefined || (this.deps.policies.knows(namespace) && policies.some(({ place }) => place === matched));
    return agreed ? policies : undefined;
  }

  private async livePolicies(
    namespace: string,
    matched: string | undefined,
    deadline: number,
  ): Promise<readonly Policy[]> {
    const policies = await this.deps.policies.liveInNamespace(namespace, deadline);
    if (!policies) throw new Error(`cannot tell which policies cover this namespace (entry ${matched})`);
    return policies;
  }
}

function selects(policy: Policy, { user, situation }: Subject, { chain, lost }: Lineage): boolean {
  const mode = modeFor(policy.requirement, situation);
  if ((mode === "reject" || mode === "delay") && exemptsUser(policy, user)) return false;
  return coversObject(policy, lost ? [...chain, { ...lost, marked: false }] : chain);
}
