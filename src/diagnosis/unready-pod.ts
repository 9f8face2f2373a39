import type { KubeObject } from "../api/object.ts";
import { NODES, PODS, type Resource, SECRETS } from "../api/resource.ts";
import { conditionOf, describeOrLack } from "../readiness/conditions.ts";
import { listAt, quote, textAt } from "../readiness/fields.ts";
import { brokenClaim } from "./claims.ts";
import { type Command, kubectl, rightTo } from "./commands.ts";
import { type Evidence, HIDDEN } from "./evidence.ts";
import { link, type Node } from "./graph.ts";
import { failedProbe, missingKeys, POD_WARNINGS, setUpFailure } from "./pod-events.ts";
import { claimsOf, crashLoop, failedPulls, fatalExit, requiredConfig, waitingMessages } from "./pod-trouble.ts";

const IMAGE = { kind: "Image", group: "" };

function describePod(purpose: string, { metadata }: KubeObject): Command {
  return kubectl(purpose, rightTo("get", PODS, metadata?.namespace), "describe", `pod/${metadata?.name}`);
}

function logs(purpose: string, { metadata }: KubeObject, container: string, ...flags: string[]): Command {
  const right = rightTo("get", PODS, metadata?.namespace, "log");
  return kubectl(purpose, right, "logs", metadata?.name ?? "", "-c", container, ...flags);
}

/**
 * Goes on from a pod that no need holds to what Kubernetes itself is waiting for. Another object that is at fault
 * becomes a cause of `node`, and the pod's own trouble becomes its reason.
 */
export async function explainPod(evidence: Evidence, node: Node, namespace: string, name: string): Promise<void> {
  const pod = await evidence.read({ resource: PODS, namespace, name });
  if (!pod || pod === HIDDEN || listAt(pod.spec, "schedulingGates").length > 0) return;
  const events = await evidence.events(pod, POD_WARNINGS);
  if (!textAt(pod.spec, "nodeName")) {
    for (const claim of claimsOf(pod)) link(node, await brokenClaim(evidence, namespace, claim));
  } else if (textAt(pod.status, "phase") !== "Failed") {
    // A dead node's kubelet reports nothing, so whatever the pod's status says is out of date.
    link(node, await deadNode(evidence, pod));
    if (node.causes.length > 0 || pod.metadata?.deletionTimestamp) return;
    for (const cause of await brokenConfig(evidence, pod, events)) link(node, cause);
    for (const { image, why } of failedPulls(pod)) link(node, await brokenImage(evidence, pod, events, image, why));
  }
  if (node.causes.length === 0) Object.assign(node, ownTrouble(node, pod, events));
}

/** The gate writes the reason into statuses, so what changes all the time, such as a restart count, goes in a note. */
function ownTrouble({ notes }: Node, pod: KubeObject, events: readonly KubeObject[]): Partial<Node> {
  const inFull = describePod("See it in full", pod);
  const exit = crashLoop(pod) ?? fatalExit(pod);
  if (exit) {
    const { container, reason, restarts, lastWords } = exit;
    const liveness = failedProbe(pod, events, "Liveness", container) ?? failedProbe(pod, events, "Startup", container);
    const more = [
      restarts > 0 && `it has restarted ${restarts === 1 ? "once" : `${restarts} times`}`,
      lastWords && `its termination message: ${lastWords}`,
      liveness && liveness.reason,
    ].filter((note) => typeof note === "string" && note !== "") as string[];
    const read = logs("Read why it ended", pod, container, ...(exit.previous ? ["--previous"] : []));
    return { reason, notes: [...notes, ...more], commands: [read, inFull] };
  }
  const probe = failedProbe(pod, events, "Readiness") ?? failedProbe(pod, events, "Startup");
  if (probe) return { reason: probe.reason, commands: [logs("Read its log", pod, probe.container), inFull] };
  const failure = setUpFailure(pod, events);
  return failure ? { reason: failure, commands: [describePod("Read its Events", pod)] } : { commands: [inFull] };
}

