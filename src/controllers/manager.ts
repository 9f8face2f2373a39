import { reportedAs, topOf } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import type { ListWatch } from "../kube/list-watch.ts";
import { Departures } from "./departures.ts";
import { HeldRunsController } from "./held-runs.ts";
import { LateWebhookController } from "./late-webhooks.ts";
import { PodStatusController } from "./pod-status.ts";
import { ProgressDeadlineController } from "./progress-deadline.ts";
import { ReleaseController } from "./release.ts";
import { RevisionController } from "./revisions/controller.ts";
import { StartController } from "./revisions/starts.ts";
import { RolloutController } from "./rollouts.ts";
import { workloadKey } from "./state.ts";
import { StatusController } from "./status.ts";
import { WakeController } from "./wake.ts";
import { WriteLimiter } from "./write-limiter.ts";

/** Starts and stops the controllers of held pods and their workloads. They share caches, and never call each other. */
export class Manager {
  readonly release: ReleaseController;
  /** Called for each pod that this replica freed, with the seconds since it could have gone. */
  onRelease: (seconds: number) => void = () => {};
  private readonly starts: StartController;
  private readonly writes: WriteLimiter;
  private readonly controllers: { start(): void; stop(): void; resync?(): void }[];

  constructor(private readonly deps: Deps) {
    this.writes = new WriteLimiter(deps.clock, () => this.release.idle());
    const departures = new Departures(deps, this.writes);
    const [status, podStatus] = [new StatusController(deps, this.writes), new PodStatusController(deps, this.writes)];
    this.release = new ReleaseController(deps, {
      released: (release) => {
        const { pod, because, seconds } = release;
        deps.log.info("released", { namespace: pod.namespace, pod: pod.name, because });
        departures.add(release);
        this.onRelease(seconds);
      },
      refusalChanged: ({ namespace, key, group }) => {
        podStatus.enqueue(key);
        status.enqueue(
          workloadKey({ namespace, ...reportedAs(topOf(deps.workloads.lineage(namespace, group.self).chain)) }),
        );
      },
    });
    this.starts = new StartController(deps);
    this.controllers = [
      new RevisionController(deps),
      this.starts,
      this.release,
      new RolloutController(deps),
      new HeldRunsController(deps),
      new LateWebhookController(deps),
      new WakeController(deps, this.writes),
      new ProgressDeadlineController(deps),
      status,
      podStatus,
      departures,
    ];
  }

  resync(): void {
    for (const controller of this.controllers) controller.resync?.();
  }

  get informers(): ListWatch[] {
    return [...this.deps.heldPods.informers, this.deps.statuses.informer];
  }

  /** Starts reading. Nothing is released until `start`. */
  load(): void {
    this.starts.watch();
    for (const informer of this.informers) informer.start();
  }

  get synced(): boolean {
    return this.informers.every(({ synced }) => synced);
  }

  /** Call once every cache has synced: a policy or owner that has not been read yet would look deleted. */
  start(): void {
    for (const controller of this.controllers) controller.start();
  }

  async stop(): Promise<void> {
    for (const part of [...this.informers, this.deps.newPods, this.deps.workloads]) part.stop();
    for (const controller of this.controllers) controller.stop();
    await this.writes.stop();
  }
}
