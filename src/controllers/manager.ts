import type { Deps } from "../informers/deps.ts";
import type { ListWatch } from "../kube/list-watch.ts";
import { Departures } from "./departures.ts";
import { HistoryController } from "./history.ts";
import { PodStatusController } from "./pod-status.ts";
import { ProgressDeadlineController } from "./progress-deadline.ts";
import { ReleaseController } from "./release.ts";
import { StartController } from "./starts.ts";
import { StatusController } from "./status.ts";
import { WriteLimiter } from "./write-limiter.ts";

/** Starts and stops the controllers of held pods and their workloads. They share caches, and never call each other. */
export class Manager {
  readonly release: ReleaseController;
  /** Called for each pod that this replica freed, with the seconds since it could have gone. */
  onRelease: (seconds: number) => void = () => {};
  private readonly starts: StartController;
  private readonly writes: WriteLimiter;
  private readonly controllers: { start(): void; stop(): void }[];

  constructor(private readonly deps: Deps) {
    this.writes = new WriteLimiter(() => this.release.idle());
    const departures = new Departures(deps, this.writes);
    this.release = new ReleaseController(deps, (release) => {
      const { pod, because, seconds } = release;
      deps.log.info("released", { namespace: pod.namespace, pod: pod.name, because });
      departures.add(release);
      this.onRelease(seconds);
    });
    this.starts = new StartController(deps);
    const reporters = [new StatusController(deps, this.writes), new PodStatusController(deps, this.writes), departures];
    this.controllers = [
      new HistoryController(deps),
      this.starts,
      this.release,
      new ProgressDeadlineController(deps),
      ...reporters,
    ];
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
    for (const part of [...this.informers, this.deps.newPods]) part.stop();
    for (const controller of this.controllers) controller.stop();
    await this.writes.stop();
  }
}
