import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import { POLICIES, type Resource } from "../../api/resource.ts";
import type { Context } from "../../engine/evaluation/context.ts";
import { type Client, hasCode } from "../../kube/client.ts";
import type { Discovery } from "../../kube/discovery.ts";
import { listAll } from "../../kube/list.ts";
import { type Policy, type PolicyObject, readPolicy } from "../../core/policies/needs-policy.ts";
import type { NeedReport, NeedsStatus } from "../../core/status/needs-status.ts";
import { CliError, EXIT, UsageError } from "../../util/errors.ts";

export async function appliedPolicies(client: Client): Promise<Policy[]> {
  const objects = await listAll<PolicyObject>(client, { resource: POLICIES }).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
    throw new CliError("kubeneeds is not installed in this cluster; -f previews a policy from a file", EXIT.unknown);
  });
  return objects.map(readPolicy);
}

/** The kinds that these policies name beyond the built-in ones, as `Kind` or `Kind.group`. */
export async function addedKinds(discovery: Discovery, policies: readonly Policy[]): Promise<Map<string, Resource>> {
  const added = [...new Set(policies.flatMap(({ kinds }) => kinds))].filter((kind) => !WORKLOAD_KINDS.includes(kind));
  if (added.length > 0) await discovery.refresh();
  if (discovery.error) throw discovery.error;
  const resourceOf = (name: string): Resource => {
    const type = discovery.served?.types.find(
      ({ kind, group, namespaced }) => namespaced && [kind, `${kind}.${group}`].includes(name),
    );
    if (type) return type;
    throw new UsageError(`spec.kinds: "${name}" is not served, and is not one of ${WORKLOAD_KINDS.join(", ")}`);
  };
  return new Map(added.map((name) => [name, resourceOf(name)]));
}

/** What the gate last reported of each need: for a workload of that namespace, else in a policy's status. */
export function gatesReports(
  applied: readonly Policy[],
  statuses: Iterable<NeedsStatus>,
): (namespace: string) => Context["reported"] {
  const reports = new Map<string, Pick<NeedReport, "state" | "reason">>();
  for (const { object } of applied) for (const each of object.status?.needs ?? []) reports.set(` ${each.need}`, each);
  for (const { metadata, status } of statuses)
    for (const each of status?.needs ?? []) reports.set(`${metadata?.namespace} ${each.need}`, each);
  return (namespace) => (need) => reports.get(`${namespace} ${need.text}`) ?? reports.get(` ${need.text}`);
}
