import { RELEASED, RELEASED_FROM_POLICIES } from "../../api/keys.ts";
import type { Labels } from "../../api/object.ts";
import { digest } from "../../util/digest.ts";
import type { Source } from "../declarations/source.ts";
import type { WorkloadMemory } from "../status/memory.ts";
import type { Workload } from "./workload.ts";

// `kubeneeds release` labels a workload to free the rest of its rollout. The value names the workload's uid and its
// template, so the label means nothing on a copy of the workload, or for its next template.

function prefixOf({ uid, digest: template }: Workload): string {
  return `${digest([uid, template])}-`;
}

/** The labels that free a workload's present rollout from its annotations and, if asked, from policies. */
export function releaseLabels(top: Workload, fromPolicies: boolean, now: number): Labels {
  const value = `${prefixOf(top)}${now}`;
  return { [RELEASED]: value, ...(fromPolicies && { [RELEASED_FROM_POLICIES]: value }) };
}

/** The value of the label that frees the present rollout from one kind of source, unless that rollout has ended. */
export function releaseByHand(top: Workload, source: Source["kind"], memory?: WorkloadMemory): string | undefined {
  const value = top.labels?.[source === "policy" ? RELEASED_FROM_POLICIES : RELEASED];
  return value?.startsWith(prefixOf(top)) && !memory?.get("endedReleases", value) ? value : undefined;
}
