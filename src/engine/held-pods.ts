import type { KubeObject } from "../api/object.ts";
import { PODS } from "../api/resource.ts";
import type { Client } from "../kube/client.ts";
import { type Index, Informer } from "../kube/informer.ts";
import { ListWatch, type Timings } from "../kube/list-watch.ts";
import { formatSelector, fromLabels } from "../needs/selector.ts";
import { type HeldPod, heldPodOf } from "../policy/held-pod.ts";
import { revisionOf } from "../policy/rollout.ts";
import { type Workload, workloadOf } from "../policy/workload.ts";

/** Longer than the API server lets the rest of admission take. */
const PINNED_MS = 60_000;
const MAX_PINNED = 50;

/**
 * The held pods. It watches all pods that have no node yet, and not just those with our label: a copy of a held pod may
 * have the gate alone, and a pod that is created with no gate shows that its revision has started.
 */
export class HeldPods extends Informer<HeldPod> {
  readonly byGroup: Index<HeldPod> = this.index(({ key }) => [key]);
  /** Under the uid of its controller or, if it has none, its own. */
  readonly byOwner: Index<HeldPod> = this.index(({ uid, group }) => [group.self.owner?.uid ?? uid]);
  /** Under the uids of the workloads whose history it may share although it has lost them. */
  readonly byRecordedOwner: Index<HeldPod> = this.index(({ group: { record } }) =>
    [record?.owners?.at(-1), record?.declared?.owner].flatMap((owner) => owner?.uid ?? []),
  );
  private readonly pinned = new Map<string, ListWatch>();

  constructor(
    private readonly client: Client,
    private readonly timings: Timings,
  ) {
    super(client, { resource: PODS, fieldSelector: "spec.nodeName=" }, { project: heldPodOf, timings });
  }

  /** Those that still have the gate. */
  gated(): HeldPod[] {
    return [...this.values()].filter(({ gated }) => gated);
  }

  /** A pod made with a `nodeName` never enters this watch. This looks for the one just admitted, and tells `onCreate`. */
  expectPinned(namespace: string, admitted: Workload): void {
    const revision = revisionOf(admitted) ?? "";
    if (this.pinned.has(revision) || this.pinned.size >= MAX_PINNED) return;
    const since = Date.now() - 2000;
    const end = (): void => {
      watch.stop();
      if (this.pinned.get(revision) === watch) this.pinned.delete(revision);
    };
    const put = (_key: string, pod: KubeObject): void => {
      if (revisionOf(workloadOf(pod)) !== revision || Date.parse(pod.metadata?.creationTimestamp ?? "") < since) return;
      end();
      this.created(pod);
    };
    const scope = { resource: PODS, namespace, labelSelector: formatSelector(fromLabels(admitted.labels ?? {})) };
    const watch = new ListWatch(this.client, scope, { put, remove() {}, keys: () => [] }, this.timings);
    this.pinned.set(revision, watch);
    watch.start();
    setTimeout(end, PINNED_MS).unref();
  }

  override stop(): void {
    super.stop();
    for (const watch of this.pinned.values()) watch.stop();
  }
}
