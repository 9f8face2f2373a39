import { isSameImage } from "../../../core/declarations/requirement.ts";
import type { Need } from "../../../needs/need.ts";
import { at } from "../../../readiness/fields.ts";
import { memoized } from "../../../util/maps.ts";
import { printable } from "../../../util/text.ts";
import { inLaterStage, isAwaited, waitsDuring } from "../arrivals.ts";
import type { Bundle, Item } from "../bundle.ts";
import { expiredJob } from "../expired-jobs.ts";
import { helmHooks, listedIn } from "../hooks.ts";
import { isForArgo, slotOf } from "../order.ts";
import { error, type Problem, warning } from "../problem.ts";
import { isRefused, type Wait } from "../waits.ts";

const hasHooks = memoized(({ items }: Bundle) => items.some((item) => helmHooks(item).length > 0));

/** Needs that Helm's hooks leave unmet for good. */
export function helmHookMistakes(item: Item, bundle: Bundle): Problem[] {
  if (isForArgo(bundle) || !hasHooks(bundle)) return [];
  return waitsDuring(item, bundle).flatMap((wait) => {
    const hooks = hooksFor(wait.need, item.namespace, bundle);
    const mistake =
      deadlock(item, wait, bundle) ??
      (hooks && (absent(item, hooks) ?? deleted(item, hooks))) ??
      expiredJob(item, wait.need, "install", bundle);
    if (mistake) return error(wait, `${wait.via}: ${mistake}`);
    // A chart may add the hook for upgrades only when it is rendered for one, so this is no error.
    if (!hooks || hooks.atUpgrade || !isSameImage(wait.need) || !slotOf(item, "upgrade")) return [];
    const cause = `${hooks.first.title} does not run at an upgrade, so no Job would have the next release's image`;
    return warning(wait, `${wait.via}: ${cause}; add pre-upgrade to its helm.sh/hook`);
  });
}

function deadlock(item: Item, { need }: Wait, bundle: Bundle): string | undefined {
  const onInstall = inLaterStage(item, need, "install", bundle);
  const { blocker, lead } = onInstall ?? inLaterStage(item, need, "upgrade", bundle) ?? {};
  const operation = onInstall ? "install" : "upgrade";
  if (!blocker || !isAwaited(item, operation)) return undefined;
  // At an upgrade, every object but a hook is there from the release before, and so is what its providers start with.
  if (!onInstall && (lead || helmHooks(blocker).length === 0)) return undefined;

  if (helmHooks(item).length > 0) {
    const fix = `make ${blocker.title} an earlier hook, or run this one later`;
    return `${lead}Helm waits for this hook before it applies ${blocker.title}, so the ${operation} deadlocks; ${fix}`;
  }
  const helm = item.kind === "Job" && !isRefused(item) ? "helm --wait --wait-for-jobs" : "helm --wait";
  const cause = `${blocker.title} is a post-${operation} hook, which ${helm} runs only once ${item.title} is ready`;
  return `${lead}${cause}, so the ${operation} deadlocks; make it a pre-${operation} hook or an ordinary ${blocker.kind}`;
}

/** The hooks that a need depends on: its targets, or else the workloads behind a Service. */
function hooksFor(need: Need, home: string, bundle: Bundle): Hooks | undefined {
  const targets = bundle.targets(need, home);
  const [behind, ...others] = targets[0]?.workload ? [] : bundle.runners(need, home);
  // A hook Job or Pod only shares the Service's labels, and something outside the files makes its real pods.
  const serves = behind && others.length === 0 && behind.every(({ kind }) => kind !== "Job" && kind !== "Pod");
  return onlyHooks(targets) ?? (serves ? onlyHooks(behind) : undefined);
}

/** What is true of a need's targets where each of them is a hook. */
interface Hooks {
  first: Item;
  events: Set<string>;
  atInstall: boolean;
  atUpgrade: boolean;
  /** None of those that an install runs outlasts its event. */
  deletedOnSuccess: boolean;
}

const onlyHooks = memoized((targets: Item[]): Hooks | undefined => {
  const [first] = targets;
  if (!first || targets.some((target) => helmHooks(target).length === 0)) return undefined;
  const installed = targets.filter((target) => slotOf(target, "install"));
  return {
    first: installed[0] ?? first,
    events: new Set(targets.flatMap(helmHooks)),
    atInstall: installed.length > 0,
    atUpgrade: targets.some((target) => slotOf(target, "upgrade")),
    deletedOnSuccess: installed.length > 0 && installed.every((target) => deletionOf(target) !== undefined),
  };
});

function absent(item: Item, { first, events, atInstall }: Hooks): string | undefined {
  if (atInstall || !slotOf(item, "install")) return undefined;
  const cause = `${first.title} is only a ${printable([...events].join(" and "))} hook, so an install never creates it`;
  return `${cause}; add pre-install to its helm.sh/hook, or --optional to this need`;
}

/**
 * Helm deletes a hook once all hooks of that event have run. The gate remembers a deleted Job only for a workload that
 * existed by then, which is so for an ordinary workload and a post-install hook.
 */
function deleted(item: Item, { first, events, deletedOnSuccess }: Hooks): string | undefined {
  if (!deletedOnSuccess) return undefined;
  const own = helmHooks(item);
  if (own.length > 0 ? own.every((event) => events.has(event)) : events.has("post-install")) return undefined;
  const cause = `${first.title} is a hook that is deleted on success, before ${item.title} is created`;
  return `${cause}; drop this need, since Helm waits for the hook itself, or remove ${deletionOf(first)}`;
}

function deletionOf(hook: Item): string | undefined {
  if (listedIn(hook, "helm.sh/hook-delete-policy").includes("hook-succeeded"))
    return "hook-succeeded from its helm.sh/hook-delete-policy";
  return at(hook.object.spec, "ttlSecondsAfterFinished") === 0 ? "its ttlSecondsAfterFinished of 0" : undefined;
}
