import { workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { groupVersion, pathOf, STATUSES } from "../api/resource.ts";
import { type NeedsStatus, ownerOf, revisionsIn, statusName } from "../core/status/needs-status.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { referenceTo, titleOf, type WorkloadRef } from "../core/workloads/workload.ts";
import { Client, hasCode, ignoring, isConflict } from "../kube/client.ts";
import { type Index, Informer } from "../kube/informer.ts";
import { accept, getOne } from "../kube/list.ts";

/** A merge patch for a NeedsStatus. */
export interface StatusChange {
  status: object;
  labels?: Record<string, string | null>;
  /** Written only to this version. */
  resourceVersion?: string;
  /** The API server has yet to store the workload. The garbage collector would delete a status that named it as its owner. */
  admitting?: boolean;
}

const NO_CRD = "the NeedsStatus CRD is missing; apply the chart's crds folder";
const METADATA_ONLY = { headers: accept({ resource: STATUSES, metadataOnly: true }) };

function slim(object: KubeObject): NeedsStatus {
  const { metadata = {}, spec, status } = object as NeedsStatus;
  const { name, namespace, uid, resourceVersion, ownerReferences } = metadata;
  return { metadata: { name, namespace, uid, resourceVersion, ownerReferences }, spec, status };
}

function withoutNulls(value: object | undefined): object {
  return JSON.parse(JSON.stringify(value ?? {}, (_, each: unknown) => each ?? undefined)) as object;
}

/** The NeedsStatus objects. Each belongs to one workload's uid, so a reinstalled workload starts afresh. */
export class StatusStore {
  readonly informer: Informer<NeedsStatus>;
  readonly byRevision: Index<NeedsStatus>;

  constructor(private readonly client: Client) {
    this.informer = new Informer(client, { resource: STATUSES }, { project: slim });
    this.byRevision = this.informer.index(revisionsIn);
  }

  /** The status with this workload's name. It may be that of an earlier workload of the same name. */
  named(workload: Omit<WorkloadRef, "uid">): NeedsStatus | undefined {
    return this.informer.get(statusName(workload), workload.namespace);
  }

  of(workload: WorkloadRef): NeedsStatus | undefined {
    const stored = this.named(workload);
    return stored?.spec.workloadUID === workload.uid ? stored : undefined;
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

  /** Merges a change in. A status that an earlier workload of this name left is replaced in one write. */
  async write(workload: WorkloadRef, { status, labels, resourceVersion, admitting }: StatusChange): Promise<void> {
    const { namespace } = workload;
    const name = statusName(workload);
    const path = pathOf(STATUSES, namespace, name);
    const ownerReferences = admitting ? undefined : [referenceTo(workload)];
    let stored = this.named(workload);
    for (let attempt = 1; ; attempt++) {
      try {
        if (stored?.spec.workloadUID === workload.uid) {
          // An orphaned status has no owner either, but has been reported on.
          const unowned = !stored.metadata?.ownerReferences && stored.status?.state === undefined;
          const metadata = { uid: stored.metadata?.uid, resourceVersion, labels, ...(unowned && { ownerReferences }) };
          return void (await this.client.patch(path, { metadata, spec: stored.spec, status }, "merge", METADATA_ONLY));
        }
        const object = {
          apiVersion: groupVersion(STATUSES),
          kind: STATUSES.kind,
          metadata: {
            name,
            resourceVersion: stored?.metadata?.resourceVersion,
            ownerReferences,
            labels: withoutNulls(labels),
          },
          spec: { workload: titleOf(workload), workloadUID: workload.uid },
          status: withoutNulls(status),
        };
        if (!stored) await this.client.post(pathOf(STATUSES, namespace), object, METADATA_ONLY);
        else if (await this.succeeds(workload, stored, admitting)) await this.client.put(path, object, METADATA_ONLY);
        return;
      } catch (error) {
        // A 404 for an object or a namespace names it.
        if (hasCode(error, 404) && error.status.details?.name === undefined) throw new Error(NO_CRD, { cause: error });
        if (attempt === 3 || !hasCode(error, 404, 409, 422) || (resourceVersion && isConflict(error))) throw error;
        stored = await getOne<NeedsStatus>(this.client, { resource: STATUSES, namespace, name });
      }
    }
  }

  /** A create is reviewed even if its name is taken, and then fails. */
  private async succeeds(workload: WorkloadRef, namesake: NeedsStatus, admitting?: boolean): Promise<boolean> {
    return isOperator(workload) || (admitting ? !(await this.exists(ownerOf(namesake))) : this.exists(workload));
  }
}
