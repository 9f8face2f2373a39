import type { BindingResult } from "../core/binding/binding-result.ts";
import { leavesOf } from "../core/binding/finding.ts";
import { isPolicy } from "../core/declarations/requirement.ts";
import { otherVersion } from "../core/workloads/images.ts";
import { imagesOf } from "../core/workloads/workload.ts";
import { printable } from "../util/text.ts";
import type { Subject } from "./subject.ts";

/**
 * Helm applies a Deployment before its Job, so a plain `job/migrate` is often met by the last release's run, and the
 * new pods start before their migration. This reads only the findings that the verdict already rests on.
 */
export function earlierJobWarnings(
  { namespace, self, situation }: Pick<Subject, "namespace" | "self" | "situation">,
  results: readonly Pick<BindingResult, "requirement" | "findings">[],
): string[] {
  if (situation.madeBy !== "user") return [];
  const findings = results.flatMap((result) => (isPolicy(result.requirement) ? [] : leavesOf(result.findings)));
  return findings.flatMap(({ need, jobImages }) => {
    // A tenant may not learn the images of another namespace's Job.
    if (!jobImages || need.kind !== "object" || (need.namespace ?? namespace) !== namespace) return [];
    const versions = otherVersion(jobImages, imagesOf([self]));
    if (!versions) return [];
    const [ran, runs] = [printable(versions.job, 200), printable(versions.pod, 200)];
    return `${need.text} is met by a Job that ran ${ran}, but ${situation.title} runs ${runs}; add --same-image to wait for this release's Job`;
  });
}
