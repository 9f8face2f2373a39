import { NEEDS } from "../api/keys.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { withText } from "../needs/format.ts";
import type { Need } from "../needs/need.ts";
import { at } from "../readiness/fields.ts";
import { printable } from "../util/text.ts";
import { templateAnnotations, volumesOnlyOf, withNeeds, type Change } from "./changes.ts";
import type { Input } from "./input.ts";
import type { NewProbe } from "./probes.ts";
import { converted, settingsOf, type Draft } from "./proposals.ts";
import type { Suggestion } from "./suggest.ts";
import type { WebhookWait } from "./webhooks/waits.ts";

export interface WorkloadPlan {
  /** With `--webhooks`, an object of any kind. */
  workload: Item;
  /** With no `container` or `webhook`, a need comes from the `--with` file. */
  needs: { need: string; container?: string; webhook?: string }[];
  removed: string[];
  kept: { container: string; reason: string }[];
  suggested: Suggestion[];
  notes: string[];
  change?: Change;
}

export function withWebhookWait(plan: WorkloadPlan | undefined, workload: Item, wait: WebhookWait): WorkloadPlan {
  const { needs, notes, change, ...rest } = plan ?? {
    workload,
    needs: [],
    removed: [],
    kept: [],
    suggested: [],
    notes: [],
  };
  const { metadata } = wait;
  return {
    ...rest,
    needs: [...needs, ...wait.needs],
    notes: [...notes, ...wait.notes],
    change: metadata ? { annotations: {}, initContainers: [], volumes: [], ...change, metadata } : change,
  };
}

export function planOf(
  draft: Draft,
  suggested: Suggestion[],
  probes: NewProbe[] | undefined,
  { bundle }: Input,
): WorkloadPlan {
  const { workload, proposals, additions } = draft;
  const leaving = converted(draft);
  const removed = leaving.map(({ container }) => container);
  const needs: { need: Need; container?: string }[] = [
    ...leaving.flatMap(({ container, replacements }) => replacements.map(({ need }) => ({ need, container }))),
    ...(additions?.needs.map((need) => ({ need })) ?? []),
  ];
  const spelling = (need: Need) => {
    if (need.kind !== "object" || (workload.source.needs.length === 0 && !additions)) return need.text;
    const type = bundle.types.resolve(need.type)?.spellings[0] ?? need.type;
    return withText({ ...need, type, namespace: need.namespace ?? workload.namespace }).text;
  };
  const declared = new Set(workload.source.needs.map(({ need }) => spelling(need)));
  const added = needs.map(({ need }) => need).filter((need) => declared.size < declared.add(spelling(need)).size);
  const annotations = {
    ...(added.length > 0 && { [NEEDS]: withNeeds(templateAnnotations(workload), added) }),
    // A workload that already declares all its needs keeps its mode, since a new annotation would restart its pods.
    ...(added.length + removed.length > 0 ? settingsOf(draft) : additions?.settings),
  };

  const notes = leaving.flatMap(({ container, replacements, givesUp }) => [
    ...replacements
      .filter(({ located }) => located.kind === "object" && bundle.targets(located, workload.namespace).length === 0)
      .filter(({ need }) => need.kind === "object" && need.tests.every(({ kind }) => kind !== "delete"))
      .map(({ need }) => `${need.text} is not in the input; pods wait until the cluster has it`),
    ...(givesUp
      ? [
          `${printable(container)} gave up after a while and let the pod start; for that, set timeout and on-timeout: release`,
        ]
      : []),
  ]);
  if (probes && workload.kind === "StatefulSet" && Number(at(workload.object.spec, "replicas")) > 1)
    notes.push(
      "if a pod opens the probed port only once its peers are up, the probe stops the StatefulSet from starting",
    );
  const changes = removed.length + Object.keys(annotations).length > 0 || probes;
  const probed = probes && { probes: probes.map(({ container, port }) => ({ container, port })) };
  return {
    workload,
    needs: needs.map(({ need, container }) => ({ need: need.text, container })),
    removed,
    kept: proposals.flatMap(({ container, kept }) => (kept === undefined ? [] : { container, reason: kept })),
    suggested,
    notes: [...new Set([...notes, ...draft.notes])],
    change: changes
      ? { annotations, initContainers: removed, volumes: volumesOnlyOf(workload, removed), ...probed }
      : undefined,
  };
}
