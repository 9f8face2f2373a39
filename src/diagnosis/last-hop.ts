import type { KubeObject } from "../api/object.ts";
import { CLAIMS, EVENTS, PODS, QUOTAS, type Resource, SECRETS, STORAGE_CLASSES } from "../api/resource.ts";
import { type Client, hasCode } from "../kube/client.ts";
import { getOne, listAll, type Scope } from "../kube/list.ts";
import { shortList } from "../core/status/needs-status.ts";
import { titleOf, type Workload } from "../core/workloads/workload.ts";
import { listAt, quote, textAt } from "../readiness/fields.ts";
import type { State } from "../readiness/verdict.ts";
import { cached } from "../util/maps.ts";
import { newest } from "./event-times.ts";
import { claimsOf, crashLoop, failedPulls, requiredConfig, waitingMessages } from "./pod-trouble.ts";

/** The caller may not read it, which says nothing of whether it exists. */
const HIDDEN = "hidden";
const QUOTA_REFUSAL = /exceeded quota: ([a-z0-9.-]+), requested: (\S+), used: (\S+), limited: (\S+)/;
type Found = KubeObject | undefined | typeof HIDDEN;

/** Something to type next. */
export interface Command {
  purpose: string;
  args: string[];
}

/** What `LastHop` adds to: a pod, a workload or a need. */
export interface Blocked {
  reason: string;
  notes: string[];
  causes: { to: unknown }[];
  commands?: Command[];
}

/** An object that keeps a pod from being made, scheduled or started. It fits into `why`'s graph as it is. */
export interface Blocker extends Blocked {
  type: "object";
  title: string;
  namespace?: string;
  state: State;
  causes: { to: Blocker }[];
}

export interface LastHopOptions {
  /** If false, no Secret is requested, and the kubelet's word is taken. */
  secrets?: boolean;
  /** Lists Events across namespaces, so that the number of requests does not grow with theirs. */
  everywhere?: boolean;
  /** Awaited before each request. */
  pace?: () => Promise<void>;
}

function kubectl(purpose: string, namespace: string | undefined, ...args: string[]): Command {
  return { purpose, args: ["kubectl", ...args, ...(namespace ? ["-n", namespace] : [])] };
}

function hidden(error: unknown): typeof HIDDEN {
  if (hasCode(error, 403)) return HIDDEN;
  throw error;
}

function link(from: Blocked, to: Blocker | undefined): void {
  if (to && !from.causes.some((edge) => edge.to === to)) from.causes.push({ to });
}

/** Goes on from a pod that no need holds, to what Kubernetes itself is waiting for. Pods that lack one thing share its node. */
export class LastHop {
  private readonly nodes = new Map<string, Blocker>();
  private readonly objects = new Map<string, Promise<Found>>();
  private readonly events = new Map<string, Promise<KubeObject[] | typeof HIDDEN>>();
  private readonly askers = new Map<Blocker, Set<string>>();

  constructor(
    private readonly client: Client,
    private readonly options: LastHopOptions = {},
  ) {}

  /** `node` stands for this unready pod. */
  async ofPod(node: Blocked, namespace: string, name: string): Promise<void> {
    const pod = await this.read({ resource: PODS, namespace, name });
    if (!pod || pod === HIDDEN || listAt(pod.spec, "schedulingGates").length > 0) return;
    if (!textAt(pod.spec, "nodeName")) {
      for (const claim of claimsOf(pod)) link(node, await this.claim(namespace, claim));
      return;
    }
    for (const { resource, name: wanted, user } of requiredConfig(pod)) {
      if (!(await this.isMissing(pod, resource, wanted))) continue;
      const missing = this.node(resource.kind, wanted, namespace, "missing", "not found");
      missing.commands = [kubectl(`See which ${resource.kind}s exist`, namespace, "get", resource.plural)];
      if (missing.notes.length === 0) missing.notes.push(`${user} of pod/${name} cannot do without it`);
      link(node, missing);
    }
    for (const { image, why } of failedPulls(pod)) link(node, await this.image(pod, image, why));
    const loop = crashLoop(pod);
    if (!loop) return;
    node.reason = loop.reason;
    if (loop.lastWords) node.notes.push(`its termination message: ${loop.lastWords}`);
    node.commands = [kubectl("Read why it crashed", namespace, "logs", name, "-c", loop.container, "--previous")];
  }

