import { CRDS } from "../../../api/resource.ts";
import { groupOf, textAt } from "../../../readiness/fields.ts";
import { memoized } from "../../../util/maps.ts";
import type { Bundle, Item } from "../bundle.ts";
import { helmHooks } from "../hooks.ts";
import { describeWave, isForArgo, isFromTemplate, isInLaterStage, isLater } from "../order.ts";
import { error, type Problem, warning } from "../problem.ts";

/** A custom resource that is sent before the CRD in the same files is served. Only a kind's first such object is reported. */
export function unservedKind(item: Item, bundle: Bundle): Problem[] {
  return findingsIn(bundle).get(item) ?? [];
}

const findingsIn = memoized((bundle: Bundle): Map<Item, Problem[]> => {
  const definitions = new Map<string, Item>();
  for (const crd of bundle.named(CRDS.group, CRDS.kind, "", undefined))
    definitions.set(`${textAt(crd.object.spec, "group")}/${textAt(crd.object.spec, "names", "kind")}`, crd);
  const isChart = definitions.size > 0 && bundle.items.some(isFromTemplate);
  const check = isForArgo(bundle) ? underArgo : isChart ? underHelm : underKubectl;
  const found = new Map<Item, Problem[]>();
  for (const item of bundle.items) {
    const type = `${groupOf(item.object)}/${item.kind}`;
    const crd = definitions.get(type);
    const problem = crd && check(item, crd);
    if (!problem) continue;
    found.set(item, [problem]);
    definitions.delete(type);
  }
  return found;
});

const KIND = { path: ["kind"] };

/** Order does not help, and neither does a need: the gate never sees a request that the client does not send. */
function underKubectl(_item: Item, crd: Item): Problem {
  const cause = `kubectl looks up every kind before it applies ${crd.title}`;
  const fix = "run kubeneeds ensure-crd -f on these files first";
  return warning(KIND, `${cause}, so a first apply fails with "no matches for kind"; ${fix}`);
}

/** Helm installs a chart's `crds/` first. Those files are not templates, so they lack the labels that templates set. */
function underHelm(item: Item, crd: Item): Problem | undefined {
  // Helm looks up a hook's kind only when it runs that hook.
  if (!isFromTemplate(crd) || (helmHooks(item).length > 0 && !isLater(crd, item, "install"))) return undefined;
  const cause = `Helm looks up this kind before it applies ${crd.title}`;
  const fix = "move the CRD to the chart's crds/ folder";
  return warning(KIND, `${cause}, so a first install fails with "no matches for kind"; ${fix}`);
}

/** Argo CD waits for a CRD of the same wave to be established. */
function underArgo(item: Item, crd: Item): Problem | undefined {
  if (!isInLaterStage(crd, item, "sync")) return undefined;
  const cause = `Argo CD applies this in ${describeWave(item)}, and ${crd.title} only in ${describeWave(crd)}`;
  return error(KIND, `${cause}, so a first sync fails; move the CRD to ${describeWave(item)} or earlier`);
}