/** The pod's node, if that is not Ready. Someone who may not read Nodes has the node controller's Event for it. */
export async function deadNode(evidence: Evidence, pod: KubeObject): Promise<Node | undefined> {
  const name = textAt(pod.spec, "nodeName");
  const host = await evidence.read({ resource: NODES, name });
  if (host === HIDDEN) {
    const told = (await evidence.events(pod, POD_WARNINGS)).some((event) => textAt(event, "reason") === "NodeNotReady");
    // The node controller turns only Ready to False. A kubelet that came back would have made the two agree.
    const [ready, containers] = ["Ready", "ContainersReady"].map((type) => conditionOf(pod, type)?.status);
    if (!told || ready === "True" || containers !== "True") return undefined;
  } else if (host && conditionOf(host, "Ready")?.status === "True") return undefined;

  // A tenant may learn a Node's state and no more, and the gate writes the reason into its statuses.
  const node = evidence.node(NODES, name, undefined, host ? "waiting" : "missing", host ? "not ready" : "not found");
  if (host && host !== HIDDEN) node.notes = [describeOrLack(conditionOf(host, "Ready"), "Ready")];
  const podsThere = ["get", "pods", "-o", "wide", "--field-selector", `spec.nodeName=${name}`];
  node.commands ??= [
    ...(host ? [kubectl("See it in full", rightTo("get", NODES), "describe", node.title)] : []),
    kubectl("See which pods are on it", rightTo("list", PODS, pod.metadata?.namespace), ...podsThere),
  ];
  return node;
}

/** The ConfigMaps and Secrets that the pod cannot start without, and that are absent or lack a key. */
async function brokenConfig(evidence: Evidence, pod: KubeObject, events: readonly KubeObject[]): Promise<Node[]> {
  const { namespace, name: podName } = pod.metadata ?? {};
  const broken: Node[] = [];
  for (const reference of requiredConfig(pod)) {
    const { resource, name, user } = reference;
    const [key] = missingKeys(pod, events, reference);
    const absent = await isAbsent(evidence, pod, events, resource, name);
    if (!absent && key === undefined) continue;
    const node = absent
      ? evidence.node(resource, name, namespace, "missing", "not found")
      : evidence.node(resource, name, namespace, "waiting", `it has no key ${quote(key ?? "")}`);
    node.commands = [
      absent
        ? kubectl(`See which ${resource.kind}s exist`, rightTo("list", resource, namespace), "get", resource.plural)
        : kubectl("See which keys it has", rightTo("get", resource, namespace), "describe", node.title),
      describePod("Read the kubelet's error", pod),
    ];
    const error = absent ? undefined : setUpFailure(pod, events);
    if (node.notes.length === 0)
      node.notes.push(`${user} of pod/${podName} cannot do without it`, ...(error ? [error] : []));
    broken.push(node);
  }
  return broken;
}

async function brokenImage(
  evidence: Evidence,
  pod: KubeObject,
  events: readonly KubeObject[],
  image: string,
  why: string,
): Promise<Node> {
  const node = evidence.node(IMAGE, image, pod.metadata?.namespace, "failed", `cannot be pulled: ${why}`);
  node.commands ??= [describePod("Read the registry's answer", pod)];
  for (const secret of listAt(pod.spec, "imagePullSecrets").map((each) => textAt(each, "name"))) {
    const note = `its pull secret, secret/${secret}, is not found`;
    if (secret && (await isAbsent(evidence, pod, events, SECRETS, secret)) && !node.notes.includes(note))
      node.notes.push(note);
  }
  return node;
}

/** Someone who may not read Secrets has the kubelet's word for it. */
async function isAbsent(
  evidence: Evidence,
  pod: KubeObject,
  events: readonly KubeObject[],
  resource: Resource,
  name: string,
): Promise<boolean> {
  const found = await evidence.read({ resource, namespace: pod.metadata?.namespace, name, metadataOnly: true });
  if (found !== HIDDEN) return !found;
  const said = [...waitingMessages(pod), setUpFailure(pod, events) ?? ""];
  return said.some((message) => message.includes(`${resource.kind.toLowerCase()} "${name}" not found`));
}