  /** `node` stands for a need on this claim. */
  async ofClaim(node: Blocked, namespace: string, name: string): Promise<void> {
    for (const { to } of (await this.claim(namespace, name))?.causes ?? []) link(node, to);
  }

  /** `node` stands for a workload, and `family` is it and those that it owns. One of them may have failed to make a pod. */
  async ofMissingPods(node: Blocked, namespace: string, family: readonly Workload[]): Promise<void> {
    const makers = family.filter(({ lacksPods }) => lacksPods);
    if (makers.length === 0) return;
    const events = makers.map(({ uid }) => this.lastEvent({ metadata: { namespace, uid } }, "reason=FailedCreate"));
    const refusal = textAt(newest((await Promise.all(events)).flatMap((event) => event ?? [])), "message");
    if (!refusal) return;
    // The API server names the quota in its message and nowhere else.
    const [, name, asked = "", used = "", limits = ""] = QUOTA_REFUSAL.exec(refusal) ?? [];
    if (!name) {
      // The tracer has found that no need refuses it now.
      if (!refusal.includes('kubeneeds.io" denied'))
        node.notes.push(`its controller was last told: ${quote(refusal, 600)}`);
      return;
    }
    const quota = await this.read({ resource: QUOTAS, namespace, name });
    if (!quota)
      return void node.notes.push(`resourcequota/${name} refused its pod and is gone; its controller will retry`);
    const amounts = (list: string): Record<string, string> =>
      Object.fromEntries(list.split(",").map((each) => each.split("=")));
    const then = { used: amounts(used), hard: amounts(limits) };
    const usage = (status: unknown): string =>
      Object.keys(then.hard)
        .map((key) => `${key} ${textAt(status, "used", key) || 0} of ${textAt(status, "hard", key) || "any"} used`)
        .join(", ");
    const now = usage(quota === HIDDEN ? then : quota.status);
    const reason = now === usage(then) ? `exhausted: ${now}` : `exhausted at the controller's last try; now ${now}`;
    const exhausted = this.node(QUOTAS.kind, name, namespace, "waiting", quote(reason, 400));
    exhausted.commands = [kubectl("Raise it, or free some of it", namespace, "edit", exhausted.title)];
    node.notes.push(`its next pod asks for ${quote(asked)}`);
    link(node, exhausted);
  }

