import type { ObjectNeed } from "../needs/need.ts";
import { runsSameImage } from "../policy/images.ts";
import { type Verdict, waiting } from "../readiness/verdict.ts";
import { printable } from "../util/text.ts";
import type { Summary } from "./summary.ts";

/** The Jobs that count for `--same-image`. One that exists takes the place of an earlier run of its name. */
export function withSameImage(jobs: readonly Summary[], podImages: readonly string[] = []): Summary[] {
  const same = jobs.filter(({ images }) => images && runsSameImage(images, podImages));
  const live = new Set(same.filter(({ remembered }) => !remembered).map(({ name }) => name));
  return same.filter(({ name, remembered }) => !remembered || !live.has(name));
}

/**
 * Where Jobs were selected and none has the image. This waits even if that Job failed, or the need is optional: it is
 * another release's, and this release's is yet to come.
 */
export function ofOtherImage(
  jobs: readonly Summary[],
  { optional }: ObjectNeed,
  podImages: readonly string[] = [],
): Verdict | undefined {
  const job = jobs.find(({ remembered }) => !remembered) ?? (optional ? undefined : jobs[0]);
  if (!job) return undefined;
  const reason = job.remembered ? "it ran another image, and was deleted since" : "it has another image";
  if (!job.images || job.images.hashed) return waiting(reason);
  const show = (images: readonly string[]) => printable(images.join(", "), 180);
  const { containers, initContainers = [] } = job.images;
  return waiting(reason, `the Job has ${show([...containers, ...initContainers])}; the pod has ${show(podImages)}`);
}
