import { memoized } from "../../../util/maps.ts";
import { inLaterStage, isAwaited, waitsDuring } from "../arrivals.ts";
import type { Bundle, Item } from "../bundle.ts";
import { expiredJob } from "../expired-jobs.ts";
import { argoHooks } from "../hooks.ts";
import { describeWave, isForArgo, slotOf } from "../order.ts";
import { error, type Problem } from "../problem.ts";

/** Argo CD applies a wave or phase only once everything before it is healthy, and a waiting workload is not. */
export function syncDeadlocks(item: Item, bundle: Bundle): Problem[] {
  if (!isForArgo(bundle) || !slotOf(item, "sync")) return [];
  return waitsDuring(item, bundle).flatMap((wait) => {
    const { need, via } = wait;
    const expired = expiredJob(item, need, "sync", bundle);
    if (expired) return error(wait, `${via}: ${expired}`);
    if (!isAwaited(item, "sync")) return [];
    const targets = bundle.targets(need, item.namespace);
    if (targets[0] && noSyncApplies(targets))
      return error(wait, `${via}: ${targets[0].title} is a hook that no sync runs; make it a PreSync hook`);
    const { blocker, lead } = inLaterStage(item, need, "sync", bundle) ?? {};
    if (!blocker) return [];
    const [own, later] = [item, blocker].map((each) => `${each.title} in ${describeWave(each)}`);
    const fix = `move ${blocker.title} to ${describeWave(item)} or earlier`;
    return error(
      wait,
      `${via}: ${lead}Argo CD waits for ${own} before it applies ${later}, so the sync deadlocks; ${fix}`,
    );
  });
}

/** `Skip` marks an object that something else applies. */
const noSyncApplies = memoized((targets: Item[]) =>
  targets.every((target) => !slotOf(target, "sync") && !argoHooks(target).includes("skip")),
);
