import { HELD, NEEDS } from "../api/keys.ts";
import { CONTROLLERS } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { JOBS, NAMESPACES, PODS, POLICIES, type Resource, STATUSES, VALIDATING_WEBHOOKS } from "../api/resource.ts";
import { builtInSummary } from "../engine/summary.ts";
import { type Client, hasCode } from "../kube/client.ts";
import { getOne, listAll, listEach, type Scope } from "../kube/list.ts";
import type { LabelSelector } from "../needs/selector.ts";
import type { Policies } from "../policy/bindings.ts";
import { type HeldPod, heldJobOf, heldPodOf } from "../policy/held-pod.ts";
import { coversNamespace, type Policy, type PolicyObject, readPolicy, storedSince } from "../policy/needs-policy.ts";
import type { NeedsStatus } from "../policy/needs-status.ts";
import { reportedAs } from "../policy/operators.ts";
import { hasEnded } from "../policy/rollout.ts";
import { controllerOf, extraTemplatePath, type Workload, workloadOf } from "../policy/workload.ts";
import { at } from "../readiness/fields.ts";
import { cached } from "../util/maps.ts";
import { type Place, placeOf, type WorkloadSummary } from "./place.ts";

type Lists<T> = Map<string, Promise<Map<string, T[]>>>;

/** A client's cache hands out the same object until it changes, so each snapshot judges only what is new. */
const summaries = new WeakMap<KubeObject, WorkloadSummary>();

export function summaryOf(resource: Resource, object: KubeObject): WorkloadSummary {
  const known = summaries.get(object);
  if (known) return known;
  const summary = builtInSummary(resource, object);
  const whole = summary.workload ? (summary as WorkloadSummary) : { workload: workloadOf(object), ...summary };
  summaries.set(object, whole);
  return whole;
}

/** Without a right or without the CRD there is less to tell, but still something. */
export function unlessHidden(error: unknown): undefined {
  if (hasCode(error, 403, 404)) return undefined;
  throw error;
}

/** Reads each list at most once, with the caller's credentials and no help from the gate. */
export class Snapshot {
  private readonly gated: Lists<HeldPod> = new Map();
  private readonly suspended: Lists<HeldPod> = new Map();
  private readonly controllers = CONTROLLERS.map((resource) => ({
    resource,
    lists: new Map() as Lists<WorkloadSummary>,
  }));
  private readonly statuses: Lists<NeedsStatus> = new Map();
  private readonly allPods = new Map<string, Promise<WorkloadSummary[] | undefined>>();
  private readonly owned = new Map<string, Promise<Map<string, WorkloadSummary[]>>>();
  private readonly objects = new Map<string, Promise<KubeObject | undefined>>();
  private readonly places = new Map<string, Promise<Place>>();
  private excluded?: Promise<readonly string[] | undefined>;
  private allPolicies?: Promise<Policy[] | undefined>;

  /** `everywhere` reads across namespaces, so that the number of requests does not grow with theirs. */
  constructor(
    readonly client: Client,
    readonly everywhere = false,
  ) {}

  /** With the Jobs that the gate has suspended. Throws if pods cannot be listed. */
  async heldPods(namespace?: string): Promise<HeldPod[]> {
    const [pods, jobs = []] = await Promise.all([
      this.within(this.gated, { resource: PODS, namespace, fieldSelector: "spec.nodeName=" }, heldPodOf),
      this.within(this.suspended, { resource: JOBS, namespace, labelSelector: `${HELD}=true` }, heldJobOf).catch(
        unlessHidden,
      ),
    ]);
    return [...pods, ...jobs].filter(({ gated }) => gated);
  }

  place(namespace: string): Promise<Place> {
    return cached(this.places, namespace, () => this.readPlace(namespace));
  }

  /** Every pod that is not being deleted. Always of one namespace: a cluster's pods are too many. */
  pods(namespace: string): Promise<WorkloadSummary[] | undefined> {
    return cached(this.allPods, namespace, () => {
      const pods: WorkloadSummary[] = [];
      const keep = (pod: KubeObject): unknown => pod.metadata?.deletionTimestamp ?? pods.push(summaryOf(PODS, pod));
      return listEach(this.client, { resource: PODS, namespace }, keep).then(() => pods, unlessHidden);
    });
  }

  /** The same pods, under their own uid and that of each owner. */
  podsByOwner(namespace: string): Promise<Map<string, WorkloadSummary[]>> {
    return cached(this.owned, namespace, async () => {
      const [place, pods = []] = await Promise.all([this.place(namespace), this.pods(namespace)]);
      const byOwner = new Map<string, WorkloadSummary[]>();
      for (const pod of pods)
        for (const { uid } of new Set([...place.lineage(pod.workload).chain, place.top(pod.workload)]))
          cached(byOwner, uid, () => []).push(pod);
      return byOwner;
    });
  }

