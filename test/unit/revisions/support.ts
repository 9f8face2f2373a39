import { storedMemory } from "../../../src/core/status/memory.ts";
import { jobsToRemember } from "../../../src/revisions/jobs.ts";

/** What a workload in `home` remembers after seeing these Jobs, one at a time. */
export function memoryAfter(need, jobs) {
  const needs = [{ need, namespace: need.namespace ?? "home" }];
  const remembered = jobs.reduce((known, job) => jobsToRemember(known, "home", needs, [job]), new Map());
  return storedMemory({ jobs: Object.fromEntries(remembered) });
}
