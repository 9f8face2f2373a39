import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import { didYouMean, nearest, printable, quoted } from "../../util/text.ts";
import type { FieldError, PlacedNeed, Remarks } from "../declarations/field-error.ts";
import { idleSettings, refusesWorkloads, type Settings } from "../declarations/requirement.ts";
import type { ExtraKind } from "../workloads/workload.ts";
import { isActive } from "./needs-policy.ts";
import { type PolicySpec, readPolicySpec, readSetSpec } from "./policy-spec.ts";

/** What only the gate knows. An offline caller leaves it out. */
export interface Installation {
  /** Without it, a kind that looks wrong is a warning, since the chart may have added that kind. */
  extraKinds?: readonly ExtraKind[];
  /** Without it, no exemption counts as expired. */
  now?: number;
}

export interface Validated extends Remarks {
  needs: PlacedNeed[];
}

/** Checks a NeedsPolicy or a NeedSet whose fields have the types of its CRD. It reads nothing else. */
export function validatePolicy(object: KubeObject, { extraKinds, now }: Installation = {}): Validated {
  const spec: PolicySpec = object.spec ?? {};
  const policy = object.kind === "NeedSet" ? undefined : readPolicySpec(spec);
  const { needs, errors } = policy ?? readSetSpec(spec);
  if (needs.length === 0 && !errors.some(({ path }) => path[1] === "needs"))
    errors.push({ path: ["spec", "needs"], message: "spec.needs: it names no need" });
  if (!policy) return { needs, errors, warnings: [] };

  const { written, settings, kinds } = policy;
  // Under reject and delay, the gate holds a pod that an operator makes.
  const holdsSome = refusesWorkloads(settings.mode) && kinds.includes("Pod");
  const warnings = [
    ...exemptionWarnings(spec, settings, now),
    ...idleSettings(written, settings, {
      holds: settings.mode === "hold" || (holdsSome && kinds === spec.kinds),
      exception: holdsSome ? ", except to pods that an operator makes" : "",
    }),
  ];
  for (const [index, kind] of (spec.kinds ?? []).entries()) {
    const problem = extraKinds ? unknownKind(kind, extraKinds) : unlikelyKind(kind);
    if (!problem) continue;
    const remark = { path: ["spec", "kinds", index], message: `spec.kinds: ${quoted(kind)} ${problem}` };
    (extraKinds ? errors : warnings).push(remark);
  }
  return { needs, errors, warnings };
}

function exemptionWarnings({ exempt }: PolicySpec, { mode, updateMode }: Settings, now?: number): FieldError[] {
  const { users = [], groups = [], namespaces = [] } = exempt ?? {};
  const warnings: FieldError[] = [];
  if (users.length + groups.length > 0 && ![mode, updateMode].some(refusesWorkloads)) {
    warnings.push({
      path: ["spec", "exempt", users.length > 0 ? "users" : "groups"],
      message: "exempt.users and exempt.groups count only in the modes reject and delay: pods are made by controllers",
    });
  }
  for (const [index, exemption] of namespaces.entries()) {
    if (now === undefined || isActive(exemption, now)) continue;
    const message = `the exemption of ${printable(exemption.name, 80)} has expired`;
    warnings.push({ path: ["spec", "exempt", "namespaces", index, "until"], message });
  }
  return warnings;
}

/** An added kind that shares a built-in's name is written with its group. The bare name means the built-in. */
export function spellingOf({ kind, group }: ExtraKind): string {
  return WORKLOAD_KINDS.includes(kind) ? `${kind}.${group}` : kind;
}

function unknownKind(kind: string, extraKinds: readonly ExtraKind[]): string | undefined {
  const known = [...new Set([...WORKLOAD_KINDS, ...extraKinds.map(spellingOf)])];
  if (known.includes(kind)) return undefined;
  const [bare = "", ...group] = kind.split(".");
  // `Deployment.apps` means Deployment, but `StatefulSet.apps.kruise.io` does not mean StatefulSet.
  const needsNoGroup = isBuiltIn(group.join(".")) || !WORKLOAD_KINDS.includes(bare);
  const hint = didYouMean(kind, known) || (needsNoGroup ? didYouMean(bare, known) : "");
  return `is not one of ${known.join(", ")}${hint || "; the chart value extraKinds adds others"}`;
}

/** `Rollout` may well be an added kind, so only a near miss or an impossible spelling is remarked on. */
function unlikelyKind(kind: string): string | undefined {
  const [bare = "", ...rest] = kind.split(".");
  const group = rest.join(".");
  if (WORKLOAD_KINDS.includes(bare) && (kind === bare || !isBuiltIn(group))) return undefined;
  const guess = nearest(bare, WORKLOAD_KINDS);
  // `TFJob` is a kind of its own, and two edits from `Job`.
  if (guess && !(bare.endsWith(guess) && bare !== guess))
    return `is not a built-in kind; did you mean ${guess}${isBuiltIn(group) ? "" : `.${printable(group, 63)}`}?`;
  if (!/^[A-Z][A-Za-z\d]*$/.test(bare)) return `is not a kind; write it as in a manifest, such as Deployment`;
  return group ? `has a group, which only a kind with a built-in's name takes; write ${bare}` : undefined;
}
