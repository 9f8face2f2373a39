import type { HeldPod, Way } from "../core/held/held-pod.ts";
import { Client } from "../kube/client.ts";
import { type EventSpec, recordEvent } from "./events.ts";
import { gatedPod } from "./gated-pod.ts";
import type { Holdable } from "./holdable.ts";
import { initPod } from "./init-pod.ts";
import { keptRollout } from "./kept-rollout.ts";
import { suspendedJob } from "./suspended-job.ts";

export const HOLDABLES: Record<Way, Holdable> = {
  pod: gatedPod,
  init: initPod,
  job: suspendedJob,
  rollout: keptRollout,
};

export function holdableOf({ way }: Pick<HeldPod, "way">): Holdable {
  return HOLDABLES[way];
}

/** An Event on what is held. A pod is held once, but a workload's rollouts and an init container's reruns wait again and again. */
export function announce(client: Client, held: HeldPod, event: EventSpec): Promise<void> {
  return recordEvent(client, held, { ...event, repeats: event.repeats ?? held.rerun ?? !holdableOf(held).countsAsPod });
}
