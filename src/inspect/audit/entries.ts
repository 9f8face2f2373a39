import type { Context } from "../../engine/context.ts";
import { evaluate } from "../../engine/evaluate.ts";
import type { Reader } from "../../engine/reader.ts";
import { recallJobs } from "../../engine/jobs.ts";
import type { WorkloadHistory } from "../../engine/history.ts";
import { matches } from "../../needs/selector.ts";
import { unmetOf, worst } from "../../policy/finding.ts";
import { type Exemption, isActive, type Policy, touches } from "../../policy/needs-policy.ts";
import { withoutProvided } from "../../policy/providers.ts";
import { isSameNode, type Mode } from "../../policy/requirement.ts";
import { titleOf, type Workload } from "../../policy/workload.ts";
import type { KubeObject } from "../../api/object.ts";
import type { State } from "../../readiness/verdict.ts";
import type { NeedResult as Row } from "../../library/types.ts";

/** One workload under one policy, and one element of the JSON form. */
export interface Entry {
  policy: string;
  mode: Mode;
  namespace: string;
  /** Null for a namespace as a whole: one that is excluded, or in which the policy touches nothing yet. */
  workload: string | null;
  state: State | "exempt" | "excluded";
  exemption?: Omit<Exemption, "name">;
  /** For an exempt namespace, what it will lack when the exemption ends. */
  lacks: Row[];
}

export interface Inventory {
  excluded: readonly string[];
  workloads: ReadonlyMap<string, readonly Workload[]>;
  memories: ReadonlyMap<string, WorkloadHistory>;
  now: number;
}

export function selects(policy: Policy, { metadata }: KubeObject): boolean {
  return policy.selectable && !metadata?.deletionTimestamp && matches(policy.namespaceSelector, metadata?.labels);
}

/** What a new revision of each workload would lack, in a namespace that the policy selects. */
export function survey(policy: Policy, namespace: string, reader: Reader, inventory: Inventory): Entry[] {
  const { name, requirement, spec } = policy;
  const about = { policy: name, mode: requirement.mode, namespace };
  if (inventory.excluded.includes(namespace)) return [{ ...about, workload: null, state: "excluded", lacks: [] }];

  const exempt = spec.exempt?.namespaces?.find((each) => each.name === namespace && isActive(each, inventory.now));
  const needs = requirement.needs.filter((need) => !isSameNode(need));
  const look = (recall?: Context["recall"]) =>
    unmetOf(needs.map((need) => evaluate(need, reader, { namespace, trust: "caller", recall })));
  const common = look();
  const malformed = requirement.errors.map((reason): Row => ({ need: "spec", state: "failed", reason }));

  const entryOf = (workload?: Workload): Entry => {
    const memory = workload && inventory.memories.get(workload.uid);
    const unmet = memory ? look((...found) => recallJobs(memory, ...found)) : common;
    const lacks = (workload ? withoutProvided(unmet, namespace, [workload]) : unmet).map(
      ({ need, state, reason, detail }): Row => ({ need: need.text, state, reason, detail }),
    );
    lacks.push(...malformed);
    return {
      ...about,
      workload: workload ? titleOf(workload) : null,
      state: exempt ? "exempt" : (worst(lacks)?.state ?? "ready"),
      exemption: exempt && { until: exempt.until, reason: exempt.reason },
      lacks,
    };
  };
  const touched = (inventory.workloads.get(namespace) ?? [])
    .filter((workload) => touches(policy, workload))
    .sort((a, b) => titleOf(a).localeCompare(titleOf(b)));
  return touched.length > 0 ? touched.map(entryOf) : [entryOf()];
}
