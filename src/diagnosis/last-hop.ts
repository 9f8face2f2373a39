import { templatePath, workloadResource } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { CLAIMS, JOBS, PODS, sameType } from "../api/resource.ts";
import { seen } from "../core/binding/finding.ts";
import { isOperator } from "../core/workloads/operators.ts";
import type { Provider } from "../core/workloads/providers.ts";
import type { Workload } from "../core/workloads/workload.ts";
import { outcomeOf } from "../engine/evaluation/links.ts";
import { at } from "../readiness/fields.ts";
import { ready, type Verdict, waiting } from "../readiness/verdict.ts";
import { cached, groupBy } from "../util/maps.ts";
import { brokenClaim } from "./claims.ts";
import { kubectl, rightTo } from "./commands.ts";
import { Evidence, HIDDEN } from "./evidence.ts";
import { explainMissingPods } from "./failed-create.ts";
import { link, type Node, subjectOf } from "./graph.ts";
import { mayWaitForMount, ownMountCause } from "./own-mount.ts";
import type { TraceReader } from "./trace-reader.ts";
import { deadNode, explainPod } from "./unready-pod.ts";
import { type PodSummary, providerIndex } from "./workload-index.ts";

/** Of a workload's pods, one is shown for each of this many of the commonest reasons. */
const SHOWN_REASONS = 3;
/** A selector that matches more broken objects than this is the cause itself, since a list of them all says less. */
const SHOWN_OBJECTS = 10;

interface Pods {
  providing(provider: Provider): PodSummary[];
  byOwner: ReadonlyMap<string, PodSummary[]>;
}

/** Finds what keeps a workload or a need unready when the gate does not: the last step to a root cause. */
export class LastHop {
  private readonly evidence: Evidence;
  private readonly pods = new Map<string, Promise<Pods>>();
  private readonly podNodes = new Map<string, Promise<Node>>();

  constructor(private readonly reader: TraceReader) {
    this.evidence = new Evidence(reader.lister);
  }

  /** The pods that would meet a need, less those that are being deleted. */
  async podsFor(provider: Provider): Promise<PodSummary[]> {
    return (await this.podsIn(provider.namespace)).providing(provider).filter(({ terminating }) => !terminating);
  }

  /** `node` stands for a workload that the gate does not stop. */
  async ofWorkload(node: Node, namespace: string, self: Workload): Promise<void> {
    if (!this.reader.diagnoses(namespace)) return;
    const { workloads, children } = await this.reader.workloads(namespace);
    const pods = (await this.podsIn(namespace)).byOwner.get(self.uid) ?? [];
    const summary = self.kind === "Pod" ? pods[0] : workloads.get(self.uid);
    const verdict = summary?.verdict ?? (isOperator(self) ? verdictOfPods(pods) : undefined);
    if (verdict) Object.assign(node, { state: verdict.state, reason: seen(verdict) });
    // A Job that completed has made up for the pods that failed.
    if (summary?.complete) return;
    if (self.kind === "Pod") {
      if (node.state !== "ready") await explainPod(this.evidence, node, namespace, self.name);
    } else if (self.kind === "Job" && node.state === "failed") {
      await this.ofFailedJob(node, namespace, pods);
    } else {
      await this.ofPods(node, namespace, pods);
      const family = [workloads.get(self.uid)?.workload ?? [], children.get(self.uid) ?? []].flat();
      await explainMissingPods(this.evidence, node, namespace, family);
    }
  }

  /** `node` stands for an unmet need. This finds the objects behind it that are not workloads. */
  async ofNeed(node: Node, providers: readonly Provider[]): Promise<void> {
    const { need, resource, namespace } = node;
    if (need?.kind !== "object" || !resource || node.fromGate || !this.reader.diagnoses(namespace)) return;
    if (sameType(resource, PODS)) {
      // A dead node's pods stay Ready for most of a minute, and only the need's own test looks at the node.
      const pods = (await Promise.all(providers.map((provider) => this.podsFor(provider)))).flat();
      const onEachNode = new Map(pods.map((pod) => [pod.pod?.node, pod]));
      if (need.tests.length > 0 || pods.some(({ verdict }) => verdict.state !== "ready")) return;
      for (const pod of [...onEachNode.values()].slice(0, SHOWN_OBJECTS)) link(node, await this.deadNodeOf(pod));
    } else if (need.name === undefined) {
      if (providers.length === 0) await this.ofSelector(node);
    } else if (sameType(resource, CLAIMS) && namespace) await this.ofClaim(node, namespace, need.name);
  }

  /** Those unmet needs of a stuck workload that only its own pod's scheduling or mounts could meet. */
  async needsOnOwnMounts(node: Node, namespace: string, self: Workload): Promise<Node[]> {
    // In mode `init` a pod is scheduled, and mounts its volumes, while it waits.
    if (!this.reader.diagnoses(namespace) || node.heldAs?.includes("init")) return [];
    const found: Node[] = [];
    for (const { to } of node.causes) {
      const { need, resource, state } = to;
      if (need?.kind !== "object" || !resource || !mayWaitForMount(resource)) continue;
      const pod = to.namespace === namespace && state !== "unknown" && (await this.mountsOf(namespace, self));
      const read = (type: typeof PODS, name: string): Promise<KubeObject | undefined> =>
        this.evidence.read({ resource: type, namespace, name }).then((each) => (each === HIDDEN ? undefined : each));
      const cause = pod && (await ownMountCause(need, resource, pod, read));
      if (!cause) continue;
      if (!to.notes.includes(cause)) to.notes.push(cause);
      found.push(to);
    }
    return found;
  }

