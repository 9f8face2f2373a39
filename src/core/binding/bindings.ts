import type { Need } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { type Action, actionFor, modeFor, type Situation } from "./decide.ts";
import { declarationFor, declaredBy, type HoldRecord, recordedChain, wasSuperseded } from "../held/hold-record.ts";
import type { User } from "../workloads/makers.ts";
import { exemptsUser, type Policy } from "../policies/needs-policy.ts";
import { isPolicy, isSameNode, refusesWorkloads, type Requirement } from "../declarations/requirement.ts";
import { afterRestore, holdsInstead } from "./restore.ts";
import { isSuperseded } from "../workloads/rollout.ts";
import type { Source } from "../declarations/source.ts";
import { type Chain, declarationOf, imagesOf, type Lineage, topOf } from "../workloads/workload.ts";

/** A pod or workload that is asked about: one under review, one that is held, or one that is yet to be made. */
export interface Dependent extends Lineage {
  namespace: string;
  situation: Omit<Situation, "title">;
  user?: User;
  /** Only a built-in controller's pod has one, and only its owners are believed. */
  revision?: string;
  /** When that revision came to be, in epoch ms. */
  born?: number;
  node?: string;
  /** It is yet to be made, so it has no node for `--same-node`. */
  planned?: boolean;
  /** Of a held pod, or of a new one that arrives with the gate. */
  record?: HoldRecord;
  /** Set for a pod that is held already. */
  heldBy?: readonly Source[];
}

/** The policies that cover the dependent's namespace. */
export interface Policies {
  all: readonly Policy[];
  /** Since when a policy has been enforced there, in epoch ms. */
  since(policy: Policy): number;
}

/** What the gate remembers of the dependent's revision. */
export interface RevisionHistory {
  /** One of its pods was let through. */
  started?: boolean;
  /** One of its pods was held or refused. */
  stopped?: boolean;
  /** The needs that it started under. Without `started`, only its controller's status says that it runs. */
  startedUnder?: readonly string[];
}

/** What one source asks of one dependent. */
export interface Binding {
  requirement: Requirement;
  action: Action;
  needs: readonly Need[];
  /** This source counts the revision as started. */
  started: boolean;
  /** The needs that the revision started under, unless its start rests on its age. */
  startedUnder?: readonly string[];
  namespace: string;
  node?: string;
  images?: readonly string[];
  /** The dependent as it was admitted, which decides whether it provides a need itself. */
  chain: Chain;
}

/**
 * What binds a pod or workload. Admission, release, status, `why`, `audit` and `lint` all ask here, so they give one
 * answer. docs/holds.md states the five rules.
 */
export function bindings(dependent: Dependent, policies: Policies, history: RevisionHistory = {}): Binding[] {
  const { namespace, node, record, heldBy, born = Infinity } = dependent;
  const chain = admittedChain(dependent);
  const images = (heldBy && record?.images) || imagesOf(dependent.chain);
  const found: Binding[] = [];
  const add = (declared: Requirement, evidence: () => boolean, policy?: Policy): void => {
    const action = actionOf(declared, dependent, policy);
    if (!action) return;
    const started = history.started || (heldBy && record?.started) || evidence();
    // A start that was recorded without its needs is held to all of them.
    const startedUnder =
      history.startedUnder ??
      (history.started ? declared.needs.map(({ text }) => text) : heldBy && record?.startedUnder);
    const needs = needsOf(declared, dependent, started, startedUnder);
    // A mistake in today's declaration is the business of whatever is still checked against all of it.
    const spared = started && (declared.scope === "revision" || superseded(dependent));
    const requirement = spared && declared.errors.length > 0 ? { ...declared, errors: [] } : declared;
    found.push({ requirement, action, needs, started, startedUnder, namespace, node, images, chain });
  };

  const declaration = declarationFor(dependent, record);
  // A tenant can make a controller count a pod that is not its own, so a policy does not take that as evidence.
  if (declaration) add(declaration, () => history.startedUnder !== undefined);
  for (const policy of policies.all) {
    if (!selects(policy, dependent, chain) || exempts(policy, dependent)) continue;
    add(policy.requirement, () => !history.stopped && born < Infinity && born < policies.since(policy), policy);
  }
  return found;
}

/** A new pod's record is its author's word, so only a held pod's counts. */
function superseded(dependent: Dependent): boolean {
  return wasSuperseded(dependent, dependent.heldBy && dependent.record);
}

function admittedChain({ chain, revision, record, heldBy }: Dependent): Chain {
  if (heldBy && record) return recordedChain(chain, record);
  return revision === undefined ? [chain[0]] : chain;
}

/** A claimed owner counts here, since it can only bring more policies. */
function kindsOf({ chain, lost, record }: Dependent): string[] {
  const kinds = chain.map(({ kind }) => kind);
  if (lost) kinds.push(lost.kind);
  return record ? [...new Set([...record.kinds, ...kinds])] : kinds;
}

