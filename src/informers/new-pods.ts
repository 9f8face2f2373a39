import type { KubeObject } from "../api/object.ts";
import { PODS } from "../api/resource.ts";
import { revisionOf } from "../core/workloads/rollout.ts";
import { type Workload, workloadOf } from "../core/workloads/workload.ts";
import type { Client } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import { formatSelector, fromLabels } from "../needs/selector.ts";
import type { Clock } from "../util/clock.ts";

/** Longer than the API server lets the rest of admission take. */
const PINNED_MS = 60_000;
const MAX_PINNED = 50;
/** Creation times are whole seconds, on another machine's clock. */
const SKEW_MS = 2000;

/** Tells of each pod as the API shows it being created. */
export class NewPods {
  private readonly listeners: ((pod: KubeObject) => void)[] = [];
  private readonly pinned = new Map<string, Informer>();

  constructor(
    private readonly client: Client,
    unscheduled: Pick<Informer, "onCreate">,
    private readonly clock: Clock,
  ) {
    unscheduled.onCreate((pod) => this.created(pod));
  }

  onCreate(listener: (pod: KubeObject) => void): void {
    this.listeners.push(listener);
  }

  /** A pod made with a `nodeName` is never among the unscheduled ones, so this watches for the one just admitted. */
  expectPinned(namespace: string, admitted: Workload): void {
    const revision = revisionOf(admitted) ?? "";
    if (this.pinned.has(revision) || this.pinned.size >= MAX_PINNED) return;
    const since = this.clock.now() - SKEW_MS;
    const scope = { resource: PODS, namespace, labelSelector: formatSelector(fromLabels(admitted.labels ?? {})) };
    const informer = new Informer(this.client, scope);
    const end = (): void => {
      informer.stop();
      if (this.pinned.get(revision) === informer) this.pinned.delete(revision);
    };
    informer.onChange((pod) => {
      if (!pod || revisionOf(workloadOf(pod)) !== revision || Date.parse(pod.metadata?.creationTimestamp ?? "") < since)
        return;
      end();
      this.created(pod);
    });
    this.pinned.set(revision, informer);
    informer.start();
    this.clock.after(PINNED_MS, end);
  }

  stop(): void {
    for (const informer of this.pinned.values()) informer.stop();
  }

  private created(pod: KubeObject): void {
    for (const listener of this.listeners) listener(pod);
  }
}
