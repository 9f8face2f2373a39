import { hasMovingTag, jobImagesOf, runsSameImage } from "../../../core/workloads/images.ts";
import { imagesOf } from "../../../core/workloads/workload.ts";
import { printable } from "../../../util/text.ts";
import type { Bundle, Item } from "../bundle.ts";
import { error, type Problem, warning } from "../problem.ts";

/** `--same-image` where the comparison can never pass, or passes for every release. */
export function uselessSameImage(item: Item, bundle: Bundle): Problem[] {
  const { workload, namespace, title } = item;
  if (!workload) return [];
  return bundle.needsOf(item).flatMap((placed) => {
    const { need } = placed;
    if (need.kind !== "object" || !need.sameImage) return [];
    const images = imagesOf([workload]).filter(Boolean);
    const jobs = bundle.targets(need, namespace);
    bundle.budget.spend("matches", jobs.length);
    const job = jobs.map(({ object }) => jobImagesOf(object)).find((each) => runsSameImage(each, images));
    if (!job && jobs[0] && need.name !== undefined) {
      const cause = `${jobs[0].title} in these files does not run the image of ${title}, so it never meets this need`;
      return error(placed, `${need.text}: ${cause}; give both one image, or select the Job by a label with -l`);
    }
    const shared = images.find((image) => !job || runsSameImage(job, [image]));
    if (!shared || !hasMovingTag(shared)) return [];
    const cause = `the tag of ${printable(shared, 200)} stays the same from release to release`;
    const fix = "use a version tag or a digest";
    return warning(placed, `${need.text}: ${cause}, so the last release's Job would meet it; ${fix}`);
  });
}
