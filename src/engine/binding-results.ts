import type { Context } from "./context.ts";
import type { Engine } from "./engine.ts";
import type { Lineage } from "./workloads.ts";
import type { Need } from "../needs/need.ts";
import { type Finding, unmetOf } from "../policy/finding.ts";
import { ANNOTATION } from "../api/keys.ts";
import { withoutProvided } from "../policy/providers.ts";
import { isPolicy, isSameNode, type Requirement } from "../policy/requirement.ts";
import { type Chain, declarationOf, type Owner, titleOf } from "../policy/workload.ts";
import type { Likeness } from "../policy/held-pod.ts";

/** The chart's settings for what tenants may look at. */
export type Tenancy = Pick<Context, "strictNamespaces" | "secrets">;

/** The needs of one source that apply to one dependent. Admission and release ask in the same way. */
export interface Ask {
  requirement: Requirement;
  needs: readonly Need[];
  context: Context;
  /** The dependent, as far as its owners can be believed. */
  chain: Chain;
}

export interface Answer {
  requirement: Requirement;
  findings: readonly Finding[];
  unmet: readonly Finding[];
}

export function askOf(
  requirement: Requirement,
  needs: readonly Need[],
  chain: Chain,
  { namespace, node, recall, strictNamespaces, secrets }: Omit<Context, "trust">,
): Ask {
  const trust = isPolicy(requirement) ? "policy" : "annotation";
  return { requirement, needs, chain, context: { namespace, node, recall, strictNamespaces, secrets, trust } };
}

/** What still holds a pod. `policies` are those of its recorded sources that still apply. */
export function asksOfHeld(
  { namespace, self, sources, revision, node }: Likeness,
  { chain, lost }: Lineage,
  policies: readonly Requirement[],
  { started, recall, ...tenancy }: Tenancy & Pick<Context, "recall"> & { started?: boolean },
): Ask[] {
  const requirements: (Requirement | undefined)[] = [...policies];
  if (lost && self.marked) requirements.push(lostOwner(lost));
  else if (sources.includes(ANNOTATION)) requirements.push(declarationOf(chain));

  // Anyone can claim an owner, but only a controller's pod shares in what the owner remembers.
  const where = { namespace, node, recall: revision || chain.length === 1 ? recall : undefined, ...tenancy };
  return requirements.flatMap((requirement) => {
    if (!requirement || requirement.mode === "warn") return [];
    const past = started && requirement.scope === "revision";
    const needs = past ? requirement.needs.filter(isSameNode) : requirement.needs;
    return askOf(past ? { ...requirement, errors: [] } : requirement, needs, revision ? chain : [self], where);
  });
}

export function answerOf({ requirement, context, chain }: Ask, findings: readonly Finding[]): Answer {
  const unmet = unmetOf(findings);
  const excused = unmet.length > 0 && isPolicy(requirement);
  return { requirement, findings, unmet: excused ? withoutProvided(unmet, context.namespace, chain) : unmet };
}

export function cachedAnswer(engine: Engine, ask: Ask): Answer {
  return answerOf(
    ask,
    ask.needs.map((need) => engine.find(need, ask.context)),
  );
}

/** Settles by live reads the findings that `doubt` picks. A cap stands: a live read would be a way around it. */
export async function liveAnswer(
  engine: Engine,
  ask: Ask,
  { doubt, deadline, allowCached }: { doubt: (finding: Finding) => boolean; deadline: number; allowCached?: boolean },
): Promise<Answer> {
  const settle = (finding: Finding): Finding | Promise<Finding> =>
    doubt(finding) && finding.obstacle !== "capped"
      ? engine.settle(finding.need, ask.context, deadline, allowCached)
      : finding;
  return answerOf(ask, await Promise.all(cachedAnswer(engine, ask).findings.map(settle)));
}

export function isCold({ obstacle }: Finding): boolean {
  return obstacle === "cold";
}

/** Stands in for the declaration of an owner that cannot be found. The pod is about to be deleted or orphaned. */
export function lostOwner(owner: Owner): Requirement {
  const errors = [`its owner ${titleOf(owner)} cannot be found, so its needs are not known`];
  return { source: ANNOTATION, needs: [], errors, mode: "hold", scope: "pod", onTimeout: "hold" };
}
