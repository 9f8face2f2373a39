import type { JobRecord, WorkloadMemory } from "../../core/status/memory.ts";
import type { ObjectNeed } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { digest } from "../../util/digest.ts";
import type { Summary } from "./summary.ts";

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

export function acceptsFailure({ tests }: ObjectNeed): boolean {
  return tests.some(({ kind }) => kind === "finished") && !tests.some(({ kind }) => kind === "condition");
}

export function jobKey({ namespace, name }: Summary): string {
  return digest([namespace, name]);
}

/** The Jobs that were found, with those that ended and have gone, or are going, put back. */
export function recallJobs(
  memory: WorkloadMemory,
  need: ObjectNeed,
  namespace: string,
  found: readonly Summary[],
): readonly Summary[] {
  if (!isRememberable(need)) return found;
  // What another memory has put back may repeat a name, and must not displace the Job that exists.
  const recalled = need.sameImage ? found.filter(({ remembered }) => remembered) : [];
  const jobs = new Map(found.filter((job) => !recalled.includes(job)).map((job) => [jobKey(job), job]));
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