  /** A held pod of the workload or, if it has none, its template. */
  private async mountsOf(namespace: string, { kind, name, uid }: Workload): Promise<KubeObject | undefined> {
    const index = await this.reader.workloads(namespace);
    const held = (await this.podsIn(namespace)).byOwner.get(uid)?.find((pod) => index.isHeld(pod));
    const resource = workloadResource(kind);
    if (held || !resource) return held?.mounts;
    return at(await this.evidence.read({ resource, namespace, name }), ...templatePath(kind)) as KubeObject | undefined;
  }

  /** Makes the unready ones among these pods causes of `node`. */
  async ofPods(node: Node, namespace: string, pods: readonly PodSummary[]): Promise<void> {
    // A controller has long since replaced an evicted pod. Only a Job's failed pods bear on its outcome.
    const isOver = ({ pod }: PodSummary): boolean =>
      Boolean(pod?.finished && (node.workload?.kind !== "Job" || pod.succeeded));
    const unready = pods.filter((pod) => pod.verdict.state !== "ready" && !isOver(pod)).sort(oldestFirst);
    const groups = [...groupBy(unready, ({ verdict }) => verdict.reason).values()].sort((a, b) => b.length - a.length);
    for (const [first, ...rest] of groups.slice(0, SHOWN_REASONS) as [PodSummary, ...PodSummary[]][]) {
      const to = await this.podNode(namespace, first, rest.length);
      // A pod that is being deleted is a cause only if a dead node keeps it, and so keeps a StatefulSet from replacing it.
      if (!first.terminating || (to.causes.length > 0 && node.state !== "ready")) link(node, to);
    }
  }

  private podNode(namespace: string, { name, verdict }: PodSummary, alike: number): Promise<Node> {
    const subject = subjectOf(PODS, name, namespace);
    return cached(this.podNodes, subject, async () => {
      const notes = alike > 0 ? [`${alike} more of its pods: ${verdict.reason}`] : [];
      const about = { title: `pod/${name}`, namespace, subject, state: verdict.state, reason: seen(verdict) };
      const node: Node = { type: "pod", ...about, notes, causes: [] };
      await explainPod(this.evidence, node, namespace, name);
      return node;
    });
  }

  /** The Job stays the root cause, since it is what has to be run again. Its last failed pod says why it failed. */
  private async ofFailedJob(node: Node, namespace: string, pods: readonly PodSummary[]): Promise<void> {
    const last = pods
      .filter(({ pod }) => pod?.finished && !pod.succeeded)
      .sort(oldestFirst)
      .at(-1);
    const pod = last && (await this.podNode(namespace, last, 0));
    const describe = kubectl("See it in full", rightTo("get", JOBS, namespace), "describe", node.title);
    node.commands = [...(pod?.commands ?? []), describe];
    if (!pod) return;
    node.reason = `${node.reason}; ${pod.title}: ${pod.reason}`;
    node.notes.push(...pod.notes);
  }

  private async ofClaim(node: Node, namespace: string, name: string): Promise<void> {
    const claim = await brokenClaim(this.evidence, namespace, name);
    for (const { to } of claim?.causes ?? []) link(node, to);
    if (claim?.state === node.state && claim.causes.length === 0)
      Object.assign(node, { reason: claim.reason, commands: claim.commands });
  }

  /** Goes on to the objects that a selector matches and that fail its test, so that each is the same cause as by name. */
  private async ofSelector(node: Node): Promise<void> {
    const { need, namespace } = node;
    const resource = need?.kind === "object" ? this.reader.resolve(need.type) : undefined;
    if (need?.kind !== "object" || !resource || node.state === "missing") return;
    const broken = await this.reader.look((reader) =>
      (reader.list({ resource, namespace, selector: need.selector, tests: need.tests }).value ?? [])
        .map((object) => ({ name: object.name, ...outcomeOf(object, resource, reader) }))
        .filter(({ state }) => state !== "ready"),
    );
    for (const { name, ...outcome } of broken.length <= SHOWN_OBJECTS ? broken : []) {
      const object = this.evidence.node(resource, name, namespace, outcome.state, seen(outcome));
      if (sameType(resource, CLAIMS) && namespace) await this.ofClaim(object, namespace, name);
      link(node, object);
    }
  }

  private async deadNodeOf({ namespace, name }: PodSummary): Promise<Node | undefined> {
    const pod = await this.evidence.read({ resource: PODS, namespace, name });
    return pod && pod !== HIDDEN ? deadNode(this.evidence, pod) : undefined;
  }

  private podsIn(namespace: string): Promise<Pods> {
    return cached(this.pods, namespace, async () => {
      const [index, pods = []] = await Promise.all([this.reader.workloads(namespace), this.reader.pods(namespace)]);
      return { providing: providerIndex(namespace, pods, ({ workload }) => workload), byOwner: index.byOwner(pods) };
    });
  }
}

/** `why` and the gate must pick the same pod, in whatever order they listed them. */
function oldestFirst(a: PodSummary, b: PodSummary): number {
  return a.created - b.created || (a.name < b.name ? -1 : 1);
}

/** An operator's resource is not read, so its pods stand for it. */
function verdictOfPods(pods: readonly PodSummary[]): Verdict {
  const live = pods.filter(({ pod, terminating }) => !pod?.finished && !terminating);
  const count = live.filter(({ verdict }) => verdict.state === "ready").length;
  return (count < live.length ? waiting : ready)(`${count} of ${live.length} pods ready`);
}
