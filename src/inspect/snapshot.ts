import { summarize, type Summary } from "../engine/summary.ts";
import { type Lineage, lineageOf } from "../engine/workloads.ts";
import { type Client, hasCode } from "../kube/client.ts";
import { getOne, listEach, type Scope } from "../kube/list.ts";
import { CONTROLLERS, EVENTS, PODS, POLICIES, type Resource, STATUSES } from "../api/resource.ts";
import { type Policy, type PolicyObject, readPolicy } from "../policy/needs-policy.ts";
import type { NeedsStatus } from "../policy/needs-status.ts";
import { isGated, type Pod } from "../policy/pod.ts";
import { topOf, type Workload, workloadOf } from "../policy/workload.ts";
import { conditionOf } from "../readiness/conditions.ts";
import { at, numberAt, textAt } from "../readiness/fields.ts";
import type { KubeObject } from "../api/object.ts";
import { type HeldPod, heldPodOf } from "../policy/held-pod.ts";

export interface WorkloadSummary extends Summary {
  workload: Workload;
  /** Its controller has fewer pods than it wants, so it may be having them refused. */
  lacksPods: boolean;
}

export interface Holding {
  pod: HeldPod;
  lineage: Lineage;
}

/** One namespace, as far as the caller may read it. */
export interface Place {
  /** By uid. Pods are not among them. */
  workloads: ReadonlyMap<string, WorkloadSummary>;
  /** By their workload's uid. */
  statuses: ReadonlyMap<string, NeedsStatus>;
  /** The held pods, under their own uid and that of each owner. */
  held: ReadonlyMap<string, readonly Holding[]>;
  /** Pods or workloads could not be listed. */
  partial: boolean;
  lineage(workload: Workload): Lineage;
}

type Lists<T> = Map<string, Promise<Map<string, T[]>>>;

function lacksPods(object: KubeObject, { verdict }: Summary): boolean {
  const { kind, spec, status } = object;
  const has = (key: string): number => numberAt(status, key) ?? 0;
  if (kind === "Pod" || kind === "CronJob") return false;
  if (kind === "Job") return verdict.state === "waiting" && at(spec, "suspend") !== true && has("active") === 0;
  if (kind === "DaemonSet") return has("currentNumberScheduled") < has("desiredNumberScheduled");
  // In a rollout the old pods make up the number.
  const failing = conditionOf(object, "ReplicaFailure")?.status === "True";
  return failing || has("replicas") < (numberAt(spec, "replicas") ?? 1);
}

export function sightingOf(resource: Resource, object: KubeObject): WorkloadSummary {
  const summary = summarize(resource, object);
  return { ...summary, workload: summary.workload ?? workloadOf(object), lacksPods: lacksPods(object, summary) };
}

export function remembered<K, V>(known: Map<K, V>, key: K, make: () => V): V {
  if (!known.has(key)) known.set(key, make());
  return known.get(key) as V;
}

/** Without a right or without the CRD there is less to tell, but still something. */
function unlessHidden(error: unknown): undefined {
  if (hasCode(error, 403, 404)) return undefined;
  throw error;
}

/** Reads each list at most once, with the caller's credentials and no help from the gate. */
export class Snapshot {
  private readonly gated: Lists<HeldPod> = new Map();
  private readonly controllers = CONTROLLERS.map((resource) => ({
    resource,
    lists: new Map() as Lists<WorkloadSummary>,
  }));
  private readonly statuses: Lists<NeedsStatus> = new Map();
  private readonly failedCreates: Lists<KubeObject> = new Map();
  private readonly allPods = new Map<string, Promise<WorkloadSummary[] | undefined>>();
  private readonly owned = new Map<string, Promise<Map<string, WorkloadSummary[]>>>();
  private readonly objects = new Map<string, Promise<KubeObject | undefined>>();
  private readonly places = new Map<string, Promise<Place>>();
  private allPolicies?: Promise<Policy[] | undefined>;

  /** `everywhere` reads across namespaces, so that the number of requests does not grow with theirs. */
  constructor(
    private readonly client: Client,
    private readonly everywhere = false,
  ) {}

  /** Found by the gate itself, not by the label. Throws if pods cannot be listed. */
  heldPods(namespace?: string): Promise<HeldPod[]> {
    const held = (pod: KubeObject): HeldPod | undefined =>
      isGated(pod as Pod) && !pod.metadata?.deletionTimestamp ? heldPodOf(pod) : undefined;
    return this.within(this.gated, { resource: PODS, namespace, fieldSelector: "spec.nodeName=" }, held);
  }

  place(namespace: string): Promise<Place> {
    return remembered(this.places, namespace, () => this.readPlace(namespace));
  }

  /** Every pod that is not being deleted. Always of one namespace: a cluster's pods are too many. */
  pods(namespace: string): Promise<WorkloadSummary[] | undefined> {
    return remembered(this.allPods, namespace, () => {
      const pods: WorkloadSummary[] = [];
      const keep = (pod: KubeObject): unknown => pod.metadata?.deletionTimestamp ?? pods.push(sightingOf(PODS, pod));
      return listEach(this.client, { resource: PODS, namespace }, keep).then(() => pods, unlessHidden);
    });
  }

