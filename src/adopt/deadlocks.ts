import { NEEDS } from "../api/keys.ts";
import type { Need } from "../needs/need.ts";
import { describeCycle, findDeadlocks, type Deadlocks } from "../diagnosis/deadlock.ts";
import { UsageError } from "../util/errors.ts";
import { printable } from "../util/text.ts";
import { Bundle, type Item } from "../inspect/lint/bundle.ts";
import { lintBundle } from "../inspect/lint/lint.ts";
import { isBlocked } from "../inspect/lint/waits.ts";
import { isHook } from "../inspect/lint/hooks.ts";
import { isForArgo } from "../inspect/lint/order.ts";
import { applyChange, templateAnnotations, withNeeds } from "./changes.ts";
import type { Input } from "./input.ts";
import { converted, settingsOf, weakMode, type Draft, type Proposal } from "./proposals.ts";

/** Describing one workload's cycle walks its whole group, so a larger group would take quadratic time. */
const MAX_DESCRIBED = 100;
/** lint can find only a cycle in such a need, unless there are hooks, waves or other needs, so the slow trial is skipped. */
const PLAIN_NEED = /^(service|deployment|statefulset|job)\/[-\w.]+( -n [-\w]+)?( --for (rollout|condition=\w{1,40}))?$/;

const locatedIn = ({ replacements }: Proposal) => replacements.map(({ located }) => located);

/** All that a workload would wait for: by declaration, and in the containers that stay. */
export function waitedFor(item: Item, draft: Draft | undefined, { bundle }: Input): Need[] {
  return [
    ...(isBlocked(item) ? bundle.needsOf(item).map(({ need }) => need) : []),
    ...(draft?.additions?.needs ?? []),
    ...(draft?.proposals ?? []).flatMap((proposal) =>
      proposal.kept === undefined ? locatedIn(proposal) : proposal.blockedOn(),
    ),
  ];
}

export function deadlocksAmong(
  items: Iterable<Item>,
  needsOf: (item: Item) => readonly Need[],
  { bundle }: Input,
): Deadlocks<Item> {
  return findDeadlocks(items, (item) =>
    needsOf(item).flatMap((need) =>
      bundle.runners(need, item.namespace).map((runners) => ({ via: need.text, runners })),
    ),
  );
}

/** Whether a need waits for a member of a group of deadlocked workloads. */
export function leadsInto(group: ReadonlySet<Item>, need: Need, item: Item, { bundle }: Input): boolean {
  return bundle.runners(need, item.namespace).some((runners) => runners.some((runner) => group.has(runner)));
}

/**
 * Keeps every container on a cycle. The containers' checks may get through the cycle, since a name resolves and a port
 * opens before a pod is ready. A need waits for readiness, so converting even one container could deadlock it.
 */
export function keepCycles(drafts: ReadonlyMap<Item, Draft>, input: Input): void {
  const deadlocks = deadlocksAmong(drafts.keys(), (item) => waitedFor(item, drafts.get(item), input), input);
  for (const members of deadlocks.groups) {
    const group = new Set(members);
    for (const item of members) {
      const draft = drafts.get(item);
      if (!draft) continue;
      const steps = group.size <= MAX_DESCRIBED ? deadlocks.cycleOf(item) : undefined;
      const cycle = steps
        ? `a cycle: ${describeCycle(item, steps, ({ title }) => title)}`
        : `a cycle among ${group.size} workloads`;
      const closes = (need: Need) => leadsInto(group, need, item, input);
      for (const proposal of converted(draft))
        if (locatedIn(proposal).some(closes)) proposal.kept = `its needs would form ${cycle}`;
      if (draft.additions?.needs.some(closes))
        draft.additions.warnings.push(`${item.title}: these needs form ${cycle}`);
    }
  }
}

/** Lints the input as it would be, and keeps each container whose need is an error there, such as a hook deadlock. */
export function keepWhatLintRefuses(drafts: ReadonlyMap<Item, Draft>, input: Input): void {
  const trials = new Map<number, { draft: Draft; needs: Need[]; firstLine: number }>();
  const hasStages = isForArgo(input.bundle) || input.bundle.items.some(isHook);
  const isPlain = ({ workload, additions }: Draft, needs: readonly Need[]) =>
    !additions &&
    !workload.workload?.inner &&
    !workload.workload?.outer &&
    needs.length <= 16 &&
    needs.every(({ text }) => PLAIN_NEED.test(text));
  const objects = input.bundle.items.map((item) => {
    const draft = drafts.get(item);
    const needs = draft ? [...(draft.additions?.needs ?? []), ...converted(draft).flatMap(locatedIn)] : [];
    if (!draft || (needs.length === 0 && !draft.additions) || (!hasStages && isPlain(draft, needs))) return item.object;
    const text = withNeeds(templateAnnotations(item), needs);
    trials.set(item.index, { draft, needs, firstLine: text.trimEnd().split("\n").length - needs.length + 1 });
    const annotations = { ...settingsOf(draft), [NEEDS]: text };
    return applyChange(item.object, item.kind, { annotations, initContainers: [], volumes: [] });
  });
  if (trials.size === 0) return;

  const bundle = new Bundle(objects, input.namespace);
  for (const item of bundle.items) {
    const [trial, weak] = [trials.get(item.index), weakMode(item)];
    if (trial && weak)
      for (const proposal of converted(trial.draft)) if (proposal.replacements.length > 0) proposal.kept = weak;
  }
  for (const { index, rule, severity, path, inner: line, message } of lintBundle(bundle)) {
    const trial = trials.get(index);
    if (!trial || rule === "cycle" || path.at(-1) !== NEEDS) continue;
    const { draft, needs, firstLine } = trial;
    const need = line === undefined ? undefined : needs[line - firstLine];
    const blamed = converted(draft).filter((proposal) =>
      locatedIn(proposal).some((each) => (need ? each.text === need.text : rule === "syntax")),
    );
    const { additions } = draft;
    if (additions && need && additions.needs.includes(need)) {
      if (rule === "syntax") throw new UsageError(`${additions.origin}: ${draft.workload.title}: ${message}`);
      additions.warnings.push(`${draft.workload.title}: ${message}`);
    } else if (severity === "warning" && need) draft.notes.push(printable(message, 600));
    if (severity === "error")
      for (const proposal of blamed) proposal.kept = `lint would refuse it: ${printable(message, 600)}`;
  }
}
