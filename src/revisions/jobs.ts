import type { JobRecord } from "../core/status/memory.ts";
import { hashedImages } from "../core/workloads/images.ts";
import { acceptsFailure, jobKey } from "../engine/evaluation/jobs.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import type { ObjectNeed } from "../needs/need.ts";
import { matches } from "../needs/selector.ts";
import { digest } from "../util/digest.ts";

export interface JobNeed {
  need: ObjectNeed;
  namespace: string;
}

type Jobs = Map<string, JobRecord>;

/** The most Jobs remembered for one workload. A selector can match a CronJob's runs without end. */
const MAX_JOBS = 64;
/** How many more are kept by their images, for `--same-image`. A Deployment keeps ten old revisions by default. */
const MAX_BY_IMAGE = 16;

/**
 * Which ended Jobs a workload in `home` should remember, given those that it does and the Jobs that are seen now. The
 * answer does not depend on their order, and asking again with it changes nothing.
 */
export function jobsToRemember(
  remembered: ReadonlyMap<string, JobRecord>,
  home: string,
  needs: readonly JobNeed[],
  seen: Iterable<Summary>,
): Jobs {
  const jobs: Jobs = new Map(remembered);
  /** Oldest first. */
  const present: string[] = [];
  let sequence = Math.max(0, ...[...jobs.values()].map((record) => record.sequence ?? 0));
  for (const job of [...seen].sort((a, b) => a.created - b.created || a.name.localeCompare(b.name))) {
    const wanted = recordFor(job, home, needs);
    if (!wanted && jobs.size === 0) continue;
    const [key, imageKey, run] = [jobKey(job), digest([job.namespace ?? "", job.name, job.images]), digest(job.uid)];
    if (!wanted) {
      // Another run has taken the name.
      for (const each of [key, imageKey]) if (jobs.get(each)?.run !== run) jobs.delete(each);
      continue;
    }
    jobs.set(key, wanted.record);
    present.push(key);
    if (!wanted.byImage) continue;
    // This record outlasts the next release's taking of the name, so that a rollback still finds its own Job.
    const known = jobs.get(imageKey);
    jobs.set(imageKey, { ...wanted.record, sequence: (known?.run === run && known.sequence) || ++sequence });
    present.push(imageKey);
  }

  const named = new Set(needs.flatMap(({ need }) => (need.name === undefined ? [] : need.text)));
  const order = new Map(present.map((key, index) => [key, index + 1]));
  const worth = ([key, { meets, sequence = 0 }]: [string, JobRecord]): number[] => [
    Number(sequence === 0 && meets.some((text) => named.has(text))),
    order.get(key) ?? 0,
    sequence,
  ];
  const ranked = [...jobs].sort((a, b) => compare(worth(b), worth(a)) || a[0].localeCompare(b[0]));
  const byName = ranked.filter(([, record]) => record.sequence === undefined);
  const byImage = ranked.filter(([, record]) => record.sequence !== undefined);
  return new Map([...byName.slice(0, MAX_JOBS), ...byImage.slice(0, MAX_BY_IMAGE)]);
}

function compare(a: readonly number[], b: readonly number[]): number {
  return a.map((value, index) => value - (b[index] ?? 0)).find(Boolean) ?? 0;
}

/** Undefined unless the Job has ended, and a need wants it. */
function recordFor(
  job: Summary,
  home: string,
  needs: readonly JobNeed[],
): { record: JobRecord; byImage: boolean } | undefined {
  const { namespace = "", name, labels, images, complete, failed } = job;
  if (!complete && !failed) return undefined;
  const here = needs.flatMap((each) =>
    each.namespace === namespace && (!failed || acceptsFailure(each.need)) ? each.need : [],
  );
  const met = here.filter((need) => (need.name ?? name) === name && matches(need.selector ?? [], labels));
  // A pre-upgrade hook runs and is deleted before the workload asks for its new labels.
  const wanting = here.filter((need) => met.includes(need) || (namespace === home && need.name === name));
  if (wanting.length === 0) return undefined;
  const byImage = wanting.some(({ sameImage }) => sameImage);
  const record: JobRecord = {
    namespace,
    run: digest(job.uid),
    meets: [...new Set(met.map(({ text }) => text))].sort(),
    ...(failed && { failed }),
    ...(namespace === home
      ? { name, ...(labels && { labels }), ...(images && { images }) }
      : byImage && images && { images: hashedImages(images) }),
  };
  return { record, byImage };
}
