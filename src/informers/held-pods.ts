import type { HeldPod } from "../core/held/held-pod.ts";
import type { Holdable } from "../holds/holdable.ts";
import { HOLDABLES } from "../holds/holdables.ts";
import type { Client } from "../kube/client.ts";
import { type Index, Informer } from "../kube/informer.ts";

/** Everything that is held, in each of the ways to wait. */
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

  /** The API server's answer to each release that it refuses, by the uid of what is held. Only this replica's tries count. */
  readonly releaseRefusals = new Map<string, string>();
  private readonly byUid: Index<HeldPod>;

  constructor(client: Client) {
    const informerFor = ({ scope, read }: Holdable): Informer<HeldPod> =>
      new Informer(client, scope, { project: read });
    this.pods = informerFor(HOLDABLES.pod);
    this.informers = Object.values(HOLDABLES).map((each) => (each === HOLDABLES.pod ? this.pods : informerFor(each)));
    this.byUid = this.index(({ uid }) => [uid]);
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

  /** The pod of that name, in whichever way it waits. */
  pod(name: string, namespace: string): HeldPod | undefined {
    return this.informers.map((informer) => informer.get(name, namespace)).find((held) => held?.kind === "Pod");
  }

  /** The same object as it is now, if it is still here. */
  latest({ uid }: HeldPod): HeldPod | undefined {
    return this.byUid.get(uid)[0];
  }

  /** In one namespace, or in all. */
  *values(namespace?: string): Iterable<HeldPod> {
    for (const informer of this.informers) yield* informer.values(namespace);
  }

  /** Those that still wait. */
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
