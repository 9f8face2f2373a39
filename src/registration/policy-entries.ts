import { RESTORED } from "../api/keys.ts";
import { CONTROLLERS, podOwnerKind, rollsOut, templatePath } from "../api/kinds.ts";
import { CRON_JOBS, JOBS, PODS, type Resource } from "../api/resource.ts";
import { RESTORE_NAME } from "../core/binding/restore.ts";
import { checksPods, type Mode, modeFor, refusesWorkloads } from "../core/declarations/requirement.ts";
import { isActive, type Policy } from "../core/policies/needs-policy.ts";
import { spellingOf } from "../core/policies/validate.ts";
import { CONTROLLER_USERS } from "../core/workloads/makers.ts";
import type { Selector } from "../needs/need.ts";
import { digest } from "../util/digest.ts";
import { addTo } from "../util/maps.ts";

export type Phase = "mutate" | "validate";
type FailurePolicy = "Fail" | "Ignore";

export interface EntrySettings {
  service: { namespace: string; name: string; port: number };
  excludedNamespaces: readonly string[];
  failurePolicy: FailurePolicy;
  timeoutSeconds: number;
}

/** An added kind that discovery knows. */
export interface ServedExtraKind {
  resource: Resource;
  templatePath?: readonly string[];
}

interface Draft {
  role: string;
  phase: Phase;
  operation: "CREATE" | "UPDATE";
  resources: Resource[];
  conditions: string[];
  /** Only objects with this label are sent. */
  label?: string;
  /** The conditions apply the policy's object selector to the pod template instead. */
  byTemplate?: boolean;
  failurePolicy: FailurePolicy;
  maxSeconds?: number;
}

/** If the call for a built-in controller's pod fails, the chart's admission policy applies the gate's last verdict. */
const LAST_VERDICT = { failurePolicy: "Ignore", maxSeconds: 4 } as const;

/** A JSON string or list of strings is a CEL literal too, so no name can become code. */
export const literal = JSON.stringify;

export const BY_CONTROLLER = `request.userInfo.?username.orValue("") in ${literal(CONTROLLER_USERS)}`;
const MIRROR_POD = `object.metadata.?annotations[?"kubernetes.io/config.mirror"].hasValue() && "system:nodes" in request.userInfo.?groups.orValue([])`;

function ownedBy(kinds: readonly string[]): string {
  const owners = [...new Set(kinds.map(podOwnerKind))];
  return `object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && owner.?apiVersion.orValue("") in ["apps/v1", "batch/v1"] && owner.?kind.orValue("") in ${literal(owners)})`;
}

/** The gate never sees a ReplicationController, so its pods count as an operator's, whichever user makes them. */
const CONTROLLERS_POD = `${BY_CONTROLLER} && ${ownedBy(CONTROLLERS.map(({ kind }) => kind))}`;

function differs(path: readonly string[]): string {
  const steps = path.map((key) => `[?${literal(key)}]`).join("");
  return `object${steps} != oldObject${steps}`;
}

function notExempt({ spec }: Policy, mode: Mode): string[] {
  const { users = [], groups = [] } = spec.exempt ?? {};
  if (!refusesWorkloads(mode) || users.length + groups.length === 0) return [];
  return [
    `!(request.userInfo.?username.orValue("") in ${literal(users)})`,
    `!request.userInfo.?groups.orValue([]).exists(name, name in ${literal(groups)})`,
  ];
}

function workloadDrafts(policy: Policy, extraKinds: readonly ServedExtraKind[], failurePolicy: FailurePolicy): Draft[] {
  const { mode } = policy.requirement;
  const updateMode = modeFor(policy.requirement, { update: true });
  const all = [
    ...CONTROLLERS.map((resource) => ({ kind: resource.kind, resource, templatePath: templatePath(resource.kind) })),
    ...extraKinds.map((extra) => ({ kind: spellingOf(extra.resource), ...extra })),
  ];
  const selected = all.filter(({ kind }) => policy.kinds.includes(kind));
  if (selected.length === 0) return [];
  const changes = new Map<string, string[]>();
  for (const { resource, templatePath: path } of selected) {
    const change = path
      ? differs(path)
      : `object[?"spec"][?"template"].hasValue() ? ${differs(["spec", "template"])} : ${differs(["spec"])}`;
    addTo(changes, change, `${resource.group}/${resource.kind}`);
  }
  const changed = [...changes]
    .map(([change, kinds]) => `(request.kind.group + "/" + request.kind.kind in ${literal(kinds)} && (${change}))`)
    .join(" || ");
  const draft = (role: string, operation: Draft["operation"], how: Mode, ...conditions: string[]): Draft => ({
    role,
    phase: "validate",
    operation,
    resources: selected.map(({ resource }) => resource),
    conditions: [`!(${BY_CONTROLLER})`, ...notExempt(policy, how), ...conditions],
    failurePolicy: how === "warn" ? "Ignore" : failurePolicy,
  });
  return [draft("create", "CREATE", mode), draft("update", "UPDATE", updateMode, changed)];
}

