import { templatePath } from "../../api/kinds.ts";
import { groupOf, listAt } from "../../readiness/fields.ts";
import { LISTS, tcpProbe, updated, withMetadata } from "../changes.ts";
import { podSpecOf } from "../input.ts";
import type { Plan } from "../plan.ts";
import { escapeRegExp } from "../shell/patterns.ts";
import type { WorkloadPlan } from "../workload-plan.ts";
import { toYaml } from "./yaml.ts";

/** The `patches` field of a Kustomization, which Argo CD's `kustomize` and Flux's `postRenderers` have too. */
export function kustomizePatches({ workloads }: Plan): string {
  return toYaml({ patches: workloads.flatMap(patchesOf) });
}

function patchesOf({ workload, change }: WorkloadPlan): object[] {
  if (!change) return [];
  const { object, kind, name } = workload;
  const { apiVersion, metadata: { namespace } = {} } = object;
  const group = groupOf(object);
  const target = { ...(group && { group }), kind, name: escapeRegExp(name), ...(namespace && { namespace }) };
  const template = templatePath(kind);

  // Entries go by name, so the patch cannot take out a container that a later chart adds.
  let merge = withMetadata({ apiVersion, kind, metadata: { name } }, kind, change);
  const probed = change.probes?.map(({ container, port }) => ({ name: container, readinessProbe: tcpProbe(port) }));
  if (probed) merge = updated(merge, [...template, "spec", "containers"], () => probed);
  const cleanUp = LISTS.filter((list) => change[list].length > 0).flatMap((list) => {
    merge = updated(merge, [...template, "spec", list], () =>
      change[list].map((entry) => ({ name: entry, $patch: "delete" })),
    );
    if (change[list].length < listAt(podSpecOf(workload), list).length) return [];
    // The merge leaves an empty list. The test stops the removal from taking out what a later chart adds to that list.
    const path = `/${[...template, "spec", list].join("/")}`;
    return [
      { op: "test", path, value: [] },
      { op: "remove", path },
    ];
  });
  return [merge, ...(cleanUp.length > 0 ? [cleanUp] : [])].map((patch) => ({ target, patch: toYaml(patch) }));
}
