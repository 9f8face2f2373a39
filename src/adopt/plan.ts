import { NEEDS } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { allowEntryFor } from "../engine/probes/allow-list.ts";
import { isAddress } from "../needs/address.ts";
import { planProbes } from "./add-probes.ts";
import { keepCycles, keepWhatLintRefuses } from "./deadlocks.ts";
import { Input, podSpecOf } from "./input.ts";
import { converted, draftOf } from "./proposals.ts";
import { rolesOf } from "./roles.ts";
import { suggest } from "./suggest.ts";
import type { Output } from "./webhooks/order.ts";
import { planWebhookWaits } from "./webhooks/waits.ts";
import { additionsFor, type WithEntry } from "./with-file.ts";
import { planOf, withWebhookWait, type WorkloadPlan } from "./workload-plan.ts";

export interface AdoptOptions {
  /** For objects that name none. */
  namespace?: string;
  external?: boolean;
  suggest?: boolean;
  webhooks?: boolean;
  mode?: "hold" | "init";
  addProbes?: boolean;
  /** How the result will be applied. By default, as the stream of `-o yaml`. */
  order?: Output;
  entries?: readonly WithEntry[];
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
  const { external = false, mode = "init" } = options;
  const drafts = new Map(
    workloads.map((workload) => [workload, draftOf({ workload, input, external }, additions.get(workload), mode)]),
  );
  keepCycles(drafts, input);
  keepWhatLintRefuses(drafts, input);
  const probes = planProbes(drafts.values(), options.addProbes ?? false);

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
