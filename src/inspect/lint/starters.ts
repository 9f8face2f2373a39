// Which workloads must get past their own needs before another's need is met.
import { waitsForGood } from "../../core/binding/new-revision.ts";
import type { Need, ObjectNeed, Test } from "../../needs/need.ts";
import { groupOf, numberAt, textAt } from "../../readiness/fields.ts";
import { cached, memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";
import { waitsOf } from "./waits.ts";

/** What a pod has once it is on a node, before its init containers have finished. */
const SCHEDULED_CONDITION = /^(PodScheduled|PodReadyToStartContainers)$/i;
const SCHEDULED_FIELD =
  /^\{?\.(metadata|spec|status\.((host|pod)IPs?|startTime|qosClass|conditions.*\W(PodScheduled|PodReadyToStartContainers)))\b/;

const known = new WeakMap<Item[][], Item[][]>();

/** One workload out of each list. Equal needs get the same array back. */
export function startersOf(need: Need, home: string, bundle: Bundle): Item[][] {
  const runners = bundle.runners(need, home);
  if (need.kind !== "object" || runners.length === 0) return runners;
  return cached(known, runners, () => {
    const countsPods = bundle.types.resolve(need.type)?.kind === "Pod";
    const lists = [...runners, ...indispensable(need, home, countsPods, bundle)];
    if (!countsPods || need.tests.length === 0 || !need.tests.every(passesOnceScheduled)) return lists;
    return lists.filter((list) => !list.some((item) => isScheduledAtOnce(item, bundle)));
  });
}

/** A pod in mode init is scheduled, and mounts its volumes, while it waits. */
export function isScheduledAtOnce(item: Item, bundle: Bundle): boolean {
  return waitsOf(item, bundle, (settings) => waitsForGood(settings) && settings.mode !== "init").length === 0;
}

function passesOnceScheduled(test: Test): boolean {
  if (test.kind === "condition") return SCHEDULED_CONDITION.test(test.type);
  if (test.kind !== "jsonpath") return test.kind === "create";
  return (
    SCHEDULED_FIELD.test(test.path) ||
    (/^\{?\.status\.phase\b/.test(test.path) && !test.operator && test.value === "Pending")
  );
}

/** What must run for each target without which the others in the files do not add up to the need's `--min`. */
function indispensable(need: ObjectNeed, home: string, countsPods: boolean, bundle: Bundle): Item[][] {
  if (!need.min) return [];
  const targets = bundle.targets(need, home);
  const supplyOf = (target: Item) => (countsPods ? mostPodsOf(target, bundle) : 1);
  // A target with no limit counts as `--min`, which keeps the sum finite.
  const shareOf = (target: Item) => Math.min(supplyOf(target), need.min ?? 0);
  const spare = targets.reduce((sum, target) => sum + shareOf(target), 0) - need.min;
  // If the files fall short, the need counts on objects in the cluster, which may be enough by themselves.
  if (spare < 0) return [];
  return targets
    .filter((target) => shareOf(target) > spare)
    .flatMap((target) => (target.workload ? [[target]] : bundle.behind(target)))
    .filter(({ length }) => length > 0);
}

function mostPodsOf({ kind, name, namespace, object }: Item, bundle: Bundle): number {
  if (kind === "Pod") return 1;
  if (/^(DaemonSet|Job|CronJob)$/.test(kind) || autoscaledIn(bundle).has(`${namespace}/${name}`)) return Infinity;
  return numberAt(object.spec, "replicas") ?? 1;
}

const autoscaledIn = memoized(({ items }: Bundle) => {
  const scalers = items.filter(({ object }) => /^(autoscaling|keda\.sh)$/.test(groupOf(object)));
  return new Set(
    scalers.map(({ namespace, object }) => `${namespace}/${textAt(object.spec, "scaleTargetRef", "name")}`),
  );
});
