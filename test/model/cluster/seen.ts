// Puts a namespace's objects into the oracle's terms.
import { isHeld } from "../../cluster/support/cluster.ts";
import type { Json } from "../../sandbox/api.ts";
import { titleOf } from "../oracle/reports.ts";
import { type Kind, KINDS } from "../steps.ts";
import type { Attempt, Origin, PodSeen, Seen } from "../world.ts";
import { declarationOn, originOf, sourceIn, templateOf } from "./manifests.ts";
import { UNSELECTED } from "./needs.ts";
import type { Snapshot } from "./snapshot.ts";

/** Takes a pod or a pod template, and its owners. */
function ownedOrigin(pod: Json, owners: Json[]): Origin {
  const [{ name }, top] = [owners[0].metadata, owners.at(-1)];
  const kind: Kind = top.kind === "ReplicaSet" ? "Deployment" : name.startsWith("run-") ? "CronJob" : top.kind;
  return {
    ...originOf(kind, pod),
    ...(kind === "CronJob" && { revision: name }),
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

function podSeen(pod: Json, snapshot: Snapshot): PodSeen {
  const { namespace, uid, name, labels = {}, annotations = {} } = pod.metadata;
  const owners = snapshot.chainOf(pod).slice(1);
  const sources: string[] = annotations["kubeneeds.io/held-by"]?.split(",") ?? [];
  return {
    ...placed(pod, owners),
    uid,
    name,
    origin: owners.length > 0 ? ownedOrigin(pod, owners) : name === "app" ? originOf("Pod", pod) : undefined,
    held: isHeld(pod),
    heldBy: sources.map((source) => sourceIn(namespace, source)),
    selected: !(UNSELECTED in labels),
  };
}

const { compare } = new Intl.Collator("en", { numeric: true });

export function podsAndTemplates(snapshot: Snapshot): Pick<Seen, "pods" | "templates"> {
  const workloads = snapshot.of(...KINDS).filter(({ metadata }) => metadata.name === "app");
  const pods = snapshot.of("Pod").map((pod) => podSeen(pod, snapshot));
  const order = ({ origin, name }: PodSeen) => `${origin?.kind} ${origin?.revision} ${name}`;
  return {
    templates: Object.fromEntries(workloads.map((each) => [each.kind, originOf(each.kind, templateOf(each))])),
    pods: pods.sort((a, b) => compare(order(a), order(b))),
  };
}
