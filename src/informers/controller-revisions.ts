import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../api/object.ts";
import { CONTROLLER_REVISIONS } from "../api/resource.ts";
import type { PresentRevision } from "../core/binding/dependents.ts";
import { isHashed, REVISION_HASH, templateDigest } from "../core/workloads/rollout.ts";
import { controllerOf, type Owner, type Workload } from "../core/workloads/workload.ts";
import { Client } from "../kube/client.ts";
import { type Index, Informer } from "../kube/informer.ts";
import { at } from "../readiness/fields.ts";

/** One template of a StatefulSet or DaemonSet. */
interface ControllerRevision {
  namespace: string;
  owner: Owner;
  /** As its pods' label has it. */
  hash: string;
  digest: string;
  /** Epoch ms, rounded up, so that it never passes for older than a policy of the same second. */
  born: number;
}

function project(object: KubeObject): ControllerRevision | undefined {
  const owner = controllerOf(object);
  if (owner?.apiVersion !== "apps/v1" || !isHashed(owner.kind)) return undefined;
  const { namespace = "", name, labels, creationTimestamp = "" } = object.metadata ?? {};
  return {
    namespace,
    owner: { kind: owner.kind, name: owner.name, uid: owner.uid },
    hash: (owner.kind === "StatefulSet" ? name : labels?.[REVISION_HASH]) ?? "",
    digest: templateDigest({ ...(at(object, "data") as object), kind: owner.kind }),
    born: Date.parse(creationTimestamp) + 999,
  };
}

/** Tells which revision a StatefulSet's or DaemonSet's template is, even before its controller has seen that template. */
export class ControllerRevisions {
  readonly informer: Informer<ControllerRevision>;
  private readonly byOwner: Index<ControllerRevision>;

  constructor(client: Client) {
    this.informer = new Informer(client, { resource: CONTROLLER_REVISIONS }, { project, equal: isDeepStrictEqual });
    this.byOwner = this.informer.index(({ owner }) => [owner.uid]);
  }

  templatesOf({ uid }: Owner): { name: string; digest: string }[] {
    return this.byOwner.get(uid).map(({ hash, digest }) => ({ name: `${uid}.${hash}`, digest }));
  }

  presentOf(namespace: string, { kind, uid, digest, template }: Workload): PresentRevision {
    const all = this.byOwner.get(uid).filter((each) => each.namespace === namespace);
    // A StatefulSet's status names its revision, once its controller has seen the template.
    const named = kind === "StatefulSet" ? template : undefined;
    const found = all.find((each) => (named ? each.hash === named : each.digest === digest));
    const hash = named || found?.hash;
    return hash ? { name: `${uid}.${hash}`, born: found?.born } : {};
  }
}
