import type { Summary } from "./summary.ts";
import type { ObjectNeed } from "../needs/need.ts";
import { matches } from "../needs/selector.ts";
import { digest } from "../policy/needs-policy.ts";
import type { JobRecord } from "../policy/needs-status.ts";
import type { WorkloadHistory } from "./history.ts";
import type { MemoryReader } from "../policy/needs-status.ts";

export interface JobNeed {
  need: ObjectNeed;
  namespace: string;
}

/** The most Jobs remembered for one workload. A selector can match a CronJob's runs without end. */
const MAX_JOBS = 64;

const COMPLETED = { state: "ready", reason: "completed, and was deleted since" } as const;

/** Whether a Job having completed is all that this need asks of it. */
export function isRememberable({ tests }: ObjectNeed): boolean {
  return tests.every(
    (test) =>
      test.kind === "create" ||
      (test.kind === "condition" && `${test.type}=${test.value}`.toLowerCase() === "complete=true"),
  );
}

function keyOf({ namespace, name }: Summary): string {
  return digest([namespace, name]);
}

/** Remembers a Job that completed, and forgets one whose name another has taken. Says whether that changed anything. */
export function observeJob(
  memory: Pick<WorkloadHistory, "get" | "set" | "keys">,
  home: string,
  needs: readonly JobNeed[],
  job: Summary,
): boolean {
  const { namespace = "", name, labels } = job;
  const here = needs.filter((each) => each.namespace === namespace).map(({ need }) => need);
  const meets = here
    .filter((need) => (need.name ?? name) === name && matches(need.selector ?? [], labels))
    .map(({ text }) => text);
  // A pre-upgrade hook runs and is deleted before the workload asks for its new labels.
  const wanted = meets.length > 0 || (namespace === home && here.some((need) => need.name === name));
  if (!wanted && memory.keys("jobs").length === 0) return false;

  const [key, run] = [keyOf(job), digest(job.uid)];
  if (!job.complete || !wanted) return memory.get("jobs", key)?.run !== run && memory.set("jobs", key, undefined);
  const record: JobRecord = { namespace, run, meets, ...(namespace === home && { name, ...(labels && { labels }) }) };
  const changed = memory.set("jobs", key, record);
  // Those that a need names are kept longest.
  const named = (other: string): boolean =>
    needs.some(({ need }) => need.name !== undefined && memory.get("jobs", other)?.meets.includes(need.text));
  const keys = memory.keys("jobs");
  if (keys.length > MAX_JOBS)
    memory.set("jobs", keys.find((other) => other !== key && !named(other)) ?? key, undefined);
  return changed;
}

/** The Jobs that were found, with those that completed and have gone, or are going, put back. */
export function recallJobs(
  memory: MemoryReader,
  need: ObjectNeed,
  namespace: string,
  found: readonly Summary[],
): readonly Summary[] {
  if (!isRememberable(need)) return found;
  const jobs = new Map(found.map((job) => [keyOf(job), job]));
  for (const key of memory.keys("jobs")) {
    const record = memory.get("jobs", key);
    const live = jobs.get(key);
    if (record?.namespace !== namespace || (live && digest(live.uid) !== record.run)) continue;
    const known =
      record.name !== undefined &&
      (need.name ?? record.name) === record.name &&
      matches(need.selector ?? [], record.labels);
    if (!known && !record.meets.includes(need.text)) continue;
    if (live?.verdict.state === "ready") continue;
    jobs.set(key, {
      namespace,
      name: record.name ?? need.name ?? "",
      uid: "",
      created: 0,
      verdict: COMPLETED,
      remembered: true,
    });
  }
  return [...jobs.values()];
}
