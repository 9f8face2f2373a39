import type { ObjectNeed } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { hashedImages } from "../../core/workloads/images.ts";
import { digest } from "../../core/policies/needs-policy.ts";
import type { JobRecord, MemoryReader } from "../../core/status/needs-status.ts";
import type { Summary } from "./summary.ts";

export interface JobNeed {
  need: ObjectNeed;
  namespace: string;
}

type Jobs = MemoryReader & { set(map: "jobs", key: string, record: JobRecord | undefined): void };

/** The most Jobs remembered for one workload. A selector can match a CronJob's runs without end. */
const MAX_JOBS = 64;
/** How many more are kept by their images, for `--same-image`. A Deployment keeps ten old revisions by default. */
const MAX_BY_IMAGE = 16;

const COMPLETED = { state: "ready", reason: "completed, and was deleted since" } as const;
const FINISHED = { state: "ready", reason: "finished, and was deleted since" } as const;

/** Whether a Job having ended is all that this need asks of it. */
export function isRememberable({ tests }: ObjectNeed): boolean {
  return tests.every(
    (test) =>
      test.kind === "create" ||
      test.kind === "finished" ||
      (test.kind === "condition" && `${test.type}=${test.value}`.toLowerCase() === "complete=true"),
  );
}

function acceptsFailure({ tests }: ObjectNeed): boolean {
  return tests.some(({ kind }) => kind === "finished") && !tests.some(({ kind }) => kind === "condition");
}

function keyOf({ namespace, name }: Summary): string {
  return digest([namespace, name]);
}

/** Remembers a Job that ended, and forgets one whose name another has taken. */
export function observeJob(memory: Jobs, home: string, needs: readonly JobNeed[], job: Summary): void {
  const { namespace = "", name, labels, images, failed } = job;
  const here = needs
    .filter((each) => each.namespace === namespace)
    .map(({ need }) => need)
    .filter((need) => !failed || acceptsFailure(need));
  const met = here.filter((need) => (need.name ?? name) === name && matches(need.selector ?? [], labels));
  // A pre-upgrade hook runs and is deleted before the workload asks for its new labels.
  const wanting = here.filter((need) => met.includes(need) || (namespace === home && need.name === name));
  if (wanting.length === 0 && memory.keys("jobs").length === 0) return;

  const [key, run] = [keyOf(job), digest(job.uid)];
  const imageKey = digest([namespace, name, images]);
  if (!(job.complete || failed) || wanting.length === 0) {
    for (const each of [key, imageKey])
      if ((memory.get("jobs", each)?.run ?? run) !== run) memory.set("jobs", each, undefined);
    return;
  }
  const byImage = wanting.some(({ sameImage }) => sameImage);
  const record: JobRecord = {
    namespace,
    run,
    meets: met.map(({ text }) => text),
    ...(failed && { failed }),
    ...(namespace === home
      ? { name, ...(labels && { labels }), ...(images && { images }) }
      : byImage && images && { images: hashedImages(images) }),
  };
  memory.set("jobs", key, record);
  // Those that a need names are kept longest.
  const named = (other: string): boolean =>
    needs.some(({ need }) => need.name !== undefined && memory.get("jobs", other)?.meets.includes(need.text));
  const keys = memory.keys("jobs").filter((other) => memory.get("jobs", other)?.sequence === undefined);
  if (keys.length > MAX_JOBS)
    memory.set("jobs", keys.find((other) => other !== key && !named(other)) ?? key, undefined);
  if (byImage) keepByImage(memory, imageKey, record);
}

/**
 * The next release's Job takes the name while this release's pods still run. Without a record that outlasts that, their
 * replacements would wait for a Job that never comes back.
 */
function keepByImage(memory: Jobs, key: string, record: JobRecord): void {
  const newestFirst = memory
    .keys("jobs")
    .map((other) => ({ other, sequence: memory.get("jobs", other)?.sequence ?? 0 }))
    .filter(({ other, sequence }) => other !== key && sequence > 0)
    .sort((a, b) => b.sequence - a.sequence);
  for (const { other } of newestFirst.slice(MAX_BY_IMAGE - 1)) memory.set("jobs", other, undefined);
  const known = memory.get("jobs", key);
  const sequence = (known?.run === record.run && known.sequence) || (newestFirst[0]?.sequence ?? 0) + 1;
  memory.set("jobs", key, { ...record, sequence });
}

/** The Jobs that were found, with those that ended and have gone, or are going, put back. */
export function recallJobs(
  memory: MemoryReader,
  need: ObjectNeed,
  namespace: string,
  found: readonly Summary[],
): readonly Summary[] {
  if (!isRememberable(need)) return found;
  // What another memory has put back may repeat a name, and must not displace the Job that exists.
  const recalled = need.sameImage ? found.filter(({ remembered }) => remembered) : [];
  const jobs = new Map(found.filter((job) => !recalled.includes(job)).map((job) => [keyOf(job), job]));
  const byImage = new Map<string, Summary>();
  const runs = new Set<string>();
  for (const key of memory.keys("jobs")) {
    const record = memory.get("jobs", key);
    if (record?.namespace !== namespace || !isFor(need, record)) continue;
    const job: Summary = {
      namespace,
      name: record.name ?? need.name ?? "",
      uid: "",
      created: 0,
      verdict: record.failed ? FINISHED : COMPLETED,
      images: record.images,
      remembered: true,
    };
    const live = jobs.get(key);
    if (record.sequence !== undefined) byImage.set(record.run, job);
    else if (!live || digest(live.uid) === record.run) {
      runs.add(record.run);
      if (live?.verdict.state !== "ready") jobs.set(key, job);
    }
  }
  // One run must count once, for --min.
  const earlier = need.sameImage ? [...byImage].filter(([run]) => !runs.has(run)).map(([, job]) => job) : [];
  return [...jobs.values(), ...recalled, ...earlier];
}

function isFor(need: ObjectNeed, { name, labels, meets, failed }: JobRecord): boolean {
  if (failed && !acceptsFailure(need)) return false;
  const known = name !== undefined && (need.name ?? name) === name && matches(need.selector ?? [], labels);
  return known || meets.includes(need.text);
}
