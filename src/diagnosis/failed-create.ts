import { QUOTAS } from "../api/resource.ts";
import type { Workload } from "../core/workloads/workload.ts";
import { quote, textAt } from "../readiness/fields.ts";
import { kubectl, rightTo } from "./commands.ts";
import { newest } from "./event-times.ts";
import { type Evidence, HIDDEN } from "./evidence.ts";
import { link, type Node } from "./graph.ts";

/** The API server names the quota in its message and nowhere else. */
const QUOTA_REFUSAL = /exceeded quota: ([a-z0-9.-]+), requested: (\S+), used: (\S+), limited: (\S+)/;

/** `node` stands for a workload, and `family` is it and those that it owns. One of them may have failed to make a pod. */
export async function explainMissingPods(
  evidence: Evidence,
  node: Node,
  namespace: string,
  family: readonly Workload[],
): Promise<void> {
  const makers = family.filter(({ lacksPods }) => lacksPods);
  const events = makers.map(({ uid }) => evidence.events({ metadata: { namespace, uid } }, "reason=FailedCreate"));
  const refusal = textAt(newest((await Promise.all(events)).flat()), "message");
  if (!refusal) return;
  const [, name, asked = "", used = "", limits = ""] = QUOTA_REFUSAL.exec(refusal) ?? [];
  if (!name) {
    // The gate's own refusal is out of date: the tracer comes here only for a workload that no need stops.
    if (!refusal.includes('kubeneeds.io" denied'))
      node.notes.push(`its controller was last told: ${quote(refusal, 600)}`);
    return;
  }
  const quota = await evidence.read({ resource: QUOTAS, namespace, name });
  if (!quota)
    return void node.notes.push(`resourcequota/${name} refused its pod and is gone; its controller will retry`);
  const amounts = (list: string): Record<string, string> =>
    Object.fromEntries(list.split(",").map((each) => each.split("=")));
  const then = { used: amounts(used), hard: amounts(limits) };
  const usage = (status: unknown): string =>
    Object.keys(then.hard)
      .map((key) => `${key} ${textAt(status, "used", key) || 0} of ${textAt(status, "hard", key) || "any"} used`)
      .join(", ");
  const now = usage(quota === HIDDEN ? then : quota.status);
  const reason = now === usage(then) ? `exhausted: ${now}` : `exhausted at the controller's last try; now ${now}`;
  const exhausted = evidence.node(QUOTAS, name, namespace, "waiting", quote(reason, 400));
  exhausted.commands = [
    kubectl("Raise it", rightTo("patch", QUOTAS, namespace), "edit", exhausted.title),
    kubectl("See what is used", rightTo("get", QUOTAS, namespace), "describe", exhausted.title),
  ];
  node.notes.push(`its next pod asks for ${quote(asked)}`);
  link(node, exhausted);
}
