import type { Need } from "../../needs/need.ts";
import { at } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { isHook } from "./hooks.ts";
import { isInLaterStage, type Operation } from "./order.ts";

/**
 * Why a need is missing for good, if each Job that would meet it finishes and is deleted before `item` is applied. The
 * gate remembers a deleted Job only for a workload that existed by then.
 */
export function expiredJob(item: Item, need: Need, operation: Operation, bundle: Bundle): string | undefined {
  if (need.kind !== "object" || need.optional) return undefined;
  const jobs = bundle.targets(need, item.namespace);
  if (!jobs[0] || !allExpireAtOnce(jobs)) return undefined;
  bundle.budget.spend("matches", jobs.length);
  // Argo CD waits for every Job of a wave. By default, Helm waits only for a Job that is a hook.
  const isOver = (job: Item) => isInLaterStage(item, job, operation) && (operation === "sync" || isHook(job));
  if (!jobs.every(isOver)) return undefined;
  const cause = `${jobs[0].title} has a ttlSecondsAfterFinished of 0, so it is deleted before ${item.title} is created`;
  return `${cause}; drop this need, since ${operation === "sync" ? "Argo CD" : "Helm"} waits for the Job itself, or raise the TTL`;
}

const allExpireAtOnce = memoized((targets: Item[]) =>
  targets.every(({ kind, object }) => kind === "Job" && at(object.spec, "ttlSecondsAfterFinished") === 0),
);
