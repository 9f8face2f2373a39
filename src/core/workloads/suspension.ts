import { HELD } from "../../api/keys.ts";
import { type KubeObject, lastApplied } from "../../api/object.ts";
import { at } from "../../readiness/fields.ts";
import { controllerOf } from "./workload.ts";

/** Kueue resumes the Jobs that have this label. */
const QUEUE = "kueue.x-k8s.io/queue-name";
const ARGO_CD_MARKS = ["tracking-id", "instance", "hook"].map((key) => `argocd.argoproj.io/${key}`);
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

/** Argo CD takes a Job with any Suspended condition for finished, so the gate must not suspend one that it tracks. */
function isArgoCds(object: KubeObject): boolean {
  const { labels = {}, annotations = {}, managedFields } = jobOf(object)?.metadata ?? {};
  const marked = [...Object.keys(labels), ...Object.keys(annotations)].some((key) => ARGO_CD_MARKS.includes(key));
  // Its older way of tracking is a label that Helm charts set too, so only the field manager tells.
  return marked || (Array.isArray(managedFields) && managedFields.some((each) => each?.manager?.startsWith("argocd")));
}

/** Whether the gate suspended this Job, and is the one to resume it. */
export function isSuspendedByGate(job: KubeObject): boolean {
  const suspended = job.metadata?.labels?.[HELD] === "true" && at(job.spec, "suspend") === true;
  return suspended && !isQueued(job) && at(lastApplied(job), "spec", "suspend") !== true;
}

/** Whether the gate creates this Job, or this CronJob's Jobs, suspended while their pods would be held. */
export function maySuspend(object: KubeObject): boolean {
  if (deadlineOf(object) === undefined || at(jobOf(object), "spec", "suspend") === true) return false;
  return !isQueued(object) && !isArgoCds(object);
}

/** The deadline that runs during a hold, because someone other than the gate suspends and resumes the Job. */
export function runningDeadline(object: KubeObject): number | undefined {
  return maySuspend(object) || isSuspendedByGate(object) ? undefined : deadlineOf(object);
}

export function describeRunningDeadline(seconds: number): string {
  return `activeDeadlineSeconds (${seconds}) keeps running during a hold, since the gate does not suspend a Job that others resume or Argo CD tracks`;
}
