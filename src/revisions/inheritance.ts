import { LRUCache } from "lru-cache";
import { HELD, INIT, REVISION } from "../api/keys.ts";
import { workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { CONTROLLER_REVISIONS, PODS } from "../api/resource.ts";
import { revisionIn } from "../core/status/memory.ts";
import { isWaiting } from "../core/status/revision.ts";
import { type NeedsStatus, ownerOf, revisionsIn } from "../core/status/needs-status.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { isHashed, partsOf } from "../core/workloads/rollout.ts";
import { controllerOf, type Workload, workloadOf, type WorkloadRef } from "../core/workloads/workload.ts";
import type { Client } from "../kube/client.ts";
import { getOne, listAll } from "../kube/list.ts";
import type { StatusStore } from "./status-store.ts";

/** What is read here of the cached workloads. */
export interface CachedWorkloads {
  isTopmost(workload: WorkloadRef): boolean;
  all(namespace: string): Iterable<{ uid: string; name: string; workload?: Workload }>;
  get(namespace: string, workload: WorkloadRef): Workload | undefined;
  childrenOf(namespace: string, workload: WorkloadRef): Workload[];
  templatesOf(namespace: string, workload: WorkloadRef): { name: string; digest?: string }[];
}

/** What outlived the workload of a status: ReplicaSets or Jobs as the API server now has them, and other objects. */
export interface Survivors {
  children: Workload[];
  /** Pods, and the ControllerRevisions of revisions that were waiting. */
  others: number;
}

/** Makes history follow a workload that is orphaned and applied again. One deleted with its pods starts afresh. */
export class Inheritance {
  /** By the uids of a status and of its heir. A second copy would bring back a Job that the heir has since forgotten. */
  private readonly inherited = new LRUCache<string, Promise<void>>({ max: 5000 });

  constructor(
    private readonly client: Client,
    private readonly workloads: CachedWorkloads,
    private readonly statuses: StatusStore,
    private readonly copy: (
      from: NeedsStatus,
      heir: WorkloadRef,
      revisions: readonly string[],
      withJobs: boolean,
    ) => void,
  ) {}

  /** Copies into a topmost workload's history what other statuses hold of it. Undefined if that takes no read. */
  inherit(heir: WorkloadRef): Promise<void> | undefined {
    if (isOperator(heir)) return undefined;
    for (const { uid } of [heir, ...this.workloads.childrenOf(heir.namespace, heir)]) {
      for (const status of this.statuses.byRevision.get(uid)) {
        if (status.spec.workloadUID === heir.uid || status.metadata?.namespace !== heir.namespace) continue;
        this.copy(status, heir, [uid], false);
        void this.once(status, heir, async () => this.copy(status, heir, [], true));
      }
    }
    const namesake = this.statuses.named(heir);
    if (!namesake || namesake.spec.workloadUID === heir.uid || heir.kind === "Pod") return undefined;
    return this.once(namesake, heir, async () => {
      const { children, others } = await this.survivors(namesake);
      if (children.length + others === 0) return;
      this.copy(namesake, heir, revisionsIn(namesake), true);
    });
  }

  /** By live reads: the caches may show a workload gone before they show that it let go of its dependents. */
  async survivors(status: NeedsStatus): Promise<Survivors> {
    const former = ownerOf(status);
    const { namespace } = former;
    const outlived = ({ metadata, ...object }: KubeObject): boolean =>
      !metadata?.deletionTimestamp && controllerOf({ ...object, metadata })?.uid !== former.uid;
    const revisions = revisionsIn(status);

    const children: Workload[] = [];
    for (const { uid, name, workload } of [...this.workloads.all(namespace)].filter((each) =>
      revisions.includes(each.uid),
    )) {
      const resource = workloadResource(workload?.kind ?? "");
      const live = resource && (await getOne(this.client, { resource, namespace, name, metadataOnly: true }));
      if (live?.metadata?.uid === uid && outlived(live)) children.push(workloadOf(live));
    }
    if (children.length > 0 || revisions.length === 0) return { children, others: 0 };

    const hashes = revisions.flatMap((revision) => partsOf(revision).hash || []);
    const labelSelector = isHashed(former.kind) ? `controller-revision-hash in (${hashes.join()})` : `${HELD}=true`;
    const heir = this.workloads.get(namespace, former);
    const isFormers = ({ metadata }: KubeObject): boolean => {
      const heldUnder = metadata?.annotations?.[REVISION];
      const madeBy = heldUnder && partsOf(heldUnder).uid;
      // A pod in mode `init` keeps that annotation as it runs, so it may name an owner from before the former one.
      const mayBeOlder = metadata?.labels?.[INIT] !== undefined && madeBy !== former.uid && madeBy !== heir?.uid;
      if (madeBy !== undefined && !mayBeOlder) return madeBy === former.uid;
      return hashes.length > 0 && Date.parse(metadata?.creationTimestamp ?? "") <= (heir?.created ?? Infinity);
    };
    const pods = await listAll(this.client, { resource: PODS, namespace, labelSelector, metadataOnly: true });
    const templates = isHashed(former.kind) ? await this.waitingTemplates(status, heir) : [];
    return { children, others: [...pods.filter(isFormers), ...templates].filter(outlived).length };
  }

  /**
   * The ControllerRevisions of revisions that were waiting. A StatefulSet that is applied again takes them over, and without
   * their history it would count as older than a policy that had been holding it.
   */
  private async waitingTemplates(status: NeedsStatus, heir: Workload | undefined): Promise<KubeObject[]> {
    const { namespace, kind, name } = ownerOf(status);
    const names = revisionsIn(status)
      .filter((revision) => isWaiting(revisionIn(status.status, revision)))
      .map((revision) => (kind === "DaemonSet" ? `${name}-` : "") + partsOf(revision).hash);
    const scope = { resource: CONTROLLER_REVISIONS, namespace, metadataOnly: true };
    const found = await Promise.all(names.map((each) => getOne(this.client, { ...scope, name: each })));
    return found.flatMap((each) =>
      each && Date.parse(each.metadata?.creationTimestamp ?? "") < (heir?.created ?? Infinity) ? each : [],
    );
  }

  private once(status: NeedsStatus, heir: WorkloadRef, copy: () => Promise<void>): Promise<void> {
    const key = `${status.spec.workloadUID} ${heir.uid} ${status === this.statuses.named(heir)}`;
    const copying =
      this.inherited.get(key) ??
      copy().catch((error: unknown) => {
        this.inherited.delete(key);
        throw error;
      });
    this.inherited.set(key, copying);
    return copying;
  }
}
