import { templatePath } from "../../../api/kinds.ts";
import type { ObjectNeed, SelectorTerm } from "../../../needs/need.ts";
import { formatSelector } from "../../../needs/selector.ts";
import { at } from "../../../readiness/fields.ts";
import { memoized } from "../../../util/maps.ts";
import type { Bundle, Item } from "../bundle.ts";
import { isHook } from "../hooks.ts";
import { type Problem, warning } from "../problem.ts";

/** `migrate-1-4-0`, `migrate-r7`, `migrate-3f9c2ab`; but not `s3-init`. */
const VERSIONED_NAME = /[-.]([vr]?\d+|(?=[a-f]*\d)[\da-f]{6,})([-.]|$)/;
/** Labels that a deploy tool computes anew for a release. */
const RELEASE_KEY = /revision|checksum|hash|sha(?![a-z])|commit|build/i;
/** Labels that are written in the chart, and so stay the same under `--set image.tag=NEW`. */
const VERSION_KEY = /version|chart|(?<![a-z])tag(?![a-z])/i;

/** Needs on a fixed-name hook Job, which is still Complete from the last release when the new pods appear. */
export function staleJobs(item: Item, bundle: Bundle): Problem[] {
  return bundle.needsOf(item).flatMap((placed) => {
    const { need } = placed;
    if (need.kind !== "object" || need.name === undefined || need.sameImage) return [];
    const [job] = bundle.targets(need, item.namespace);
    if (job?.kind !== "Job" || !isHook(job) || VERSIONED_NAME.test(need.name)) return [];
    const cause = staleness(need, [imagesOf(job), imagesOf(item)]);
    if (!cause) return [];
    const ownImages = imagesOf(item).names;
    const fix =
      ownImages.size === 0 || [...ownImages].some((image) => imagesOf(job).names.has(image))
        ? `write job/${need.name} --same-image`
        : `--same-image would tie it to the release, but the Job runs no image of ${item.title}; give it one, or label it revision={{ .Release.Revision }} and select that with -l`;
    return warning(placed, `${need.text}: ${cause}, so the last release's Job would meet it; ${fix}`);
  });
}

function staleness({ selector = [] }: ObjectNeed, images: readonly Images[]): string | undefined {
  const terms = selector.filter(({ operator }) => operator === "In");
  const isVersion = ({ key, values }: SelectorTerm): boolean =>
    !RELEASE_KEY.test(key) && (VERSION_KEY.test(key) || values.some((value) => /^v?\d+\.\d/.test(value)));
  const changes = (term: SelectorTerm): boolean =>
    isVersion(term)
      ? term.values.every((value) => images.some(({ versions }) => versions.has(bare(value))))
      : RELEASE_KEY.test(term.key) || /\d/.test(term.values.join());
  if (terms.some(changes)) return undefined;
  const fixed = terms.find(isVersion);
  return fixed
    ? `this hook Job has a fixed name and the label ${formatSelector([fixed])} is hard-coded (it is not the image's tag)`
    : "this hook Job has a fixed name and the need has no version label";
}

interface Images {
  names: Set<string>;
  /** Each tag, and each tag less a suffix such as `-alpine`. */
  versions: Set<string>;
}

const imagesOf = memoized(({ object, kind }: Item): Images => {
  const pod = at(object, ...templatePath(kind), "spec");
  const names = [at(pod, "containers"), at(pod, "initContainers")]
    .flat()
    .map((container) => at(container, "image"))
    .filter((image) => typeof image === "string");
  const tags = names.flatMap((image) => /:([\w.-]{1,128})$/.exec(image.split("@")[0] ?? "")?.[1] ?? []).map(bare);
  return { names: new Set(names), versions: new Set(tags.flatMap((tag) => [tag, tag.replace(/-[a-z].*/, "")])) };
});

function bare(version: string): string {
  return version.replace(/^v(?=\d)/, "");
}