  /** The topmost workloads that have held pods, or lack pods. */
  async candidates(namespace?: string): Promise<{ namespace: string; workload: Workload }[]> {
    const [held, ...controllers] = await Promise.all([this.heldPods(namespace), ...this.summaries(namespace)]);
    const lacking = controllers.flatMap((some = []) => some.filter((each) => each.workload.lacksPods));
    const tops = new Map<string, { namespace: string; workload: Workload }>();
    const selves = held.map(({ group }) => ({ namespace: group.namespace, workload: group.self }));
    for (const { namespace: home = "", workload: self } of [...selves, ...lacking]) {
      const workload = (await this.place(home)).top(self);
      tops.set(`${home}/${workload.uid}`, { namespace: home, workload });
    }
    return [...tops.values()];
  }

  /** Every topmost workload. A bare pod counts only if it is held or declares needs. */
  async everything(namespace?: string): Promise<{ namespace: string; workload: Workload }[]> {
    const declaring = (pod: KubeObject): WorkloadSummary | undefined =>
      pod.metadata?.annotations?.[NEEDS] && !workloadOf(pod).owner ? summaryOf(PODS, pod) : undefined;
    const [stuck, ...all] = await Promise.all([
      this.candidates(namespace),
      this.within(new Map(), { resource: PODS, namespace }, declaring),
      ...this.summaries(namespace),
    ]);
    const tops = all
      .flatMap((some = []) => some)
      .flatMap(({ namespace: home = "", workload }) =>
        workload.owner ? [] : { namespace: home, workload: reportedAs(workload) },
      );
    return [...new Map([...tops, ...stuck].map((top) => [`${top.namespace}/${top.workload.uid}`, top])).values()];
  }

  policies(): Promise<Policy[] | undefined> {
    const policies: Policy[] = [];
    const keep = (object: KubeObject): number => policies.push(readPolicy(object as PolicyObject));
    return (this.allPolicies ??= listEach(this.client, { resource: POLICIES }, keep).then(
      () => policies,
      unlessHidden,
    ));
  }

  /** The policies that cover a namespace. Undefined if the caller may not read policies. */
  async inForce(namespace: string): Promise<Policies | undefined> {
    const policies = await this.policies();
    if (!policies) return undefined;
    const [home, excluded] =
      policies.length > 0
        ? await Promise.all([this.object({ resource: NAMESPACES, name: namespace }), this.excludedNamespaces()])
        : [];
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
    const scope = { resource: VALIDATING_WEBHOOKS, labelSelector: "app.kubernetes.io/name=kubeneeds" };
    return (this.excluded ??= listAll(this.client, scope).then((configurations) => {
      const entries = configurations.flatMap((each) => (at(each, "webhooks") ?? []) as KubeObject[]);
      const entry = entries.find((each) => at(each, "name") === "workloads.kubeneeds.io");
      const selector = at(entry, "namespaceSelector") as LabelSelector | undefined;
      return selector?.matchExpressions?.find(({ key }) => key === "kubernetes.io/metadata.name")?.values;
    }, unlessHidden));
  }

  statusesIn(namespace?: string): Promise<NeedsStatus[] | undefined> {
    return this.within(this.statuses, { resource: STATUSES, namespace }, (each) => each as NeedsStatus).catch(
      unlessHidden,
    );
  }

  /** The topmost workloads that have not finished, by namespace. `added` are kinds that the chart adds, under their names in a policy. */
  async topmost(namespace: string | undefined, added: ReadonlyMap<string, Resource>): Promise<Map<string, Workload[]>> {
    const found = new Map<string, Workload[]>();
    const list = (scope: Scope, read: (object: KubeObject) => Workload = workloadOf): Promise<unknown> =>
      listEach(this.client, { ...scope, namespace }, (object) => {
        const workload = read(object);
        const over = object.metadata?.deletionTimestamp ?? (workload.kind === "Job" && hasEnded(object));
        const mirrorPod = controllerOf(object)?.kind === "Node";
        if (!workload.owner && !over && !mirrorPod)
          cached(found, object.metadata?.namespace ?? "", () => []).push(workload);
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
  object(scope: Scope & { name: string }): Promise<KubeObject | undefined> {
    return cached(this.objects, JSON.stringify(scope), () => getOne(this.client, scope).catch(unlessHidden));
  }

  private summaries(namespace?: string): Promise<WorkloadSummary[] | undefined>[] {
    return this.controllers.map(({ resource, lists }) =>
      this.within(lists, { resource, namespace }, (object) => summaryOf(resource, object)).catch(unlessHidden),
    );
  }

  private async readPlace(namespace: string): Promise<Place> {
    const [pods, statuses = [], ...controllers] = await Promise.all([
      this.heldPods(namespace).catch(unlessHidden),
      this.statusesIn(namespace),
      ...this.summaries(namespace),
    ]);
    return placeOf(pods, statuses, controllers);
  }

  private async within<T>(lists: Lists<T>, scope: Scope, project: (object: KubeObject) => T | undefined): Promise<T[]> {
    const namespace = this.everywhere ? undefined : scope.namespace;
    const byNamespace = await cached(lists, namespace ?? "", async () => {
      const found = new Map<string, T[]>();
      await listEach(this.client, { ...scope, namespace }, (object) => {
        const item = project(object);
        if (item) cached(found, object.metadata?.namespace ?? "", () => []).push(item);
      });
      return found;
    });
    return scope.namespace === undefined ? [...byNamespace.values()].flat() : (byNamespace.get(scope.namespace) ?? []);
  }
}
