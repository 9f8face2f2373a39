import type { Context } from "../../engine/context.ts";
import type { Policy } from "../../policy/needs-policy.ts";
import type { NeedReport, NeedsStatus } from "../../policy/needs-status.ts";

type Report = Pick<NeedReport, "state" | "reason">;

/** What the gate last reported of each need: for a workload of that namespace, else in a policy's status. */
export function gatesReports(
  applied: readonly Policy[],
  statuses: Iterable<NeedsStatus>,
): (namespace: string) => Context["reported"] {
  const reports = new Map<string, Report>();
  for (const { object } of applied) for (const each of object.status?.needs ?? []) reports.set(` ${each.need}`, each);
  for (const { metadata, status } of statuses)
    for (const each of status?.needs ?? []) reports.set(`${metadata?.namespace} ${each.need}`, each);
  return (namespace) => (need) => reports.get(`${namespace} ${need.text}`) ?? reports.get(` ${need.text}`);
}