  /** Undefined if the claim is not what keeps a pod from being scheduled. */
  private async claim(namespace: string, name: string): Promise<Blocker | undefined> {
    const claim = await this.read({ resource: CLAIMS, namespace, name });
    if (claim === HIDDEN) return undefined;
    const make = (state: State, reason: string): Blocker => this.node(CLAIMS.kind, name, namespace, state, reason);
    if (!claim)
      return Object.assign(make("missing", "not found"), {
        commands: [kubectl("See which claims exist", namespace, "get", "pvc")],
      });
    if (claim.metadata?.deletionTimestamp) return make("failed", "it is being deleted");
    const phase = textAt(claim.status, "phase");
    if (phase === "Bound") return undefined;
    if (phase === "Lost") return make("failed", "it has lost its volume");

    const { "volume.beta.kubernetes.io/storage-class": older, "volume.kubernetes.io/selected-node": placed } =
      claim.metadata?.annotations ?? {};
    const volume = textAt(claim.spec, "volumeName");
    const className = volume ? "" : (older ?? textAt(claim.spec, "storageClassName"));
    const storageClass = className ? await this.read({ resource: STORAGE_CLASSES, name: className }) : HIDDEN;
    const event = await this.lastEvent(claim, "involvedObject.kind=PersistentVolumeClaim");
    const said = textAt(event, "message");
    const absent = storageClass === HIDDEN ? said.includes(`"${className}" not found`) : !storageClass;
    // Such a claim waits for the pod, not the pod for it.
    const late = [textAt(storageClass, "volumeBindingMode"), textAt(event, "reason")].includes("WaitForFirstConsumer");
    if (late && !placed && !absent) return undefined;

    const source = volume ? `it names the volume ${volume}` : `its StorageClass is ${className || "not set"}`;
    const node = make("waiting", `not Bound; ${source}${said && !absent ? `: ${quote(said, 400)}` : ""}`);
    if (!absent) return node;
    const missing = this.node(STORAGE_CLASSES.kind, className, undefined, "missing", "");
    const askers = [...cached(this.askers, missing, () => new Set()).add(node.title)].sort();
    missing.reason = `not found, so ${shortList(askers)} cannot be bound`;
    missing.commands = [kubectl("See which StorageClasses exist", undefined, "get", "storageclass")];
    link(node, missing);
    return node;
  }

  private async image(pod: KubeObject, image: string, why: string): Promise<Blocker> {
    const { namespace = "", name = "" } = pod.metadata ?? {};
    const node = this.node("Image", image, namespace, "failed", `cannot be pulled: ${why}`);
    node.commands ??= [kubectl("Read the registry's answer", namespace, "describe", `pod/${name}`)];
    for (const secret of listAt(pod.spec, "imagePullSecrets").map((each) => textAt(each, "name"))) {
      const note = `its pull secret, secret/${secret}, is not found`;
      if (secret && (await this.isMissing(pod, SECRETS, secret)) && !node.notes.includes(note)) node.notes.push(note);
    }
    return node;
  }

  /** A caller who may not read Secrets has the kubelet's word for it. */
  private async isMissing(pod: KubeObject, resource: Resource, name: string): Promise<boolean> {
    const found = await this.read({ resource, namespace: pod.metadata?.namespace, name, metadataOnly: true });
    if (found !== HIDDEN) return !found;
    const said = [...waitingMessages(pod), textAt(await this.lastEvent(pod, "reason=FailedMount"), "message")];
    return said.some((message) => message.includes(`${resource.kind.toLowerCase()} "${name}" not found`));
  }

  private node(kind: string, name: string, namespace: string | undefined, state: State, reason: string): Blocker {
    const node: Blocker = {
      type: "object",
      title: titleOf({ kind, name }),
      namespace,
      state,
      reason,
      notes: [],
      causes: [],
    };
    return cached(this.nodes, `${namespace} ${node.title}`, () => node);
  }

  private read(scope: Scope & { name: string }): Promise<Found> {
    return cached(this.objects, JSON.stringify(scope), async () => {
      if (scope.resource === SECRETS && this.options.secrets === false) return HIDDEN;
      // A volume may name anything, and the API server refuses a path that holds such a name.
      if (/^\.\.?$|[/%]/.test(scope.name)) return undefined;
      await this.options.pace?.();
      return getOne(this.client, scope).catch(hidden);
    });
  }

  private async lastEvent({ metadata }: KubeObject, fieldSelector: string): Promise<KubeObject | undefined> {
    const scope = {
      resource: EVENTS,
      namespace: this.options.everywhere ? undefined : metadata?.namespace,
      fieldSelector,
    };
    const events = await cached(this.events, JSON.stringify(scope), async () => {
      await this.options.pace?.();
      return listAll(this.client, scope).catch(hidden);
    });
    if (events === HIDDEN) return undefined;
    return newest(events.filter((event) => textAt(event, "involvedObject", "uid") === metadata?.uid));
  }
}