function matchesObject({ objectSelector, kinds }: Policy, dependent: Dependent, [self]: Chain): boolean {
  return matches(objectSelector, self.labels) && kindsOf(dependent).some((kind) => kinds.includes(kind));
}

function selects(policy: Policy, dependent: Dependent, chain: Chain): boolean {
  return matchesObject(policy, dependent, chain) || (dependent.record?.selectedBy?.includes(policy.name) ?? false);
}

function exempts(policy: Policy, { situation, user, record, heldBy }: Dependent): boolean {
  if (!refusesWorkloads(modeFor(policy.requirement, situation))) return false;
  return heldBy ? (record?.exempt?.includes(policy.name) ?? false) : user !== undefined && exemptsUser(policy, user);
}

/** A held pod waits for every source that would stop it if it were new, and for those that hold it already. */
function actionOf(
  requirement: Requirement,
  { situation, heldBy, chain }: Dependent,
  policy?: Policy,
): Action | undefined {
  const action = afterRestore(actionFor(requirement, situation), situation, chain[0], policy);
  if (!heldBy) return action;
  const holdsAlready = heldBy.some(({ text }) => text === requirement.source.text);
  return requirement.mode !== "warn" && (action !== undefined || holdsAlready) ? "hold" : undefined;
}

function needsOf(
  requirement: Requirement,
  dependent: Dependent,
  started: boolean,
  startedUnder: readonly string[] = [],
): readonly Need[] {
  const { chain, situation, planned } = dependent;
  const placed = situation.kind === "Pod" && !planned;
  const needs =
    placed || !requirement.needs.some(isSameNode)
      ? requirement.needs
      : requirement.needs.filter((need) => !isSameNode(need));
  if (!started) return needs;
  if (requirement.scope === "revision") return needs.filter(isSameNode);
  if (isPolicy(requirement) && holdsInstead(requirement, chain[0])) return [];
  if (!superseded(dependent)) return needs;

  const declared = isPolicy(requirement) || !isSuperseded(chain) ? needs : (declarationOf([topOf(chain)])?.needs ?? []);
  return needs.filter(({ text }) => startedUnder.includes(text) && declared.some((need) => need.text === text));
}

/** The needs that a revision starts under, when these bindings let its first pod through. */
export function termsOf(passed: readonly Pick<Binding, "needs">[]): string[] {
  return [...new Set(passed.flatMap(({ needs }) => needs.map(({ text }) => text)))];
}

/**
 * The needs that a revision starts under, when its controller has made `pod` with no gate. Undefined if the gate has
 * nothing to remember of it.
 */
export function termsOfUngated(pod: Dependent, policies: Policies, history: RevisionHistory): string[] | undefined {
  const [self, owner, top] = pod.chain;
  const old = isSuperseded(pod.chain);
  // A Deployment may have moved on already. Its ReplicaSet keeps a copy of the annotations that it last had as the newest.
  const chain: Chain =
    old && top && owner?.kind === "ReplicaSet" ? [self, owner, { ...top, outer: owner.outer }] : pod.chain;
  const passed = bindings({ ...pod, chain }, policies, history);
  // A marked pod may have nothing to pass yet, as under `warn`. Its owner's next edit must still find it started.
  if (passed.length === 0 && !history.stopped && !self.marked) return undefined;
  return [...new Set([...((old && history.startedUnder) || []), ...termsOf(passed)])];
}

/** The record for a pod that `holding` hold. A record that the pod came with counts only where it adds needs. */
export function recordOf(dependent: Dependent, policies: Policies, holding: readonly Binding[]): HoldRecord {
  const { chain, lost, revision, record } = dependent;
  const some = (test: (policy: Policy) => boolean): string[] | undefined => {
    const names = policies.all.filter(test).map(({ name }) => name);
    return names.length > 0 ? names : undefined;
  };
  const startedUnder = [...new Set(holding.flatMap((binding) => binding.startedUnder ?? []))];
  const owners = [...chain.slice(1), ...(lost ? [{ ...lost, labels: undefined }] : [])];
  return {
    labels: chain[0].labels,
    kinds: kindsOf(dependent),
    owners:
      revision === undefined ? undefined : owners.map(({ kind, name, uid, labels }) => ({ kind, name, uid, labels })),
    images: revision === undefined ? undefined : imagesOf(chain),
    declared: declaredBy(dependent, record),
    exempt: some((policy) => exempts(policy, dependent)),
    selectedBy: some((policy) => selects(policy, dependent, chain) && !matchesObject(policy, dependent, chain)),
    since: revision !== undefined && chain[1]?.timedOut ? chain[1].created : undefined,
    started: (holding.length > 0 && holding.every(({ started }) => started)) || undefined,
    startedUnder: startedUnder.length > 0 ? startedUnder : undefined,
    superseded: isSuperseded(chain) || undefined,
  };
}
