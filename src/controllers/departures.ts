import { CONDITION } from "../api/keys.ts";
import { PODS } from "../api/resource.ts";
import { explainHold, isBlocked } from "../core/binding/decide.ts";
import { needsPassed } from "../core/binding/started-under.ts";
import type { HeldPod } from "../core/held/held-pod.ts";
import { isWaiting, type Pod } from "../core/workloads/pod.ts";
import type { EventSpec } from "../holds/events.ts";
import { announce, holdableOf } from "../holds/holdables.ts";
import type { Deps } from "../informers/deps.ts";
import { getOne } from "../kube/list.ts";
import { WorkQueue } from "../util/work-queue.ts";
import type { Release } from "./release.ts";
import { decideHold, evaluateGroup, revisionToStart } from "./state.ts";
import { PRIORITY, type WriteLimiter } from "./write-limiter.ts";

const BY_HAND = { status: "True", reason: "ReleasedByHand", message: "Its gate was removed by hand" } as const;
const RESUMED = { ...BY_HAND, message: "The gate no longer keeps it suspended, and checks its pods instead" } as const;

/** Says how each hold ended, on a pod that the held pods' cache no longer has. */
export class Departures {
  /**
   * Whichever replica lifts a gate reports that release. A pod that left while still blocked was deleted, or freed by
   * hand, and the leader finds out which.
   */
  private readonly queue: WorkQueue<Release | HeldPod>;

  constructor(
    private readonly deps: Deps,
    writes: WriteLimiter,
  ) {
    const { log, clock } = deps;
    const reconcile = (left: Release | HeldPod): Promise<void> =>
      "because" in left
        ? writes.run(PRIORITY.released, () => this.report(left))
        : writes.run(PRIORITY.urgent, () => this.explain(left));
    this.queue = new WorkQueue({
      what: "report a release",
      reconcile,
      maxBackoffMs: 30_000,
      maxFailures: 6,
      log,
      clock,
    });
  }

  start(): void {
    const { heldPods, lease } = this.deps;
    const tidyAll = (): void => {
      for (const pod of heldPods.values()) if (!pod.gated && lease.isLeader) this.queue.add(pod);
    };
    heldPods.onChange((now, was) => {
      if (!lease.isLeader) return;
      if (now && !now.gated) return void ((was?.gated !== false || now.spent) && this.queue.add(now));
      // Only a pod can start without us. A resumed Job's pods, and those of a rollout that goes on, are checked.
      if (!was?.gated || now?.uid === was.uid || was.group.planned) return;
      if (!decideHold(this.deps, evaluateGroup(this.deps, was.group), was).release) this.queue.add(was);
    });
    lease.onAcquire(tidyAll);
    tidyAll();
  }

  add(release: Release): void {
    this.queue.add(release);
  }

  stop(): void {
    this.queue.stop();
  }

  private async report({ pod, because, results, heldFor }: Release): Promise<void> {
    const { client } = this.deps;
    const event: EventSpec =
      because === "timeout"
        ? {
            type: "Warning",
            reason: "ReleasedOnTimeout",
            message: `Released at its timeout, still needing ${explainHold(results)}`,
          }
        : { type: "Normal", reason: "Released", message: "Released: no need holds it any more" };
    await holdableOf(pod).setCondition(client, pod, { status: "True", reason: event.reason, message: event.message });
    if (!pod.condition && (heldFor || !pod.rerun))
      await announce(client, pod, {
        type: "Normal",
        reason: "Held",
        message: `Held for ${heldFor ? explainHold(heldFor) : "its needs"}`,
      });
    await announce(client, pod, event);
  }

  /** A tenant may have freed it, and the stock roles cannot write a pod's status. */
  private async explain(held: HeldPod): Promise<void> {
    const { client, revisions } = this.deps;
    const { namespace, name, uid } = held;
    const { release, setCondition } = holdableOf(held);
    if (held.spent) return void (await release(client, held));
    if (held.group.planned) return void ((await release(client, held)) && (await setCondition(client, held, RESUMED)));
    const read = async (): Promise<Pod | undefined> => {
      const pod = await getOne<Pod>(client, { resource: PODS, namespace, name });
      return pod?.metadata?.uid === uid && !isWaiting(pod) ? pod : undefined;
    };
    let pod = await read();
    if (!pod) return;

    // A release by hand starts the revision, so that its replacements are not held.
    const evaluation = evaluateGroup(this.deps, held.group);
    const { owner, results } = evaluation;
    const revision = revisionToStart(evaluation);
    if (revision) {
      revisions.record(owner, revision, { type: "released", needs: needsPassed(results) });
      await revisions.save(owner);
    }
    // Only the scheduling gate was edited away, and our marks are left. `kubeneeds release` leaves its own Event.
    if (!held.gated) {
      const message = `Another writer ${held.way === "init" ? "changed its verdict" : "removed its scheduling gate"} while it needed ${explainHold(results)}`;
      if (results.some(isBlocked)) await announce(client, held, { type: "Warning", reason: BY_HAND.reason, message });
      return void ((await release(client, held)) && (await setCondition(client, held, BY_HAND)));
    }
    // The scheduler and the kubelet write to a pod that was just freed, and so does whoever freed it, in better words.
    for (let attempt = 0; pod && attempt < 5; attempt++, pod = await read()) {
      if (pod.status?.conditions?.find(({ type }) => type === CONDITION)?.status !== "False") return;
      await setCondition(client, held, BY_HAND, pod.metadata?.resourceVersion);
    }
  }
}
