import { HELD } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { at } from "../../readiness/fields.ts";
import { controllerOf } from "./workload.ts";

/** Kueue resumes the Jobs that have this label. */
const QUEUE = "kueue.x-k8s.io/queue-name";
const JOB_CONTROLLER = "kubernetes.io/job-controller";

/** A CronJob's Jobs count as made from its job template. */
function jobOf(object: KubeObject): KubeObject | undefined {
  if (object.kind === "CronJob") return at(object.spec, "jobTemplate") as KubeObject | undefined;
  return object.kind === "Job" ? object : undefined;
}

/** The `activeDeadlineSeconds` of a Job, or of a CronJob's Jobs. */
export function deadlineOf(object: KubeObject): number | undefined {
  const seconds = at(jobOf(object), "spec", "activeDeadlineSeconds");
  return typeof seconds === "number" ? seconds : undefined;
}

/** Whether a queue or an operator decides when this Job runs. The gate then never sets or clears `suspend`. */
export function isQueued(object: KubeObject): boolean {
  const job = jobOf(object) ?? {};
  const operated = (controllerOf(job)?.kind ?? "CronJob") !== "CronJob";
  return (
    operated ||
    job.metadata?.labels?.[QUEUE] !== undefined ||
    (at(job.spec, "managedBy") ?? JOB_CONTROLLER) !== JOB_CONTROLLER
  );
}

/** Whether the gate suspended this Job, and is the one to resume it. */
export function isSuspendedByGate(job: KubeObject): boolean {
  return job.metadata?.labels?.[HELD] === "true" && at(job.spec, "suspend") === true && !isQueued(job);
}

/** Whether the gate creates this Job, or this CronJob's Jobs, suspended while their pods would be held. */
export function maySuspend(object: KubeObject): boolean {
  return deadlineOf(object) !== undefined && at(jobOf(object), "spec", "suspend") !== true && !isQueued(object);
}

/** The deadline that runs during a hold, because someone other than the gate suspends and resumes the Job. */
export function runningDeadline(object: KubeObject): number | undefined {
  return maySuspend(object) || isSuspendedByGate(object) ? undefined : deadlineOf(object);
}

export function describeRunningDeadline(seconds: number): string {
  return `activeDeadlineSeconds (${seconds}) keeps running during a hold, since the gate does not suspend a Job that others resume`;
}
