import type { Need } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { declare } from "../declarations/declaration.ts";
import {
  checksPods,
  isPolicy,
  isSameNode,
  modeFor,
  refusesWorkloads,
  type Requirement,
  stopsFirst,
} from "../declarations/requirement.ts";
import {
  declarationFor,
  declaredBy,
  type HoldRecord,
  madeUnder,
  recordedChain,
  wasSuperseded,
} from "../held/hold-record.ts";
import { exemptsUser, type Policy } from "../policies/needs-policy.ts";
import { readRevision, type WorkloadMemory } from "../status/memory.ts";
import { releaseByHand } from "../workloads/released.ts";
import { asItWasMade, isSuperseded } from "../workloads/rollout.ts";
import { type Chain, declarationOf, imagesOf, topOf } from "../workloads/workload.ts";
import { type Action, actionFor } from "./action.ts";
import type { Dependent } from "./dependent.ts";
import { afterRestore, holdsInstead } from "./restore.ts";
import { type Binds, bindsAfterStart, withoutSetsJobs } from "./started.ts";

/** The policies that cover the dependent's namespace. */
export interface Policies {
  all: readonly Policy[];
  /** Since when a policy has been enforced there, in epoch ms. */
  since(policy: Policy): number;
}

/** What one source asks of one dependent. */
export interface Binding {
  requirement: Requirement;
  action: Action;
  /** The action lets a new pod be created to wait, and its maker would try again if it were refused instead. */
  refusable?: boolean;
  needs: readonly Need[];
  /** Which members of its NeedSets count. By default, all. */
  binds?: Binds;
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
 * answer. `memory` is that of the workload whose history the dependent shares. docs/holds.md states the rules.
 */
export function bindings(dependent: Dependent, policies: Policies, memory?: WorkloadMemory): Binding[] {
  const { namespace, node } = dependent;
  const history = readRevision(memory, dependent.revision);
  const record = dependent.stage === "held" ? dependent.record : undefined;
  const chain = admittedChain(dependent);
  const images = record?.images ?? imagesOf(dependent.chain);
  const superseded = wasSuperseded(dependent, record);
  const found: Binding[] = [];
  const add = (declared: Requirement, evidence: () => boolean, policy?: Policy): void => {
    const action = actionOf(declared, dependent, policy);
    if (!action) return;
    const started = history.started !== undefined || record?.started || evidence();
    // A start that was recorded without its needs is held to all of them.
    const recorded = history.started ? (history.startedUnder ?? declared.needs.map(({ text }) => text)) : undefined;
    const startedUnder = recorded ?? (policy ? undefined : history.startedUnder) ?? record?.startedUnder;
    const waived = !superseded && isReleasedByHand(declared, dependent, memory);
    const binds = waived ? NONE : started ? afterStart(declared, dependent, superseded, startedUnder) : undefined;
    const needs = needsOf(declared, dependent, binds);
    // A syntax error in today's declaration must not hold pods that are no longer checked against that declaration.
    const spared = waived || (started && (declared.scope === "revision" || superseded));
    let requirement = spared && declared.errors.length > 0 ? { ...declared, errors: [] } : declared;
    // No timeout lets a refused pod through, so none may let the pod before it be stopped.
    if (action === "refuse" && isReplacing(dependent)) requirement = { ...requirement, timeoutMs: undefined };
    const refusable = action === "hold" && dependent.stage !== "held" && !dependent.situation.restored;
    found.push({ requirement, action, refusable, needs, binds, started, startedUnder, namespace, node, images, chain });
  };

  const today = withUpdateMode(declarationFor(dependent, dependent.record), dependent);
  const ran = history.started ?? history.startedUnder ?? record?.started;
  const declaration = superseded && !ran ? withOwnNeeds(today, dependent) : today;
  // A tenant can make a controller count a pod that is not its own, so a policy does not take that as evidence.
  if (declaration) add(declaration, () => history.startedUnder !== undefined);
  for (const policy of policies.all) {
    if (!selects(policy, dependent, chain) || exempts(policy, dependent)) continue;
    add(policy.requirement, () => !history.held && bornAt(dependent) < policies.since(policy), policy);
  }
  return found;
}

const NONE: Binds = () => false;

/** `update-mode` is about the workload's rollout, so it counts even for a template that has no marker to follow it. */
function withUpdateMode(declaration: Requirement | undefined, { stage, chain }: Dependent): Requirement | undefined {
  if (!declaration || stage !== "planned" || chain[0].marked || chain.length === 1) return declaration;
  return { ...declaration, updateMode: declarationOf([topOf(chain)])?.updateMode };
}

/**
 * A Deployment's revision that was superseded before it started also keeps its own needs. Otherwise a rollback, which
 * puts back `job/migrate-1`, would start the pods that were waiting for the failed `job/migrate-2`.
 */
function withOwnNeeds(today: Requirement | undefined, { chain, record }: Dependent): Requirement | undefined {
  const own =
    chain[1]?.kind === "ReplicaSet"
      ? declarationOf(asItWasMade(chain))
      : record?.madeUnder && declare("ReplicaSet", [...record.madeUnder, chain[0].inner]);
  if (!own || !checksPods(own)) return today;
  const added = own.needs.filter(({ text }) => !today?.needs.some((need) => need.text === text));
  return today ? { ...today, needs: [...today.needs, ...added] } : own;
}

function bornAt(dependent: Dependent): number {
  const born = dependent.stage === "held" ? undefined : dependent.born;
  return born === "before every policy" ? -Infinity : (born ?? Infinity);
}

function isReplacing(dependent: Dependent): boolean {
  return dependent.stage === "planned" && dependent.replacing === true;
}

/** Only a built-in controller's pod has a revision, and so an owner that can be believed. */
function isReleasedByHand({ source }: Requirement, { chain, revision }: Dependent, memory?: WorkloadMemory): boolean {
  return revision !== undefined && releaseByHand(topOf(chain), source.kind, memory) !== undefined;
}

function admittedChain(dependent: Dependent): Chain {
  const { chain, revision } = dependent;
  if (dependent.stage === "held") return recordedChain(chain, dependent.record);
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

function exempts(policy: Policy, dependent: Dependent): boolean {
  if (!refusesWorkloads(modeFor(policy.requirement, dependent.situation))) return false;
  if (dependent.stage === "held") return dependent.record.exempt?.includes(policy.name) ?? false;
  return dependent.stage === "review" && dependent.user !== undefined && exemptsUser(policy, dependent.user);
}

/** A held pod waits for every source that would stop it if it were new, and for those that hold it already. */
function actionOf(requirement: Requirement, dependent: Dependent, policy?: Policy): Action | undefined {
  const { situation, chain } = dependent;
  if (isReplacing(dependent) && stopsFirst(requirement)) return undefined;
  const action = afterRestore(actionFor(requirement, situation), situation, chain[0], policy);
  if (dependent.stage !== "held") return action;
  const holdsAlready = dependent.heldBy.some(({ text }) => text === requirement.source.text);
  return requirement.mode !== "warn" && (action !== undefined || holdsAlready) ? "hold" : undefined;
}

function afterStart(
  requirement: Requirement,
  { chain }: Dependent,
  superseded: boolean,
  startedUnder: readonly string[] = [],
): Binds {
  if (requirement.scope === "revision") return isSameNode;
  if (isPolicy(requirement) && holdsInstead(requirement, chain[0])) return NONE;
  const today = isPolicy(requirement) || !isSuperseded(chain) ? requirement : declarationOf([topOf(chain)]);
  const binds = bindsAfterStart(startedUnder, superseded ? (today?.needs ?? []) : undefined);
  return isPolicy(requirement) ? binds : withoutSetsJobs(binds);
}

function needsOf({ needs }: Requirement, { stage, situation, node }: Dependent, binds?: Binds): readonly Need[] {
  const hasNode = situation.kind === "Pod" && (stage !== "planned" || node !== undefined);
  if (!binds && (hasNode || !needs.some(isSameNode))) return needs;
  return needs.filter((need) => (hasNode || !isSameNode(need)) && (binds?.(need) ?? true));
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
    madeUnder: madeUnder(chain),
  };
}
