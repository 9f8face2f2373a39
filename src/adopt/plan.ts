import { NEEDS } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { isAddress } from "../needs/address.ts";
import { withText } from "../needs/format.ts";
import type { Need } from "../needs/need.ts";
import { allowEntryFor } from "../engine/probes/allow-list.ts";
import { at, listAt, textAt } from "../readiness/fields.ts";
import { printable } from "../util/text.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { settleProbes } from "./add-probes.ts";
import { templateAnnotations, volumesOnlyOf, withNeeds, type Change } from "./changes.ts";
import { keepCycles, keepWhatLintRefuses } from "./deadlocks.ts";
import { Input, podSpecOf } from "./input.ts";
import type { NewProbe } from "./probes.ts";
import { converted, propose, type Draft } from "./proposals.ts";
import { suggest, type Suggestion } from "./suggest.ts";
import type { Order } from "./webhooks/order.ts";
import { planWebhookWaits, type WebhookWait } from "./webhooks/waits.ts";
import { additionsFor, type WithEntry } from "./with-file.ts";

export interface AdoptOptions {
  /** For objects that name none. */
  namespace?: string;
  external?: boolean;
  suggest?: boolean;
  webhooks?: boolean;
  addProbes?: boolean;
  /** How the result will be applied. By default, as the stream of `-o yaml`. */
  order?: Order;
  entries?: readonly WithEntry[];
}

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

export interface Plan {
  workloads: WorkloadPlan[];
  /** The objects that `-o yaml` prints after all others, by their index in the input. */
  last: number[];
  /** What the chart value `probes.allow` must list. */
  allow: string[];
  /** How many more containers `--add-probes` would remove. */
  lackingProbes: number;
  /** Roles that a removed container may have been the only user of. */
  roles: string[];
  /** What to know even where the plan is not printed. */
  warnings: string[];
}

/** Decides what becomes of each init container. It changes no object. */
export function planAdoption(objects: readonly KubeObject[], options: AdoptOptions = {}): Plan {
  const input = new Input(objects, options.namespace);
  // A ReplicaSet or a pod follows its owner's template.
  const workloads = input.bundle.items.filter((item) => !item.workload?.owner && (item.workload || podSpecOf(item)));
  const additions = additionsFor(options.entries ?? [], workloads, input);
  const drafts = new Map<Item, Draft>();
  for (const workload of workloads) {
    const proposals = propose({ workload, input, external: options.external ?? false }, additions.get(workload));
    drafts.set(workload, { workload, proposals, additions: additions.get(workload), notes: [] });
  }
  keepCycles(drafts, input);
  keepWhatLintRefuses(drafts, input);
  const probes = settleProbes(drafts.values(), options.addProbes ?? false);

  const suggestions = options.suggest ? suggest(drafts, input) : undefined;
  const all = [...drafts.values()];
  const needsSecrets = all.some((draft) =>
    converted(draft).some(({ replacements }) => replacements.some(({ need }) => /^secrets?\b(?!\.)/.test(need.text))),
  );
  const warnings = [...additions.values()].flatMap(({ origin, warnings }) =>
    warnings.map((each) => `${origin}: ${each}`),
  );
  const allow = all.flatMap((draft) => [
    ...converted(draft).flatMap(({ replacements }) => replacements.flatMap((each) => each.allow)),
    ...(draft.additions?.needs.filter(isAddress).map(allowEntryFor) ?? []),
  ]);
  const plans = new Map(
    all
      .map((draft) => planOf(draft, suggestions?.get(draft.workload) ?? [], probes.get(draft.workload), input))
      .filter(({ kept, needs, suggested, change }) => change || kept.length + needs.length + suggested.length > 0)
      .map((plan) => [plan.workload, plan]),
  );
  const gainsNeeds = new Set([...plans.keys()].filter((item) => plans.get(item)?.change?.annotations[NEEDS]));
  const webhooks = options.webhooks ? planWebhookWaits(input, options.order ?? "stream", gainsNeeds) : undefined;
  for (const [item, wait] of webhooks?.waits ?? [])
    if (wait.metadata || wait.notes.length > 0) plans.set(item, withWebhookWait(plans.get(item), item, wait));
  if (needsSecrets) warnings.push("a need on a Secret takes the gate's chart value secrets.enabled");
  return {
    workloads: [...plans.values()].sort((a, b) => a.workload.index - b.workload.index),
    last: webhooks?.last.map(({ index }) => index) ?? [],
    allow: [...new Set(allow)],
    lackingProbes: all.flatMap(({ proposals }) => proposals).filter(({ lacksProbe }) => lacksProbe).length,
    roles: rolesOf(all, input),
    warnings: [...warnings, ...(webhooks?.warnings ?? [])],
  };
}

function withWebhookWait(plan: WorkloadPlan | undefined, workload: Item, wait: WebhookWait): WorkloadPlan {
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

function planOf(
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
    ...additions?.settings,
  };

  const notes = leaving.flatMap(({ container, replacements, givesUp }) => [
    ...replacements
      .filter(({ located }) => located.kind === "object" && bundle.targets(located, workload.namespace).length === 0)
      .map(({ need }) => `${need.text} is not in the input; pods are held until the cluster has it`),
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

function rolesOf(drafts: readonly Draft[], { bundle }: Input): string[] {
  const accounts = new Set(
    drafts
      .filter((draft) => converted(draft).some(({ usesApi }) => usesApi))
      .map(({ workload }) => `${workload.namespace}/${textAt(podSpecOf(workload), "serviceAccountName") || "default"}`),
  );
  const roles = bundle.items.flatMap(({ kind, object, namespace }) => {
    if (!kind.endsWith("RoleBinding")) return [];
    const isBound = (subject: unknown) =>
      textAt(subject, "kind") === "ServiceAccount" &&
      accounts.has(`${textAt(subject, "namespace") || namespace}/${textAt(subject, "name")}`);
    const role = `${textAt(object, "roleRef", "kind").toLowerCase()}/${textAt(object, "roleRef", "name")}`;
    return listAt(object, "subjects").some(isBound)
      ? printable(role.startsWith("role/") ? `${role} -n ${namespace}` : role)
      : [];
  });
  return [...new Set(roles)];
}