function podDrafts(policy: Policy, failurePolicy: FailurePolicy): Draft[] {
  const { requirement, kinds } = policy;
  const controllers = CONTROLLERS.map(({ kind }) => kind);
  const draft = (role: string, conditions: string[], more?: Partial<Draft>): Draft => ({
    role,
    phase: "mutate",
    operation: "CREATE",
    resources: [PODS],
    conditions: [`!(${MIRROR_POD})`, ...conditions],
    failurePolicy,
    ...more,
  });
  const everyPod = kinds.includes("Pod");
  if (!checksPods(requirement)) {
    // What a built-in controller makes from an admitted workload is not judged again.
    const conditions = [`!(${CONTROLLERS_POD})`, ...notExempt(policy, requirement.mode)];
    return everyPod
      ? [draft("pods", conditions, requirement.mode === "warn" ? { phase: "validate", failurePolicy: "Ignore" } : {})]
      : [];
  }
  const owners = kinds.filter((kind) => controllers.includes(kind));
  if (!everyPod && owners.length === 0) return [];
  const selected = everyPod ? [] : [ownedBy(owners)];
  return [
    draft("pods", [...selected, `!(${CONTROLLERS_POD})`]),
    draft("replacements", [...selected, CONTROLLERS_POD], LAST_VERDICT),
  ];
}

function selectsTemplate(selector: Selector, kind: string): string[] {
  const labels = `object${[...templatePath(kind), "metadata", "labels"].map((key) => `[?${literal(key)}]`).join("")}`;
  return selector.map(({ key, operator, values }) => {
    const value = `${labels}[?${literal(key)}]`;
    const holds =
      values.length > 0 ? `${value}.hasValue() && ${value}.value() in ${literal(values)}` : `${value}.hasValue()`;
    return operator === "In" || operator === "Exists" ? holds : `!(${holds})`;
  });
}

/** The gate must hear of a workload whose pods a policy checks, to record that it waits and to keep its old pods. */
function templateDrafts({ requirement, kinds, objectSelector }: Policy, failurePolicy: FailurePolicy): Draft[] {
  if (!checksPods(requirement)) return [];
  const checked = CONTROLLERS.filter(({ kind }) =>
    ["Pod", kind, podOwnerKind(kind)].some((each) => kinds.includes(each)),
  );
  const draft = (
    role: string,
    operation: Draft["operation"],
    resources: Resource[],
    ...conditions: string[]
  ): Draft[] => {
    const [first] = resources;
    if (!first) return [];
    const all = [...conditions, `!(${BY_CONTROLLER})`, ...selectsTemplate(objectSelector, first.kind)];
    return [{ role, phase: "validate", operation, resources, conditions: all, byTemplate: true, failurePolicy }];
  };
  // The policy's own entries for workloads bring the others.
  const unseen = checked.filter(({ kind }) => objectSelector.length > 0 || !kinds.includes(kind));
  const groups = {
    templates: unseen.filter((each) => each !== CRON_JOBS),
    cronjobs: unseen.filter((each) => each === CRON_JOBS),
  };
  const moved = `${differs(["spec", "paused"])} || ${differs(["spec", "updateStrategy"])}`;
  return [
    ...Object.entries(groups).flatMap(([role, resources]) => [
      ...draft(`create-${role}`, "CREATE", resources),
      ...draft(`update-${role}`, "UPDATE", resources, differs(templatePath(resources[0]?.kind ?? ""))),
    ]),
    ...draft(
      "rollouts",
      "UPDATE",
      checked.filter(({ kind }) => rollsOut(kind)),
      moved,
    ).map((each): Draft => ({ ...each, failurePolicy: "Ignore" })),
  ];
}

