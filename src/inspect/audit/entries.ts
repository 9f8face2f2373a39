import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { resultOf } from "../../core/binding/binding-result.ts";
import { type Binding, bindings } from "../../core/binding/bindings.ts";
import { appliedDependent, nextPod } from "../../core/binding/dependents.ts";
import { type Finding, usesImages, worst } from "../../core/binding/finding.ts";
import { isPolicy, isSameNode, type Mode } from "../../core/declarations/requirement.ts";
import { exemptionOf, type Policy } from "../../core/policies/needs-policy.ts";
import type { Exemption } from "../../core/policies/policy-spec.ts";
import { storedMemory } from "../../core/status/memory.ts";
import type { NeedsStatus } from "../../core/status/needs-status.ts";
import { titleOf, type Workload } from "../../core/workloads/workload.ts";
import { checksOf } from "../../engine/evaluation/checks.ts";
import type { Context } from "../../engine/evaluation/context.ts";
import { evaluate } from "../../engine/evaluation/evaluate.ts";
import type { Reader } from "../../engine/evaluation/reader.ts";
import { matches } from "../../needs/selector.ts";
import type { State } from "../../readiness/verdict.ts";
import { cached } from "../../util/maps.ts";

type Row = Pick<Finding, "state" | "reason" | "detail"> & { need: string };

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
  /** By their workload's uid. */
  statuses: ReadonlyMap<string, NeedsStatus>;
  /** What the gate last reported, which stands in for a probe. */
  reportedIn?: (namespace: string) => Context["reported"];
  now: number;
}

export function selects(policy: Policy, { metadata }: KubeObject): boolean {
  return policy.selectable && !metadata?.deletionTimestamp && matches(policy.namespaceSelector, metadata?.labels);
}

/** What a policy asks of a new revision of a topmost workload: of its pods, or of the workload itself, as the modes have it. */
export function bindingOf(policy: Policy, namespace: string, top: Workload): Binding | undefined {
  const dependents = [
    ...(WORKLOAD_KINDS.includes(top.kind) ? [nextPod(namespace, [top])] : []),
    appliedDependent(namespace, [top]),
    ...(policy.requirement.updateMode ? [appliedDependent(namespace, [top], true)] : []),
  ];
  return dependents
    .flatMap((dependent) => bindings(dependent, { all: [policy], since: () => 0 }))
    .find(({ requirement, action }) => isPolicy(requirement) && action !== "notice");
}

/** What a new revision of each workload would lack, in a namespace that the policy selects. */
export function entriesOf(policy: Policy, namespace: string, reader: Reader, inventory: Inventory): Entry[] {
  const { name, requirement } = policy;
  const about = { policy: name, mode: requirement.mode, namespace };
  if (inventory.excluded.includes(namespace)) return [{ ...about, workload: null, state: "excluded", lacks: [] }];

  const exempt = exemptionOf(policy, namespace, inventory.now);
  // As in a NeedsStatus and in `why`: needs that cannot be read cannot be checked.
  const malformed = requirement.errors.map((reason): Row => ({ need: "spec", state: "unknown", reason }));
  const shared = new Map<string, Finding>();
  const reported = inventory.reportedIn?.(namespace);

  const entryOf = (binding: Binding, workload?: Workload): Entry => {
    const memory = storedMemory(workload && inventory.statuses.get(workload.uid)?.status);
    const findings = checksOf([binding], {}, memory).flatMap(({ needs, context }) =>
      needs.map((need) => {
        const look = (): Finding => evaluate(need, reader, { ...context, trust: "caller", reported });
        const common = context.recall ? undefined : cached(shared, need.text, look);
        return common && !usesImages(common) ? common : look();
      }),
    );
    const lacks = resultOf(binding, findings).unmet.map(({ need, state, reason, detail }): Row => ({
      need: need.text,
      state,
      reason,
      detail,
    }));
    lacks.push(...malformed);
    return {
      ...about,
      workload: workload ? titleOf(workload) : null,
      state: exempt ? "exempt" : (worst(lacks)?.state ?? "ready"),
      exemption: exempt && { until: exempt.until, reason: exempt.reason },
      lacks,
    };
  };
  const entries = (inventory.workloads.get(namespace) ?? [])
    .toSorted((a, b) => titleOf(a).localeCompare(titleOf(b)))
    .flatMap((workload) => {
      const binding = bindingOf(policy, namespace, workload);
      return binding ? entryOf(binding, workload) : [];
    });
  if (entries.length > 0) return entries;
  const needs = requirement.needs.filter((need) => !isSameNode(need));
  const nobody = { kind: "", name: "", uid: "", marked: false };
  return [entryOf({ requirement, needs, namespace, action: "notice", started: false, chain: [nobody] })];
}
