import type { KubeObject } from "../../api/object.ts";
import { DAEMON_SETS, ENDPOINT_SLICES, JOBS, PODS, SERVICES, type Resource } from "../../api/resource.ts";
import { problemOf, type Outcome } from "../../engine/evaluation/reader.ts";
import type { CustomResource, Dependency, Settings } from "../../manifests/entrypoint-settings.ts";
import { hasCode, type Client } from "../../kube/client.ts";
import { Discovery } from "../../kube/discovery.ts";
import { getOne, listAll } from "../../kube/list.ts";
import type { Labels } from "../../needs/need.ts";
import { formatSelector, fromLabels, fromLabelSelector, type LabelSelector } from "../../needs/selector.ts";
import { conditionOf } from "../../readiness/conditions.ts";
import { at, listAt, textAt } from "../../readiness/fields.ts";
import { ready, waiting } from "../../readiness/verdict.ts";

const ENDPOINTS: Resource = { ...SERVICES, plural: "endpoints", kind: "Endpoints" };
const SERVING = ready("has a ready endpoint");
const NOT_FOUND: Outcome = { state: "missing", reason: "not found" };

const selecting = (labels: Labels | undefined) => formatSelector(fromLabels(labels));

/** Ends a look early, with its result. */
class Obstacle extends Error {
  constructor(readonly outcome: Outcome) {
    super(outcome.reason);
  }
}

/**
 * kubernetes-entrypoint's tests, which are looser than the gate's in places. They need only get and list, and only on
 * what that program reads, because a chart's Role grants no more.
 */
export class ClusterTests {
  private readonly discovery: Discovery;
  private node?: string;

  constructor(
    private readonly client: Client,
    private readonly self: Pick<Settings, "namespace" | "podName">,
  ) {
    this.discovery = new Discovery(client);
  }

  async look(dependency: Exclude<Dependency, { path: string }>): Promise<Outcome> {
    try {
      if (dependency.type === "container") return await this.container(dependency.name);
      if (dependency.type === "custom") return await this.custom(dependency);
      const { namespace } = dependency;
      if (dependency.type === "job") return await this.jobs(namespace, dependency.name, dependency.labels);
      if (dependency.type === "pod")
        return await this.pods(namespace, selecting(dependency.labels), dependency.sameNode);
      if (dependency.type === "service") return await this.service(namespace, dependency.name);
      return await this.daemonSet(namespace, dependency.name);
    } catch (error) {
      if (error instanceof Obstacle) return error.outcome;
      throw error;
    }
  }

  private async service(namespace: string, name: string): Promise<Outcome> {
    const labelSelector = selecting({ "kubernetes.io/service-name": name });
    // Older Roles grant Endpoints only, and newer ones EndpointSlices only.
    const slices = await listAll(this.client, { resource: ENDPOINT_SLICES, namespace, labelSelector }).catch((error) =>
      hasCode(error, 403, 404) ? undefined : obstructed(error, ENDPOINT_SLICES),
    );
    if (slices?.length) return this.routes(namespace, name, slices);
    const endpoints = await getOne(this.client, { resource: ENDPOINTS, namespace, name }).catch((error) =>
      slices && hasCode(error, 403) ? undefined : obstructed(error, ENDPOINTS),
    );
    if (!endpoints) return this.withoutEndpoints(namespace, name);
    const serving = listAt(endpoints, "subsets").some((subset) => listAt(subset, "addresses").length > 0);
    return serving ? SERVING : waiting("no ready endpoint");
  }

  /** A pod that lacks the Service's named port is listed too, in an EndpointSlice with no ports. */
  private async routes(namespace: string, name: string, slices: readonly KubeObject[]): Promise<Outcome> {
    const serving = slices.filter((slice) =>
      listAt(slice, "endpoints").some((endpoint) => at(endpoint, "conditions", "ready") !== false),
    );
    if (serving.length === 0) return waiting("no ready endpoint");
    if (serving.some((slice) => listAt(slice, "ports").length > 0)) return SERVING;
    const service = await getOne(this.client, { resource: SERVICES, namespace, name }).catch((error) =>
      hasCode(error, 403) ? undefined : obstructed(error, SERVICES),
    );
    // Only a headless Service may declare no ports, and its slices say that it is headless.
    const isPortless = service
      ? listAt(service.spec, "ports").length === 0
      : serving.some(({ metadata }) => metadata?.labels?.["service.kubernetes.io/headless"] !== undefined);
    return isPortless ? SERVING : waiting("no ready endpoint has its port", "check the Service's targetPort");
  }

  /** A Service with no endpoints object is never met. It is read, if the Role allows that, only to say why. */
  private async withoutEndpoints(namespace: string, name: string): Promise<Outcome> {
    try {
      const service = await getOne(this.client, { resource: SERVICES, namespace, name });
      if (!service) return NOT_FOUND;
      if (textAt(service.spec, "type") !== "ExternalName") return waiting("no ready endpoint");
      return {
        state: "unknown",
        reason: "an ExternalName Service has no endpoints; remove it from DEPENDENCY_SERVICE",
      };
    } catch (error) {
      if (!hasCode(error, 403)) obstructed(error, SERVICES);
      return { state: "missing", reason: "no endpoints: the Service is not there yet, or is of type ExternalName" };
    }
  }

