import type { V1Pod } from "@kubernetes/client-node";
import PQueue from "p-queue";
import { type Client, hasCode } from "../../../src/kube/client.ts";
import { Informer } from "../../../src/kube/informer.ts";
import { type State, STATE } from "../names.ts";
import { finishDeletion, podPath, runsForReal, SCHEDULED } from "./pods.ts";
import { belongsToJob, hasFinished, statusFor, wantedState } from "./status.ts";
import { containerState, waitingStatus, waitsForMs } from "./waiting-container.ts";

interface Entry {
  uid?: string;
  /** The state last written. A pod is written again only when its annotation asks for another. */
  written?: State;
  /** The newest version that has not been looked at. */
  next?: V1Pod;
  queued?: boolean;
  /** Ends the grace period of a container that waits for a verdict. */
  timer?: NodeJS.Timeout;
}

/** Plays the kubelet for ordinary pods: starts them, ends them and finishes their deletion. */
export class StandIn {
  private watch?: Informer;
  private readonly entries = new Map<string, Entry>();
  private readonly queue = new PQueue({ concurrency: 16 });

  constructor(
    private readonly client: Client,
    private readonly log: (line: string) => void,
  ) {}

  start(): void {
    if (this.watch) return;
    this.watch = new Informer(this.client, SCHEDULED);
    this.watch.onChange((now, was) => {
      const { namespace, name } = (now ?? was)?.metadata ?? {};
      if (now) this.see(`${namespace}/${name}`, now as V1Pod);
      else this.entries.delete(`${namespace}/${name}`);
    });
    this.watch.start();
  }

  stop(): void {
    this.watch?.stop();
    this.watch = undefined;
  }

  relist(): void {
    this.watch?.relist();
  }

  private see(key: string, pod: V1Pod): void {
    if (runsForReal(pod)) return;
    const known = this.entries.get(key);
    const entry = known && known.uid === pod.metadata?.uid ? known : { uid: pod.metadata?.uid };
    this.entries.set(key, entry);
    entry.next = pod;
    clearTimeout(entry.timer);
    const waitMs = waitsForMs(pod);
    const again = () => this.entries.get(key) === entry && this.see(key, pod);
    if (waitMs > 0 && waitMs < Infinity) entry.timer = setTimeout(again, waitMs).unref();
    this.enqueue(key, entry);
  }

  private enqueue(key: string, entry: Entry): void {
    if (entry.queued || !entry.next || !this.watch) return;
    entry.queued = true;
    void this.queue.add(async () => {
      const pod = entry.next;
      entry.next = undefined;
      let retryMs = 0;
      try {
        if (pod && this.watch && this.entries.get(key) === entry) await this.reconcile(pod, entry);
      } catch (error) {
        // After a conflict, the watch brings the newer version.
        if (!hasCode(error, 404, 409)) {
          this.log(`${key}: ${error}`);
          entry.next ??= pod;
          retryMs = 1000;
        }
      }
      entry.queued = false;
      if (retryMs) setTimeout(() => this.enqueue(key, entry), retryMs).unref();
      else this.enqueue(key, entry);
    });
  }

  private async reconcile(pod: V1Pod, entry: Entry): Promise<void> {
    if (pod.metadata?.deletionTimestamp) {
      // A Job may wait for a terminal phase before it replaces a pod.
      if (belongsToJob(pod) && !hasFinished(pod)) await this.write(pod, "failed");
      else if (pod.metadata.deletionGracePeriodSeconds) await finishDeletion(this.client, pod);
      return;
    }
    const state = wantedState(pod);
    if (state !== "pending" && !hasFinished(pod) && waitsForMs(pod) > 0) {
      entry.written = undefined;
      if (!containerState(pod)) await this.patchStatus(pod, waitingStatus(pod));
      return;
    }
    if (containerState(pod)?.running && pod.status?.phase === "Pending") entry.written = undefined;
    if (state === entry.written || hasFinished(pod)) return;
    const startedByTest = !entry.written && pod.status?.phase !== "Pending" && !pod.metadata?.annotations?.[STATE];
    if (state !== "pending" && !startedByTest) await this.write(pod, state);
    entry.written = state;
  }

  private async write(pod: V1Pod, state: Exclude<State, "pending">): Promise<void> {
    await this.patchStatus(pod, statusFor(pod, state));
  }

  private async patchStatus(pod: V1Pod, status: object): Promise<void> {
    const patch = { metadata: { resourceVersion: pod.metadata?.resourceVersion }, status };
    await this.client.patch(podPath(pod, "status"), patch, "strategic");
  }
}
