import { isAddress } from "../../needs/address.ts";
import { refusesWorkloads } from "../../core/declarations/requirement.ts";
import { at } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { error, type Problem } from "./problem.ts";
import { isBlocked } from "./waits.ts";

function annotation({ object }: Item, key: string): string {
  return String(at(object, "metadata", "annotations", key) ?? "");
}

function helmHooks(item: Item): string[] {
  return annotation(item, "helm.sh/hook")
    .split(",")
    .map((hook) => hook.trim().toLowerCase())
    .filter(Boolean);
}

export function isHook(item: Item): boolean {
  return helmHooks(item).length > 0 || annotation(item, "argocd.argoproj.io/hook") !== "";
}

type Operation = "install" | "upgrade";

/** -1 before the chart's own objects, 0 among them, 1 after them; undefined if this operation leaves it alone. */
function phase(item: Item, operation: Operation): number | undefined {
  const hooks = helmHooks(item);
  if (hooks.length === 0) return 0;
  return hooks.includes(`pre-${operation}`) ? -1 : hooks.includes(`post-${operation}`) ? 1 : undefined;
}

/** Helm runs hooks one by one, by weight and then by name, wherever `helm template` prints them. */
function isLater(a: Item, b: Item, operation: Operation): boolean {
  const [first, second] = [phase(a, operation), phase(b, operation)];
  if (first === undefined || second === undefined) return false;
  if (first !== second) return first > second;
  if (first === 0) return a.index > b.index;
  const weight = (item: Item) => Number(annotation(item, "helm.sh/hook-weight")) || 0;
  return weight(a) === weight(b) ? a.name > b.name : weight(a) > weight(b);
}

/** The member of a list that is applied first. Undefined if the operation leaves one alone, which is then never late. */
function earliest(list: readonly Item[], operation: Operation): Item | undefined {
  if (list.length === 0 || list.some((item) => phase(item, operation) === undefined)) return undefined;
  return list.reduce((first, item) => (isLater(first, item, operation) ? item : first));
}

/** A need is met once each of its lists has a member, so this is the object that it waits for longest. */
function lastToArrive(operation: Operation) {
  const ofList = memoized((list: readonly Item[]) => earliest(list, operation));
  const ofLists = memoized((lists: readonly Item[][]) =>
    lists
      .flatMap((list) => ofList(list) ?? [])
      .reduce<Item | undefined>((last, item) => (!last || isLater(item, last, operation) ? item : last), undefined),
  );
  return (targets: Item[], runners: Item[][]) => [ofList(targets), ofLists(runners)];
}

const ARRIVALS = { install: lastToArrive("install"), upgrade: lastToArrive("upgrade") };

/** Needs that the tool applying the bundle would never get to, because it is stuck on the dependent. */
export function appliedTooLate(item: Item, bundle: Bundle): Problem[] {
  const mode = item.source.settings?.mode;
  if (!isBlocked(item)) return [];
  return bundle.needsOf(item).flatMap((placed) => {
    const { need } = placed;
    if (isAddress(need) || need.optional) return [];
    const [targets, runners] = [bundle.targets(need, item.namespace), bundle.runners(need, item.namespace)];
    const late = (operation: Operation) =>
      ARRIVALS[operation](targets, runners).find((other) => other && isLater(other, item, operation));
    const onInstall = late("install");
    // On an upgrade, all but hooks are there from the release before.
    const blocker = onInstall ?? [late("upgrade")].find((other) => other && helmHooks(other).length > 0);
    if (!blocker) return [];
    const operation = onInstall ? "install" : "upgrade";
    const refuses = refusesWorkloads(mode);

    if (helmHooks(item).length > 0 && (refuses || item.kind === "Job" || item.kind === "Pod")) {
      const fix = `make ${blocker.title} an earlier hook, or run this one later`;
      return error(
        "hook",
        placed,
        `${need.text}: Helm waits for this hook before it applies ${blocker.title}, so the ${operation} deadlocks; ${fix}`,
      );
    }
    if (phase(blocker, operation) === 1 && phase(item, operation) === 0 && (refuses || item.kind !== "CronJob")) {
      const cause = `${blocker.title} is a post-${operation} hook, which helm --wait runs only once ${item.title} is ready`;
      return error(
        "hook",
        placed,
        `${need.text}: ${cause}, so the ${operation} deadlocks; make it a pre-${operation} hook or an ordinary ${blocker.kind}`,
      );
    }
    if (!refuses) return [];
    const cause = `mode ${mode} refuses ${item.title} until this is met, but ${blocker.title} is applied later`;
    return error("order", placed, `${need.text}: ${cause}; use mode hold, or apply ${blocker.title} first`);
  });
}
