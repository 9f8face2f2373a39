import { NEEDS } from "../../api/keys.ts";
import { CONTROLLERS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { NAMESPACES, PODS, POLICIES, type Resource, STATUSES, VALIDATING_WEBHOOKS } from "../../api/resource.ts";
import type { Policies } from "../../core/binding/bindings.ts";
import type { HeldPod } from "../../core/held/held-pod.ts";
import {
  coversNamespace,
  type Policy,
  type PolicyObject,
  readPolicy,
  storedSince,
} from "../../core/policies/needs-policy.ts";
import type { NeedsStatus } from "../../core/status/needs-status.ts";
import { hasEnded } from "../../core/workloads/rollout.ts";
import {
  controllerOf,
  extraTemplatePath,
  reportedAs,
  type Workload,
  workloadOf,
} from "../../core/workloads/workload.ts";
import { podSummary, type PodSummary, type WorkloadSummary } from "../../diagnosis/workload-index.ts";
import { builtInSummary } from "../../engine/evaluation/summary.ts";
import { HOLDABLES } from "../../holds/holdables.ts";
import { declares } from "../../informers/workloads.ts";
import { ignoring } from "../../kube/client.ts";
import type { Scope } from "../../kube/list.ts";
import type { Lister } from "../../kube/lister.ts";
import type { LabelSelector } from "../../needs/selector.ts";
import { at, listAt } from "../../readiness/fields.ts";
import { addTo, cached } from "../../util/maps.ts";
import { NamespaceSnapshot } from "./namespace-snapshot.ts";

export const GATES_WEBHOOKS = { resource: VALIDATING_WEBHOOKS, labelSelector: "app.kubernetes.io/name=kubeneeds" };

/** For `catch`: a list that is forbidden, or whose CRD is absent, gives undefined, and the command tells what it can. */
export const unlessHidden = ignoring(403, 404);

/** Reads each list at most once, with the caller's credentials and no help from the gate. */
export class Snapshot {
  private readonly reads = new Map<string, Promise<unknown>>();

  /** `everywhere` reads across namespaces, so that the number of requests does not grow with theirs. */
  constructor(
    readonly lister: Lister,
    readonly everywhere = false,
  ) {}

  /** All that is held, in any way. Throws if pods cannot be listed. */
  async heldPods(namespace?: string): Promise<HeldPod[]> {
    const lists = Object.entries(HOLDABLES).map(([way, { scope, read }]) => {
      const listing = this.within(`held ${way}`, { ...scope, namespace }, read);
      return scope.resource === PODS ? listing : listing.catch(unlessHidden);
    });
    return (await Promise.all(lists)).flatMap((some = []) => some.filter(({ gated }) => gated));
  }

  inNamespace(namespace: string): Promise<NamespaceSnapshot> {
    return this.once(`contents ${namespace}`, async () => {
      const [pods, statuses = [], ...controllers] = await Promise.all([
        this.heldPods(namespace).catch(unlessHidden),
        this.statusesIn(namespace),
        ...this.summaries(namespace),
      ]);
      return new NamespaceSnapshot(namespace, pods, statuses, controllers);
    });
  }

  /** Always of one namespace: a cluster's pods are too many. */
  pods(namespace: string): Promise<PodSummary[] | undefined> {
    return this.once(`pods ${namespace}`, () =>
      this.lister.list({ resource: PODS, namespace }).then((pods) => pods.map(podSummary), unlessHidden),
    );
  }

  /** The same pods, under their own uid and that of each owner. */
  podsByOwner(namespace: string): Promise<Map<string, PodSummary[]>> {
    return this.once(`owned ${namespace}`, async () => {
      const [here, pods = []] = await Promise.all([this.inNamespace(namespace), this.pods(namespace)]);
      return here.byOwner(pods);
    });
  }

  /** The topmost workloads that have held pods, or may lack pods. A StatefulSet's count does not rule that out. */
  async candidates(namespace?: string): Promise<{ namespace: string; workload: Workload }[]> {
    const [held, ...controllers] = await Promise.all([this.heldPods(namespace), ...this.summaries(namespace)]);
    const mayLack = ({ workload }: WorkloadSummary): boolean => workload.lacksPods || workload.kind === "StatefulSet";
    const lacking = controllers.flatMap((some = []) => some.filter(mayLack));
    const tops = new Map<string, { namespace: string; workload: Workload }>();
    const selves = held.map(({ group }) => ({ namespace: group.namespace, workload: group.self }));
    for (const { namespace: home = "", workload: self } of [...selves, ...lacking]) {
      const workload = (await this.inNamespace(home)).top(self);
      tops.set(`${home}/${workload.uid}`, { namespace: home, workload });
    }
    return [...tops.values()];
  }

  /** Every topmost workload. A bare pod counts only if it is held or declares needs. */
  async everything(namespace?: string): Promise<{ namespace: string; workload: Workload }[]> {
    const declaring = (pod: KubeObject): WorkloadSummary | undefined =>
      pod.metadata?.annotations?.[NEEDS] && !workloadOf(pod).owner ? podSummary(pod) : undefined;
    const [stuck, ...all] = await Promise.all([
      this.candidates(namespace),
      this.within("declaring", { resource: PODS, namespace }, declaring),
      ...this.summaries(namespace),
    ]);
    const tops = all
      .flatMap((some = []) => some)
      .flatMap(({ namespace: home = "", workload }) =>
        workload.owner ? [] : { namespace: home, workload: reportedAs(workload) },
      );
    return [...new Map([...tops, ...stuck].map((top) => [`${top.namespace}/${top.workload.uid}`, top])).values()];
  }

  /** The topmost workloads that declare needs in annotations. */
  async declaring(namespace?: string): Promise<{ namespace: string; workload: Workload }[]> {
    return (await Promise.all(this.summaries(namespace)))
      .flatMap((some = []) => some)
      .filter(({ workload }) => declares(workload))
      .map(({ namespace: home = "", workload }) => ({ namespace: home, workload }));
  }

  /** The policies that cover a namespace. Undefined if the caller may not read policies. */
  async inForce(namespace: string): Promise<Policies | undefined> {
    const policies = await this.once("policies", () =>
      this.lister.list<PolicyObject>({ resource: POLICIES }).then((all) => all.map(readPolicy), unlessHidden),
    );
    if (!policies) return undefined;
    const [home, excluded] =
      policies.length > 0 ? await Promise.all([this.namespace(namespace), this.excludedNamespaces()]) : [];
    const now = Date.now();
    const covers = (policy: Policy): boolean | undefined =>
      home
        ? coversNamespace(policy, namespace, home.metadata?.labels, now)
        : policy.object.status?.covered?.includes(namespace);
    return {
      all: excluded?.includes(namespace) ? [] : policies.filter(covers),
      since: (policy) => storedSince(policy, namespace, now),
    };
  }

  /** The namespaces that the gate is never called for, if the caller may read its webhook entries. */
  excludedNamespaces(): Promise<readonly string[] | undefined> {
    return this.once("excluded", async () => {
      const configurations = await this.lister.list(GATES_WEBHOOKS).catch(unlessHidden);
      const entries = configurations?.flatMap((each) => listAt(each, "webhooks"));
      const entry = entries?.find((each) => at(each, "name") === "workloads.kubeneeds.io");
      const selector = at(entry, "namespaceSelector") as LabelSelector | undefined;
      return selector?.matchExpressions?.find(({ key }) => key === "kubernetes.io/metadata.name")?.values;
    });
  }

  statusesIn(namespace?: string): Promise<NeedsStatus[] | undefined> {
    return this.within("status", { resource: STATUSES, namespace }, (each) => each as NeedsStatus).catch(unlessHidden);
  }

  /** The topmost workloads that have not finished, by namespace. `added` are kinds that the chart adds, under their names in a policy. */
  async topmost(namespace: string | undefined, added: ReadonlyMap<string, Resource>): Promise<Map<string, Workload[]>> {
    const found = new Map<string, Workload[]>();
    const list = (scope: Scope, read: (object: KubeObject) => Workload = workloadOf): Promise<unknown> =>
      this.each({ ...scope, namespace }, (object) => {
        const workload = read(object);
        const over = object.metadata?.deletionTimestamp ?? (workload.kind === "Job" && hasEnded(object));
        const mirrorPod = controllerOf(object)?.kind === "Node";
        if (!workload.owner && !over && !mirrorPod) addTo(found, object.metadata?.namespace ?? "", workload);
      });
    await Promise.all([
      ...CONTROLLERS.map((resource) => list({ resource })),
      list({ resource: PODS, metadataOnly: true, fieldSelector: "status.phase!=Succeeded,status.phase!=Failed" }),
      ...[...added].map(([kind, resource]) =>
        list({ resource }, (object) => workloadOf({ ...object, kind }, extraTemplatePath(resource, object))),
      ),
    ]);
    return found;
  }

  /** Undefined if it is not there, or may not be read. */
  private namespace(name: string): Promise<KubeObject | undefined> {
    return this.once(`namespace ${name}`, () =>
      this.lister.list({ resource: NAMESPACES, name }).then(([found]) => found, unlessHidden),
    );
  }

  private summaries(namespace?: string): Promise<WorkloadSummary[] | undefined>[] {
    return CONTROLLERS.map((resource) => {
      const summaryOf = (object: KubeObject) => builtInSummary(resource, object) as WorkloadSummary;
      return this.within(resource.kind, { resource, namespace }, summaryOf).catch(unlessHidden);
    });
  }

  private async each(scope: Scope, visit: (object: KubeObject) => void): Promise<void> {
    for (const object of await this.lister.list(scope)) visit(object);
  }

  /** One key must always stand for the same read. */
  private once<T>(key: string, read: () => Promise<T>): Promise<T> {
    return cached(this.reads, key, read) as Promise<T>;
  }

  private async within<T>(name: string, scope: Scope, project: (object: KubeObject) => T | undefined): Promise<T[]> {
    const namespace = this.everywhere ? undefined : scope.namespace;
    const byNamespace = await this.once(`${name} ${namespace ?? ""}`, async () => {
      const found = new Map<string, T[]>();
      await this.each({ ...scope, namespace }, (object) => {
        const item = project(object);
        if (item) addTo(found, object.metadata?.namespace ?? "", item);
      });
      return found;
    });
    return scope.namespace === undefined ? [...byNamespace.values()].flat() : (byNamespace.get(scope.namespace) ?? []);
  }
}
