// Puts a namespace's objects into the oracle's terms.
import { isHeld } from "../../cluster/support/cluster.ts";
import type { Json } from "../../sandbox/api.ts";
import { hasContainer } from "../../sandbox/kubelet/waiting-container.ts";
import { type Kind, KINDS } from "../steps.ts";
import { type Attempt, type KeptRollout, type Origin, type PodSeen, type Seen, titleOf } from "../world.ts";
import { declarationOn, originOf, sourceIn, templateOf } from "./manifests.ts";
import { UNSELECTED } from "./needs.ts";
import { serves, waits } from "./pods.ts";
import type { Snapshot } from "./snapshot.ts";

/** Takes a pod or a pod template, and its owners. */
function ownedOrigin(pod: Json, owners: Json[]): Origin {
  const [{ name }, top] = [owners[0].metadata, owners.at(-1)];
  const kind: Kind = top.kind === "ReplicaSet" ? "Deployment" : name.startsWith("run-") ? "CronJob" : top.kind;
  return {
    ...originOf(kind, pod),
    ...(kind === "CronJob" && { revision: name }),
    ...(top.kind === "Deployment" && { copied: declarationOn(owners[0].metadata) }),
    ...(kind !== top.kind && { orphaned: { declaration: declarationOn(top.metadata) } }),
  };
}

function placed(pod: Json, owners: Json[]) {
  const { kind, metadata } = owners.at(-1) ?? pod;
  return { top: titleOf(kind, metadata.name), chain: ["Pod", ...owners.map((owner) => owner.kind)] };
}

export function attemptOf(template: Json, owners: Json[], refused: boolean): Attempt {
  return { ...placed(template, owners), origin: ownedOrigin(template, owners), refused };
}

/** Takes a workload, and the old pod or old ReplicaSet that its controller does not get to stop. */
export function keptOf(owner: Json, old: Json): KeptRollout {
  const isSet = old.kind === "ReplicaSet";
  const owners = isSet ? [old, owner] : [owner];
  return {
    next: attemptOf(owner.spec.template, owners, false),
    old: attemptOf(isSet ? old.spec.template : old, owners, false),
  };
}

function heldBy({ metadata: { namespace, annotations } }: Json): string[] {
  const sources: string[] = annotations?.["kubeneeds.io/held-by"]?.split(",") ?? [];
  return sources.map((source) => sourceIn(namespace, source));
}

function podSeen(pod: Json, snapshot: Snapshot): PodSeen {
  const { uid, name, labels = {} } = pod.metadata;
  const owners = snapshot.chainOf(pod).slice(1);
  return {
    ...placed(pod, owners),
    uid,
    name,
    origin: owners.length > 0 ? ownedOrigin(pod, owners) : name === "app" ? originOf("Pod", pod) : undefined,
    held: waits(pod),
    gated: isHeld(pod),
    hasContainer: hasContainer(pod),
    neverRestarts: pod.spec.restartPolicy === "Never",
    node: pod.spec.nodeName,
    ready: serves(pod),
    heldBy: heldBy(pod),
    selected: !(UNSELECTED in labels),
  };
}

function jobSeen(job: Json, snapshot: Snapshot): PodSeen {
  const { metadata, spec } = job;
  const owners = snapshot.chainOf(job);
  return {
    ...placed(spec.template, owners),
    uid: metadata.uid,
    name: metadata.name,
    origin: ownedOrigin(spec.template, owners),
    held: spec.suspend === true,
    gated: false,
    hasContainer: false,
    ready: false,
    heldBy: heldBy(job),
    selected: true,
    isJob: true,
  };
}

const { compare } = new Intl.Collator("en", { numeric: true });

export function podsAndTemplates(snapshot: Snapshot): Pick<Seen, "pods" | "activeJobs" | "templates"> {
  const workloads = snapshot.of(...KINDS).filter(({ metadata }) => metadata.name === "app");
  const jobs = snapshot
    .of("Job")
    .filter(({ spec }) => spec.activeDeadlineSeconds || spec.suspend)
    .map((job) => jobSeen(job, snapshot));
  const pods = [...snapshot.of("Pod").map((pod) => podSeen(pod, snapshot)), ...jobs.filter(({ held }) => held)];
  const order = ({ origin, name }: PodSeen) => `${origin?.kind} ${origin?.revision} ${name}`;
  return {
    templates: Object.fromEntries(workloads.map((each) => [each.kind, originOf(each.kind, templateOf(each))])),
    pods: pods.sort((a, b) => compare(order(a), order(b))),
    activeJobs: jobs.filter(({ held }) => !held),
  };
}

export function deadlineExceeded(snapshot: Snapshot, leaderlessUntil: number): Seen["deadlineExceeded"] {
  const [deployment] = snapshot.of("Deployment");
  const exceeded = deployment?.status.conditions?.find(({ reason }: Json) => reason === "ProgressDeadlineExceeded");
  return exceeded && { afterCrash: Date.parse(exceeded.lastUpdateTime) < leaderlessUntil };
}