  /** The same pods, under their own uid and that of each owner. */
  podsByOwner(namespace: string): Promise<Map<string, WorkloadSummary[]>> {
    return remembered(this.owned, namespace, async () => {
      const [place, pods = []] = await Promise.all([this.place(namespace), this.pods(namespace)]);
      const byOwner = new Map<string, WorkloadSummary[]>();
      for (const pod of pods)
        for (const { uid } of place.lineage(pod.workload).chain) remembered(byOwner, uid, () => []).push(pod);
      return byOwner;
    });
  }

  /** The topmost workloads that have held pods, or lack pods. */
  async candidates(namespace?: string): Promise<{ namespace: string; workload: Workload }[]> {
    const [held, ...controllers] = await Promise.all([this.heldPods(namespace), ...this.sightings(namespace)]);
    const lacking = controllers.flatMap((some = []) => some.filter((each) => each.lacksPods));
    const tops = new Map<string, { namespace: string; workload: Workload }>();
    const selves = held.map(({ likeness }) => ({ namespace: likeness.namespace, workload: likeness.self }));
    for (const { namespace: home = "", workload: self } of [...selves, ...lacking]) {
      const workload = topOf((await this.place(home)).lineage(self).chain);
      tops.set(workload.uid, { namespace: home, workload });
    }
    return [...tops.values()];
  }

  /** Why the controller of this workload, or of one that it owns, last failed to make a pod that it still lacks. */
  async lastFailedCreate(namespace: string, { uid }: Workload): Promise<string | undefined> {
    const scope = { resource: EVENTS, namespace, fieldSelector: "reason=FailedCreate" };
    const [place, events = []] = await Promise.all([
      this.place(namespace),
      this.within(this.failedCreates, scope, (event) => event).catch(unlessHidden),
    ]);
    const own = events.filter((event) => {
      const maker = place.workloads.get(textAt(event, "involvedObject", "uid") ?? "");
      return maker?.lacksPods && place.lineage(maker.workload).chain.some((link) => link.uid === uid);
    });
    const timeOf = (event: KubeObject): string => textAt(event, "lastTimestamp") ?? "";
    return textAt(own.sort((a, b) => timeOf(a).localeCompare(timeOf(b))).at(-1), "message");
  }

  policies(): Promise<Policy[] | undefined> {
    const policies: Policy[] = [];
    const keep = (object: KubeObject): number => policies.push(readPolicy(object as PolicyObject));
    return (this.allPolicies ??= listEach(this.client, { resource: POLICIES }, keep).then(
      () => policies,
      unlessHidden,
    ));
  }

  /** Undefined if it is not there, or may not be read. */
  object(scope: Scope & { name: string }): Promise<KubeObject | undefined> {
    return remembered(this.objects, JSON.stringify(scope), () => getOne(this.client, scope).catch(unlessHidden));
  }

  private sightings(namespace?: string): Promise<WorkloadSummary[] | undefined>[] {
    return this.controllers.map(({ resource, lists }) =>
      this.within(lists, { resource, namespace }, (object) => sightingOf(resource, object)).catch(unlessHidden),
    );
  }

  private async readPlace(namespace: string): Promise<Place> {
    const [pods, statuses = [], ...controllers] = await Promise.all([
      this.heldPods(namespace).catch(unlessHidden),
      this.within(this.statuses, { resource: STATUSES, namespace }, (each) => each as NeedsStatus).catch(unlessHidden),
      ...this.sightings(namespace),
    ]);
    const workloads = new Map(controllers.flatMap((some = []) => some.map((each) => [each.uid, each] as const)));
    const lineage = (workload: Workload): Lineage => lineageOf(workload, ({ uid }) => workloads.get(uid));
    const held = new Map<string, Holding[]>();
    for (const pod of pods ?? []) {
      const holding = { pod, lineage: lineage(pod.likeness.self) };
      for (const link of [...holding.lineage.chain, holding.lineage.lost])
        if (link) remembered(held, link.uid, () => []).push(holding);
    }
    const byOwner = new Map(statuses.map((status) => [status.spec.workloadUID, status]));
    return { workloads, statuses: byOwner, held, lineage, partial: [pods, ...controllers].includes(undefined) };
  }

  private async within<T>(lists: Lists<T>, scope: Scope, project: (object: KubeObject) => T | undefined): Promise<T[]> {
    const namespace = this.everywhere ? undefined : scope.namespace;
    const byNamespace = await remembered(lists, namespace ?? "", async () => {
      const found = new Map<string, T[]>();
      await listEach(this.client, { ...scope, namespace }, (object) => {
        const item = project(object);
        if (item) remembered(found, object.metadata?.namespace ?? "", () => []).push(item);
      });
      return found;
    });
    return scope.namespace === undefined ? [...byNamespace.values()].flat() : (byNamespace.get(scope.namespace) ?? []);
  }
}
