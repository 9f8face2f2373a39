import { type Client, hasCode } from "../kube/client.ts";
import { getOne } from "../kube/list.ts";
import type { Timings } from "../kube/list-watch.ts";
import { Informer } from "../kube/informer.ts";
import { groupVersion, pathOf, STATUSES, workloadResource } from "../api/resource.ts";
import { type NeedsStatus, statusName } from "../policy/needs-status.ts";
import { titleOf } from "../policy/workload.ts";
import type { KubeObject } from "../api/object.ts";
import { referenceTo, type Subject } from "../controllers/events.ts";

function slim(object: KubeObject): NeedsStatus {
  const { metadata = {}, spec, status } = object as NeedsStatus;
  const { name, namespace, uid, ownerReferences } = metadata;
  return { metadata: { name, namespace, uid, ownerReferences }, spec, status };
}

/** The NeedsStatus objects. Each belongs to one workload's uid, so a reinstalled workload starts afresh. */
export class StatusStore {
  readonly informer: Informer<NeedsStatus>;

  constructor(
    private readonly client: Client,
    timings: Timings,
  ) {
    this.informer = new Informer(client, { resource: STATUSES }, { project: slim, timings });
  }

  of(subject: Subject): NeedsStatus | undefined {
    const stored = this.informer.get(statusName(subject), subject.namespace);
    return stored?.spec.workloadUID === subject.uid ? stored : undefined;
  }

  /** Merges `status` in, creating the object if need be. Does nothing for a workload that is gone. */
  async write(subject: Subject, status: object): Promise<void> {
    const { namespace } = subject;
    const name = statusName(subject);
    let stored = this.informer.get(name, namespace);
    for (let attempt = 1; ; attempt++) {
      try {
        if (stored?.spec.workloadUID === subject.uid) {
          await this.client.patch(
            pathOf(STATUSES, namespace, name),
            { metadata: { uid: stored.metadata?.uid }, status },
            "merge",
          );
          return;
        }
        if (stored && !(await this.exists(subject))) return;
        if (stored) await this.remove(stored);
        await this.client.post(pathOf(STATUSES, namespace), {
          apiVersion: groupVersion(STATUSES),
          kind: STATUSES.kind,
          metadata: { name, ownerReferences: [referenceTo(subject)] },
          spec: { workload: titleOf(subject), workloadUID: subject.uid },
          status: JSON.parse(JSON.stringify(status, (_, value: unknown) => value ?? undefined)) as object,
        });
        return;
      } catch (error) {
        if (attempt === 3 || !hasCode(error, 404, 409, 422)) throw error;
        stored = await getOne<NeedsStatus>(this.client, { resource: STATUSES, namespace, name });
      }
    }
  }

  async remove({ metadata }: NeedsStatus): Promise<void> {
    const path = pathOf(STATUSES, metadata?.namespace, metadata?.name);
    await this.client.delete(path, { preconditions: { uid: metadata?.uid } }).catch((error: unknown) => {
      if (!hasCode(error, 404, 409)) throw error;
    });
  }

  /** Asks the API server first: a status can arrive here before its workload does. */
  async removeIfOwnerless(status: NeedsStatus): Promise<void> {
    const { namespace = "", ownerReferences: [owner] = [] } = status.metadata ?? {};
    if (!owner || !(await this.exists({ namespace, ...owner }))) await this.remove(status);
  }

  private async exists({ namespace, kind, name, uid }: Subject): Promise<boolean> {
    const resource = workloadResource(kind);
    const live = resource && (await getOne(this.client, { resource, namespace, name, metadataOnly: true }));
    return live?.metadata?.uid === uid;
  }
}
