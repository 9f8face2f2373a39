import { isDeepStrictEqual } from "node:util";
import { workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { groupVersion, pathOf, STATUSES } from "../api/resource.ts";
import { type Client, hasCode, ignoring } from "../kube/client.ts";
import { type Index, Informer } from "../kube/informer.ts";
import { getOne } from "../kube/list.ts";
import { type Memory, type NeedsStatus, ownerOf, revisionsIn, statusName } from "../core/status/needs-status.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { referenceTo, titleOf, type WorkloadRef } from "../core/workloads/workload.ts";
import { WorkloadHistory } from "./history.ts";

const MAPS = ["started", "startedUnder", "held", "refused", "refusedPods", "jobs"] as const;

function slim(object: KubeObject): NeedsStatus {
  const { metadata = {}, spec, status } = object as NeedsStatus;
  const { name, namespace, uid, resourceVersion, ownerReferences } = metadata;
  return { metadata: { name, namespace, uid, resourceVersion, ownerReferences }, spec, status };
}

/** An operator's uid is only a pod's claim, which must not reach the history of another workload. */
function idOf({ namespace, kind, name, uid }: WorkloadRef): string {
  return isOperator({ kind }) ? `${namespace}/${kind}/${name}/${uid}` : uid;
}

/** The NeedsStatus objects. Each belongs to one workload's uid, so a reinstalled workload starts afresh. */
export class StatusStore {
  readonly informer: Informer<NeedsStatus>;
  readonly byRevision: Index<NeedsStatus>;
  /** By `idOf`. Only those with changes that the watch has not brought back. */
  private readonly histories = new Map<string, { workload: WorkloadRef; history: WorkloadHistory }>();
  private readonly listeners: ((workload: WorkloadRef, map: keyof Memory) => void)[] = [];

  constructor(private readonly client: Client) {
    this.informer = new Informer(client, { resource: STATUSES }, { project: slim });
    this.byRevision = this.informer.index(revisionsIn);
    this.informer.onChange((now, was) => {
      const workload = ownerOf((now ?? was) as NeedsStatus);
      this.settle(idOf(workload));
      for (const map of MAPS)
        if (!isDeepStrictEqual(now?.status?.[map], was?.status?.[map])) this.changed(workload, map);
    });
  }

  /** Hears of each change to a workload's memory, whether this replica made it or the watch brought it. */
  onMemoryChange(listener: (workload: WorkloadRef, map: keyof Memory) => void): void {
    this.listeners.push(listener);
  }

  /** The status with this workload's name. It may be that of an earlier workload of the same name. */
  named(workload: Omit<WorkloadRef, "uid">): NeedsStatus | undefined {
    return this.informer.get(statusName(workload), workload.namespace);
  }

  of(workload: WorkloadRef): NeedsStatus | undefined {
    const stored = this.named(workload);
    return stored?.spec.workloadUID === workload.uid ? stored : undefined;
  }

  /** Ask again after an `await`, rather than keep the answer. */
  history(workload: WorkloadRef): WorkloadHistory {
    const known = this.histories.get(idOf(workload));
    if (known?.workload.namespace === workload.namespace) return known.history;
    const name = statusName(workload);
    const history: WorkloadHistory = new WorkloadHistory(
      () => {
        const stored = this.informer.get(name, workload.namespace);
        return stored?.spec.workloadUID === workload.uid ? stored.status : undefined;
      },
      (status) => this.write(workload, status),
      (map) => {
        this.histories.set(idOf(workload), { workload, history });
        this.changed(workload, map);
      },
    );
    return history;
  }

  /** The workloads of which this replica knows more than is stored. */
  pending(): WorkloadRef[] {
    for (const id of this.histories.keys()) this.settle(id);
    return [...this.histories.values()].map(({ workload }) => workload);
  }

  /** Those of them that have this name. */
  pendingAt({ namespace, kind, name }: Omit<WorkloadRef, "uid">): WorkloadRef[] {
    const all = [...this.histories.values()].map(({ workload }) => workload);
    return all.filter((each) => each.name === name && each.kind === kind && each.namespace === namespace);
  }

  /** Drops what this replica had yet to store for a workload that is gone. */
  forget(workload: WorkloadRef): void {
    this.histories.delete(idOf(workload));
  }

  async remove({ metadata }: NeedsStatus): Promise<void> {
    const path = pathOf(STATUSES, metadata?.namespace, metadata?.name);
    const preconditions = { uid: metadata?.uid, resourceVersion: metadata?.resourceVersion };
    await this.client.delete(path, { preconditions }).catch(ignoring(404));
  }

  /** Asks the API server, since a status can arrive here before its workload does. */
  async exists({ namespace, kind, name, uid }: WorkloadRef): Promise<boolean> {
    const resource = workloadResource(kind);
    const live = resource && (await getOne(this.client, { resource, namespace, name, metadataOnly: true }));
    return live?.metadata?.uid === uid;
  }

  private settle(id: string): void {
    const history = this.histories.get(id)?.history;
    history?.settle();
    if (history?.idle) this.histories.delete(id);
  }

  private changed(workload: WorkloadRef, map: keyof Memory): void {
    for (const listener of this.listeners) listener(workload, map);
  }

  /** Merges `status` in. A status that an earlier workload of this name left is replaced in one write. */
  private async write(workload: WorkloadRef, status: object): Promise<void> {
    const { namespace } = workload;
    const name = statusName(workload);
    const path = pathOf(STATUSES, namespace, name);
    let stored = this.named(workload);
    for (let attempt = 1; ; attempt++) {
      const { uid, resourceVersion } = stored?.metadata ?? {};
      try {
        if (stored?.spec.workloadUID === workload.uid) {
          await this.client.patch(path, { metadata: { uid }, spec: stored.spec, status }, "merge");
          return;
        }
        const object = {
          apiVersion: groupVersion(STATUSES),
          kind: STATUSES.kind,
          metadata: { name, resourceVersion, ownerReferences: [referenceTo(workload)] },
          spec: { workload: titleOf(workload), workloadUID: workload.uid },
          status: JSON.parse(JSON.stringify(status, (_, value: unknown) => value ?? undefined)) as object,
        };
        if (!stored) await this.client.post(pathOf(STATUSES, namespace), object);
        else if (isOperator(workload) || (await this.exists(workload))) await this.client.put(path, object);
        return;
      } catch (error) {
        if (attempt === 3 || !hasCode(error, 404, 409, 422)) throw error;
        stored = await getOne<NeedsStatus>(this.client, { resource: STATUSES, namespace, name });
      }
    }
  }
}
