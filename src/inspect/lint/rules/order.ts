import { lateIndirectly, lateProvider, waitsDuring } from "../arrivals.ts";
import type { Bundle, Item } from "../bundle.ts";
import { firstOperation, isInLaterStage } from "../order.ts";
import { error, type Problem } from "../problem.ts";
import { isRefused } from "../waits.ts";

/** Under `reject` and `delay` the tool does not get past the dependent, so it never applies what comes later. */
export function appliedTooLate(item: Item, bundle: Bundle): Problem[] {
  if (!isRefused(item)) return [];
  const operation = firstOperation(bundle);
  const mode = item.source.settings?.mode;
  return waitsDuring(item, bundle).flatMap((wait) => {
    const { need, policy } = wait;
    const direct = lateProvider(item, need, operation, bundle);
    // The rules `hook` and `wave` report a provider in a later stage.
    if (policy || (direct && isInLaterStage(direct, item, operation))) return [];
    const blocker = direct ?? lateIndirectly(item, need, operation, bundle);
    if (!blocker) return [];
    const stop = `mode ${mode} ${mode === "delay" ? "keeps back" : "refuses"} ${item.title} until this is met`;
    const late = direct ? `${blocker.title} is applied later` : `that takes ${blocker.title}, which is applied later`;
    const move = operation === "sync" ? `give ${blocker.title} an earlier sync wave` : `apply ${blocker.title} first`;
    return error(wait, `${need.text}: ${stop}, but ${late}; ${item.workload ? "use mode hold, or " : ""}${move}`);
  });
}
