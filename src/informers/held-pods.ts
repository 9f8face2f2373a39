import type { Client } from "../kube/client.ts";
import { type Index, Informer } from "../kube/informer.ts";
import { heldJobOf, type HeldPod, heldPodOf, LABELLED_JOBS, UNSCHEDULED_PODS } from "../core/held/held-pod.ts";

/** The held pods, and the Jobs that the gate has suspended, each of which stands for the pod that it has yet to make. */
export class HeldPods {
  /**
   * All pods that have no node yet, and not just those with our label: a copy of a held pod may have the gate alone, and
   * a pod that is created with no gate shows that its revision has started.
   */
  readonly pods: Informer<HeldPod>;
  readonly informers: readonly Informer<HeldPod>[];
  readonly byGroup: Index<HeldPod>;
  /** Under the uid of its controller or, if it has none, its own. */
  readonly byOwner: Index<HeldPod>;
  /** Under the uids of the workloads whose history it may share although it has lost them. */
  readonly byRecordedOwner: Index<HeldPod>;

  /** An operator's pods, under `namespace/kind/name` of their owner. */
  readonly byOperator: Index<HeldPod>;

  constructor(client: Client) {
    this.pods = new Informer(client, UNSCHEDULED_PODS, { project: heldPodOf });
    this.informers = [this.pods, new Informer(client, LABELLED_JOBS, { project: heldJobOf })];
    this.byGroup = this.index(({ key }) => [key]);
    this.byOwner = this.index(({ uid, group }) => [group.self.owner?.uid ?? uid]);
    this.byOperator = this.index(({ namespace, group: { self } }) =>
      self.operator ? [`${namespace}/${self.operator.kind}/${self.operator.name}`] : [],
    );
    this.byRecordedOwner = this.index(({ group: { record } }) =>
      [record?.owners?.at(-1), record?.declared?.owner].flatMap((owner) => owner?.uid ?? []),
    );
  }

  get size(): number {
    return this.informers.reduce((sum, { size }) => sum + size, 0);
  }

  /** The same object as it is now, if it is still here. */
  latest({ namespace, name, uid }: HeldPod): HeldPod | undefined {
    return this.informers.map((informer) => informer.get(name, namespace)).find((found) => found?.uid === uid);
  }

  /** In one namespace, or in all. */
  *values(namespace?: string): Iterable<HeldPod> {
    for (const informer of this.informers) yield* informer.values(namespace);
  }

  /** Those that still have the gate, or are still suspended. */
  gated(): HeldPod[] {
    return [...this.values()].filter(({ gated }) => gated);
  }

  onChange(listener: (now: HeldPod | undefined, was: HeldPod | undefined) => void): void {
    for (const informer of this.informers) informer.onChange(listener);
  }

  private index(keysOf: (pod: HeldPod) => string[]): Index<HeldPod> {
    const indexes = this.informers.map((informer) => informer.index(keysOf));
    return { get: (key) => indexes.flatMap((index) => index.get(key)) };
  }
}
