// No step of the gate's lowers a workload's ready pods, and no rollout or run waits without a reason.
import { NODES } from "../../sandbox/names.ts";
import { type Kind, ROLLING } from "../steps.ts";
import { type Action, type Attempt, type KeptRollout, nextPodOf, type PodSeen, type Violation } from "../world.ts";
import { ANNOTATION, blocks, type Claim } from "./claims.ts";
import type { History } from "./history.ts";
import { isRestarted } from "./starts.ts";

const podsOf = (kind: Kind, { seen }: History) =>
  seen.pods.filter(({ origin }) => origin?.kind === kind && !origin.orphaned);

function stopsFirst(kind: Kind, { inputs }: History): boolean {
  return inputs.workloads[kind]?.manifest.declaration?.updateMode === "stop-first";
}

/** Each source has its own `update-mode`, so a workload's `stop-first` does not speak for a policy. */
function keeping(next: Attempt, now: History): Claim[] {
  return now.claimsOn(next).filter(({ source }) => source !== ANNOTATION || !stopsFirst(next.origin.kind, now));
}

/** Whether the user took this pod away, and nothing obliges its controller to bring back one like it. */
function isTaken(pod: PodSeen, action: Action, now: History): boolean {
  if (isRestarted(pod, action)) return blocks(now.claimsOn(pod), now.inputs.met) !== "no";
  const removes = action.do === "evict" || (action.do === "relabel" && action.how === "detach");
  if (!removes || action.pod.uid !== pod.uid) return false;
  const like = nextPodOf(pod.origin!);
  // A StatefulSet or DaemonSet makes the replacement from its new template.
  return like.origin.kind !== "Deployment" || blocks(now.claimsOn(like), now.inputs.met) !== "no";
}

function checkServing(kind: Kind, action: Action, before: History, now: History): Violation[] {
  const [was, is] = [before.inputs.workloads[kind], now.inputs.workloads[kind]];
  if (!was?.exists || !is?.exists) return [];
  const next = nextPodOf(now.seen.templates[kind]!);
  if (stopsFirst(kind, now) && blocks(keeping(next, now), now.inputs.met) !== "yes") return [];
  // A rollout rightly goes on at a moment when its needs are met, however short that is.
  const unfinished = podsOf(kind, before).some(({ origin }) => origin!.revision !== now.seen.templates[kind]?.revision);
  if (unfinished && action.do === "blink") return [];

  const sizeOf = ({ manifest }: typeof is) => (kind === "DaemonSet" ? NODES.length : manifest.replicas);
  // A StatefulSet finishes an earlier scale-down only once it has the pods before these.
  const isSurplus = ({ name }: PodSeen) => kind === "StatefulSet" && Number(name.split("-")[1]) >= sizeOf(was);
  const served = podsOf(kind, before).filter(
    (pod) => pod.ready && !isSurplus(pod) && !isTaken(pod, action, now),
  ).length;
  const due = Math.min(served - Math.max(sizeOf(was) - sizeOf(is), 0), sizeOf(is));
  const serving = podsOf(kind, now).filter(({ ready }) => ready).length;
  if (serving >= due) return [];
  return [{ rule: "stopped what served", text: `the ${kind} has ${serving} ready pods, where it had ${due}` }];
}

/** A pod that waits again after a restart does not serve, but it will, so no waiting rollout may stop it. */
function checkRestarted(action: Action, now: History): Violation[] {
  if (action.do !== "restart-node") return [];
  return action.pods
    .filter(({ uid, held, origin }) => !held && !now.find(uid) && origin && !origin.orphaned)
    .filter(({ origin }) => {
      const template = ROLLING.includes(origin!.kind) && now.seen.templates[origin!.kind];
      return template && blocks(keeping(nextPodOf(template), now), now.inputs.met) === "yes";
    })
    .map(({ name }) => ({ rule: "stopped what served", text: `pod/${name} was stopped as it waited again` }));
}

function checkKept({ next, old }: KeptRollout, now: History): Violation[] {
  const stranded = (why: string): Violation[] => [
    { rule: "stranded", text: `${next.top} keeps ${old.origin.revision} from ${next.origin.revision}, though ${why}` },
  ];
  if (blocks(keeping(next, now), now.inputs.met) === "no") return stranded("nothing that may keep it is unmet");
  const runs = podsOf(old.origin.kind, now).some(
    ({ held, origin }) => !held && origin!.revision === old.origin.revision,
  );
  return runs || now.hasStarted(old) !== "no" ? [] : stranded("that revision never started");
}

/** A CronJob's held run that never started gives way when the template changes. */
function checkRuns(action: Action, before: History, now: History): Violation[] {
  if (action.do !== "apply" || action.manifest.kind !== "CronJob") return [];
  const isStale = (pod: PodSeen) => pod.origin!.version !== action.manifest.version && before.hasStarted(pod) === "no";
  return podsOf("CronJob", now)
    .filter((pod) => pod.held && isStale(pod) && now.hasStarted(pod) === "no")
    .map(({ origin }) => ({ rule: "stranded", text: `job/${origin!.revision} is held for an earlier template` }));
}

export function checkRollouts(action: Action, before: History, now: History): Violation[] {
  return [
    ...ROLLING.flatMap((kind) => checkServing(kind, action, before, now)),
    ...(now.inputs.outage === "down" ? [] : now.seen.kept.flatMap((kept) => checkKept(kept, now))),
    ...checkRestarted(action, now),
    ...checkRuns(action, before, now),
  ];
}
