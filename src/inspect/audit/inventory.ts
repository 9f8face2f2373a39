import { WorkloadHistory } from "../../engine/history.ts";
import { type Client, hasCode } from "../../kube/client.ts";
import type { Discovery } from "../../kube/discovery.ts";
import { listAll, listEach, type Scope } from "../../kube/list.ts";
import { CONTROLLERS, PODS, POLICIES, STATUSES, VALIDATING_WEBHOOKS } from "../../api/resource.ts";
import { type LabelSelector, type Policy, type PolicyObject, readPolicy } from "../../policy/needs-policy.ts";
import type { NeedsStatus } from "../../policy/needs-status.ts";
import {
  at,
  controllerOf,
  extraTemplatePath,
  type Workload,
  WORKLOAD_KINDS,
  workloadOf,
} from "../../policy/workload.ts";
import { conditionOf } from "../../readiness/conditions.ts";
import type { KubeObject } from "../../api/object.ts";
import { CliError, EXIT, UsageError } from "../../util/errors.ts";
import { printWarning } from "../../cli/terminal.ts";

export async function appliedPolicies(client: Client): Promise<Policy[]> {
  const objects = await listAll<PolicyObject>(client, { resource: POLICIES }).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
    throw new CliError("kubeneeds is not installed in this cluster; -f previews a policy from a file", EXIT.unknown);
  });
  return objects.map(readPolicy);
}

/** For what sharpens the answer, and that a cluster without the gate, or a caller with few rights, does not have. */
function listIfAny<T extends KubeObject>(client: Client, scope: Scope): Promise<T[]> {
  return listAll<T>(client, scope).catch((error: unknown) => {
    if (!hasCode(error, 403, 404)) throw error;
    return [];
  });
}

/** The namespaces that the gate is never called for, as its own webhook entries have them. */
export async function excludedNamespaces(client: Client): Promise<readonly string[]> {
  const scope = { resource: VALIDATING_WEBHOOKS, labelSelector: "app.kubernetes.io/name=kubeneeds" };
  const entry = (await listIfAny(client, scope))
    .flatMap((configuration) => (at(configuration, ["webhooks"]) ?? []) as KubeObject[])
    .find((each) => at(each, ["name"]) === "workloads.kubeneeds.io");
  const selector = at(entry, ["namespaceSelector"]) as LabelSelector | undefined;
  const excluded = selector?.matchExpressions?.find(({ key }) => key === "kubernetes.io/metadata.name")?.values;
  if (excluded) return excluded;
  printWarning("cannot see the gate's webhooks, so kube-system is taken as excluded; --exclude-namespace adds others");
  return ["kube-system"];
}

/** What the gate remembers of Jobs that have been deleted, by workload uid. */
export async function jobMemories(client: Client, namespace?: string): Promise<Map<string, WorkloadHistory>> {
  const statuses = await listIfAny<NeedsStatus>(client, { resource: STATUSES, namespace });
  const readOnly = (): Promise<void> => Promise.reject(new Error("an audit writes nothing"));
  const remembering = statuses.filter(({ status }) => status?.jobs);
  return new Map(
    remembering.map(({ spec, status }) => [spec.workloadUID, new WorkloadHistory(() => status, readOnly)]),
  );
}

/** The topmost workloads that have not finished, by namespace. */
export async function liveWorkloads(
  client: Client,
  discovery: Discovery,
  policies: readonly Policy[],
  namespace?: string,
): Promise<Map<string, Workload[]>> {
  const added = [...new Set(policies.flatMap(({ kinds }) => kinds))].filter((kind) => !WORKLOAD_KINDS.includes(kind));
  if (added.length > 0) await discovery.refresh();
  if (discovery.error) throw discovery.error;
  const extra = added.map((kind) => {
    const resource = discovery.served?.types.find((type) => type.kind === kind && type.namespaced);
    if (resource) return { resource };
    throw new UsageError(`spec.kinds: "${kind}" is not served, and is not one of ${WORKLOAD_KINDS.join(", ")}`);
  });
  const scopes: Scope[] = [
    ...CONTROLLERS.map((resource) => ({ resource })),
    { resource: PODS, metadataOnly: true, fieldSelector: "status.phase!=Succeeded,status.phase!=Failed" },
    ...extra,
  ];
  const found = new Map<string, Workload[]>();
  const keep = (object: KubeObject): void => {
    const { kind = "", metadata: { namespace: home = "", deletionTimestamp } = {} } = object;
    const workload = workloadOf(
      object,
      added.includes(kind) ? extraTemplatePath({ group: "", kind }, object) : undefined,
    );
    const finished =
      kind === "Job" && ["Complete", "Failed"].some((type) => conditionOf(object, type)?.status === "True");
    const mirrorPod = controllerOf(object)?.kind === "Node";
    if (workload.owner || deletionTimestamp || finished || mirrorPod) return;
    if (!found.get(home)?.push(workload)) found.set(home, [workload]);
  };
  await Promise.all(scopes.map((scope) => listEach(client, { ...scope, namespace }, keep)));
  return found;
}