  /** As in kubernetes-entrypoint, a DaemonSet that has no pod on this node leaves nothing to wait for. */
  private async daemonSet(namespace: string, name: string): Promise<Outcome> {
    const selector = at(await this.get(DAEMON_SETS, namespace, name), "spec", "selector");
    const outcome = await this.pods(namespace, formatSelector(fromLabelSelector(selector as LabelSelector)), true);
    return outcome.state === "missing" ? ready(`it has no pod on node ${this.node}`) : outcome;
  }

  private async jobs(namespace: string, name: string | undefined, labels: Labels | undefined): Promise<Outcome> {
    const jobs = name ? [await this.get(JOBS, namespace, name)] : await this.list(JOBS, namespace, selecting(labels));
    if (jobs.length === 0) return { state: "missing", reason: "nothing matches" };
    const open = jobs.find(({ status }) => !at(status, "succeeded"));
    if (!open) return ready("succeeded");
    const outcome =
      conditionOf(open, "Failed")?.status === "True"
        ? waiting("failed; waiting for it to be run again")
        : waiting("no pod has succeeded");
    return name ? outcome : { ...outcome, detail: open.metadata?.name };
  }

  private async pods(namespace: string, labelSelector: string, sameNode: boolean): Promise<Outcome> {
    if (sameNode) this.node ||= textAt(await this.ownPod(), "spec", "nodeName");
    if (sameNode && !this.node) return waiting("this pod has no node yet");
    const pods = await this.list(PODS, namespace, labelSelector, sameNode ? `spec.nodeName=${this.node}` : undefined);
    if (pods.length === 0)
      return { state: "missing", reason: sameNode ? `no pod matches on node ${this.node}` : "no pod matches" };
    return pods.some((pod) => conditionOf(pod, "Ready")?.status === "True")
      ? ready("a pod is Ready")
      : waiting("no pod is Ready");
  }

  private async container(name: string): Promise<Outcome> {
    const pod = await this.ownPod();
    const named = (part: string, ...fields: string[]) =>
      fields.flatMap((field) => listAt(pod, part, field)).find((each) => at(each, "name") === name);
    if (!named("spec", "containers", "initContainers"))
      return { state: "missing", reason: "this pod has no such container" };
    return at(named("status", "containerStatuses", "initContainerStatuses"), "ready")
      ? ready("ready")
      : waiting("not ready");
  }

  private async custom({ apiVersion, kind, name, namespace, fields, conditions }: CustomResource): Promise<Outcome> {
    const [version, group = ""] = apiVersion.split("/").reverse();
    const find = () =>
      this.discovery.served?.types.find(
        (type) => type.group === group && type.version === version && type.kind === kind,
      );
    if (!find()) await this.discovery.refresh();
    const type = find();
    if (!type)
      return this.discovery.error
        ? obstructed(this.discovery.error, PODS)
        : { state: "missing", reason: `${apiVersion} does not serve ${kind}` };

    const object = await this.get(type, namespace, name);
    for (const { key, value } of fields ?? []) {
      const found = at(object, ...key.split("."));
      if (found === undefined || typeof found === "object") return waiting(`${key} is not set to "${value}"`);
      if (String(found) !== value) return waiting(`${key} is "${found}", not "${value}"`);
    }
    for (const condition of conditions ?? []) {
      const wanted = condition.status || "True";
      const found = conditionOf(object, condition.type)?.status;
      if (found?.toLowerCase() !== wanted.toLowerCase())
        return waiting(`the condition ${condition.type} is ${found ?? "not reported"}, not ${wanted}`);
    }
    return ready(fields?.length || conditions?.length ? "every field and condition matches" : "exists");
  }

  private ownPod(): Promise<KubeObject> {
    const { namespace, podName = "" } = this.self;
    return this.get(PODS, namespace, podName, {
      state: "unknown",
      reason: `this pod, ${podName} in ${namespace}, is not found; check POD_NAME and NAMESPACE`,
    });
  }

  private async get(resource: Resource, namespace: string, name: string, absent = NOT_FOUND): Promise<KubeObject> {
    const object = await getOne(this.client, { resource, namespace, name }).catch((error) =>
      obstructed(error, resource),
    );
    if (!object) throw new Obstacle(absent);
    return object;
  }

  private list(
    resource: Resource,
    namespace: string,
    labelSelector: string,
    fieldSelector?: string,
  ): Promise<KubeObject[]> {
    return listAll(this.client, { resource, namespace, labelSelector, fieldSelector }).catch((error) =>
      obstructed(error, resource),
    );
  }
}

function obstructed(error: unknown, resource: Resource): never {
  throw new Obstacle(problemOf(error, resource));
}
