import { templatePath } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import type { Declaration } from "../core/declarations/declaration.ts";
import { checksPods, holdsPods, isPolicy } from "../core/declarations/requirement.ts";
import type { Policy } from "../core/policies/needs-policy.ts";
import { provides } from "../core/workloads/providers.ts";
import { describeRunningDeadline, runningDeadline } from "../core/workloads/suspension.ts";
import { matches } from "../needs/selector.ts";
import { at } from "../readiness/fields.ts";
import { earlierJobWarnings } from "./earlier-job.ts";
import { wantsMarker } from "./marker.ts";
import type { Subject } from "./subject.ts";

/** What the author of a workload should know, besides its unmet needs. */
export function adviceFor(subject: Subject, judged: readonly BindingResult[], policies: readonly Policy[]): string[] {
  const { namespace, object, self, situation } = subject;
  if (situation.madeBy === "controller") return [];
  const advice = earlierJobWarnings(subject, judged);
  const isController = situation.kind !== "Pod" && !situation.extraKind;
  for (const { requirement, unmet } of judged) {
    const own = !isPolicy(requirement);
    if (own) advice.push(...((requirement as Partial<Declaration>).warnings ?? []));
    // A policy's costs are mentioned only when they are about to be paid: the tenant did not choose it.
    if (isController && holdsPods(requirement.mode) && (own || unmet.length > 0))
      advice.push(...holdCosts(object), ...(requirement.mode === "hold" ? pinning(subject) : []));
    for (const { need, providers } of own && requirement.mode !== "warn" ? unmet : []) {
      if (providers?.some((provider) => provides(provider, namespace, [self])))
        advice.push(`${situation.title} needs ${need.text}, which it provides itself: this is a cycle`);
    }
  }
  if (isController && situation.update && !self.marked && wantsMarker(self)) {
    const when =
      self.kind === "Job"
        ? "do not apply to a Job that exists already"
        : "apply from its next rollout, and change nothing until then";
    advice.push(`the needs of ${situation.title} ${when}`);
  }
  for (const { requirement, objectSelector } of isController ? policies : []) {
    const binds = judged.some((each) => each.requirement.source === requirement.source);
    if (binds && checksPods(requirement) && !matches(objectSelector, self.podLabels)) {
      advice.push(
        `${requirement.source.text} selects ${situation.title} but not the labels of its pods, so they are not checked`,
      );
    }
  }
  return advice.length > 1 ? [...new Set(advice)] : advice;
}

function pinning({ object, situation }: Subject): string[] {
  if (!at(object, ...templatePath(situation.kind), "spec", "nodeName")) return [];
  return [
    `${situation.title} sets nodeName, so its pods cannot be held and are refused while a need is unmet; use a nodeSelector`,
  ];
}

/** Where holding this workload's pods costs more than time. */
export function holdCosts(object: KubeObject): string[] {
  const costs: string[] = [];
  const deadline = runningDeadline(object);
  if (deadline !== undefined) costs.push(describeRunningDeadline(deadline));
  if (object.kind === "CronJob" && (at(object.spec, "concurrencyPolicy") ?? "Allow") === "Allow") {
    costs.push(
      "concurrencyPolicy is Allow, so held runs pile up and then all start at once; set it to Forbid or Replace",
    );
  }
  return costs;
}