/** A Job with a deadline is suspended while its pods would be held. If that call fails, its pods are still checked. */
function jobDrafts({ requirement, kinds }: Policy): Draft[] {
  const everyJob = kinds.includes("Pod") || kinds.includes("Job");
  if (requirement.mode !== "hold" || (!everyJob && !kinds.includes("CronJob"))) return [];
  const ofCronJob = 'object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?kind.orValue("") == "CronJob")';
  const conditions = ["object.?spec.activeDeadlineSeconds.hasValue()", ...(everyJob ? [] : [ofCronJob])];
  return [
    { role: "jobs", phase: "mutate", operation: "CREATE", resources: [JOBS], conditions, failurePolicy: "Ignore" },
  ];
}

/** A restored workload is admitted with a label on its template, and the pods that have that label are held. */
function restoreDrafts(policy: Policy, failurePolicy: FailurePolicy): Draft[] {
  const { requirement, kinds } = policy;
  const resources = CONTROLLERS.filter(({ kind }) => kinds.includes(kind));
  if (!refusesWorkloads(requirement.mode) || resources.length === 0) return [];
  const create = { phase: "mutate", operation: "CREATE" } as const;
  const conditions = [`!(${BY_CONTROLLER})`, ...notExempt(policy, requirement.mode)];
  const pods = { resources: [PODS], conditions: [CONTROLLERS_POD], label: RESTORED };
  return [
    { ...create, role: "restored", resources, conditions, label: RESTORE_NAME, failurePolicy },
    { ...create, role: "restored-pods", ...pods, ...LAST_VERDICT },
  ];
}

function labelSelector(selector: Selector): object {
  return {
    matchExpressions: selector.map(({ key, operator, values }) => ({
      key,
      operator,
      ...(values.length > 0 && { values }),
    })),
  };
}

/** The webhook entries that send the gate what the policies select, and nothing else. Policies that select alike share one. */
export function policyEntries(
  policies: readonly Policy[],
  extraKinds: readonly ServedExtraKind[],
  { service, excludedNamespaces, failurePolicy, timeoutSeconds }: EntrySettings,
  now: number,
): Record<Phase, object[]> {
  const entries = { mutate: new Map<string, object>(), validate: new Map<string, object>() };
  for (const policy of policies.filter(({ selectable }) => selectable)) {
    const exempt = (policy.spec.exempt?.namespaces ?? [])
      .filter((exemption) => isActive(exemption, now))
      .map(({ name }) => name);
    const spared = {
      key: "kubernetes.io/metadata.name",
      operator: "NotIn",
      values: [...new Set([...excludedNamespaces, ...exempt])],
    } as const;
    const onFailure = policy.spec.failurePolicy ?? failurePolicy;
    for (const draft of [
      ...workloadDrafts(policy, extraKinds, onFailure),
      ...templateDrafts(policy, onFailure),
      ...podDrafts(policy, onFailure),
      ...jobDrafts(policy),
      ...restoreDrafts(policy, onFailure),
    ]) {
      const labelled: Selector = draft.label ? [{ key: draft.label, operator: "Exists", values: [] }] : [];
      const entry = {
        clientConfig: { service: { ...service, path: `/${draft.phase}/${policy.selectorDigest}` } },
        rules: draft.resources.map(({ group, version, plural }) => ({
          operations: [draft.operation],
          apiGroups: [group],
          apiVersions: [version],
          resources: [plural],
          scope: "Namespaced",
        })),
        namespaceSelector: labelSelector([...policy.namespaceSelector, spared]),
        objectSelector: labelSelector(draft.byTemplate ? [] : [...policy.objectSelector, ...labelled]),
        matchConditions: [
          { name: "covered-by-the-policy", expression: draft.conditions.map((each) => `(${each})`).join(" && ") },
        ],
        failurePolicy: draft.failurePolicy,
        ...(draft.role === "jobs" && { reinvocationPolicy: "IfNeeded" }),
        sideEffects: "NoneOnDryRun",
        admissionReviewVersions: ["v1"],
        timeoutSeconds: Math.min(timeoutSeconds, draft.maxSeconds ?? Infinity),
      };
      const key = JSON.stringify(entry);
      if (!entries[draft.phase].has(key))
        entries[draft.phase].set(key, { name: entryName(draft.role, policy.name), ...entry });
    }
  }
  return { mutate: [...entries.mutate.values()], validate: [...entries.validate.values()] };
}

/** With the gate down, this name is all that a user is told, so it names the policy. Each label may have 63 characters. */
function entryName(role: string, policy: string): string {
  const label =
    policy.length <= 63 && !policy.includes(".")
      ? policy
      : `${policy.replaceAll(".", "-").slice(0, 50)}-${digest(policy)}`;
  return `${role}.${label}.policy.kubeneeds.io`;
}
