// Whether a need would be as strong as the check that it replaces, given the workloads that would meet it.
import type { Item } from "../inspect/lint/bundle.ts";
import type { Need } from "../needs/need.ts";
import { at, groupOf, isFields, listAt, numberAt, textAt } from "../readiness/fields.ts";
import { quoted } from "../util/text.ts";
import { scalar } from "./environment.ts";
import type { ServiceHost } from "./hosts.ts";
import { podSpecOf, type Input } from "./input.ts";
import { Keep, unusualPage } from "./keep.ts";
import { checkLogins } from "./logins.ts";
import { declaresPort, podPortOf, probeFor, readinessProbes, type NewProbe } from "./probes.ts";
import type { Site } from "./site.ts";
import type { Address, ObjectWait } from "./target.ts";

function ownPeers(what: string): Keep {
  return new Keep(`it waits for its own workload's pods, through ${what}`);
}

const replicasOf = ({ object }: Item) => numberAt(object.spec, "replicas") ?? 1;

/** The workloads in the input that would meet the need. */
function providersOf(need: Need, { workload, input }: Site): Item[] {
  const providers = input.bundle.runners(need, workload.namespace).flat();
  if (providers.includes(workload)) throw ownPeers(need.text);
  return providers;
}

export function checkObject({ everyPod, acceptsCompleted, mustBeInInput }: ObjectWait, need: Need, site: Site): void {
  const providers = providersOf(need, site);
  if (everyPod && providers.reduce((sum, provider) => sum + replicasOf(provider), 0) > 1)
    throw new Keep(`it waits for all of the pods behind ${need.text}, and the need would be met by one`);
  if (mustBeInInput && site.input.bundle.targets(need, site.workload.namespace).length === 0)
    throw new Keep(`it waits for a type to be served, and ${need.text} is not in the input to show the CRD's name`);
  if (!acceptsCompleted || need.kind !== "object") return;
  const ends = (maker: Item) =>
    /^(Never|OnFailure)$/.test(textAt(podSpecOf(maker), "restartPolicy")) || maker.kind.endsWith("Job");
  const selectsJob = need.selector?.some(({ key }) => /(^|\/)(job-name|controller-uid)$/.test(key));
  if (selectsJob || site.input.bundle.targets(need, site.workload.namespace).some(ends))
    throw new Keep(
      `it also accepts pods that have completed, which would never meet ${need.text}; need their Job instead`,
    );
}

/** Gives the probes without which the Service would be ready too early. */
export function checkService(address: Address, host: ServiceHost, need: Need, site: Site): NewProbe[] {
  const { workload, input } = site;
  const title = `service/${host.name}`;
  const own = textAt(workload.object.spec, "serviceName") === host.name || host.pod === `${workload.name}-0`;
  if (own && host.namespace === workload.namespace) throw ownPeers(title);
  if (host.service) checkEndpoints(host.service);
  const providers = providersOf(need, site);
  const scaler = scalerToZero(host, providers, input);
  if (scaler)
    throw new Keep(`${scaler.title} may leave ${title} with no pod, and a need sends no request that would wake it`);
  const parallel = providers.find(
    (each) => textAt(each.object.spec, "podManagementPolicy") === "Parallel" && replicasOf(each) > 1,
  );
  if (parallel && host.pod) throw new Keep(`it waits for the pod ${host.pod}, and ${title} would be met by any other`);
  checkLogins(address.logins ?? [], providers, input);

  const port = podPortOf(host.service, address.port);
  const serving = providers.filter((provider) => declaresPort(provider, port));
  if (port === undefined && /^\d+$/.test(address.port ?? "") && listAt(host.service?.object.spec, "ports").length > 0)
    throw new Keep(`${title} has no TCP port ${address.port}, so the need would check something else`);
  if (typeof port === "string" && providers.length > 0 && serving.length === 0)
    throw new Keep(`${title} leads to a port named ${quoted(port)}, which none of its pods declares`);
  const bystander = serving.length > 0 && providers.find((provider) => !serving.includes(provider));
  if (bystander)
    throw new Keep(`${title} also selects ${bystander.title}, which would meet the need without that port`);
  const asksSamePage = (probe: unknown) => textAt(probe, "httpGet", "path") === address.request?.path;
  if (address.unusualPath && !providers.some((provider) => readinessProbes(provider, port).some(asksSamePage)))
    throw unusualPage(address);
  // A name resolves before any port opens, so a need is never weaker than a lookup.
  if (address.check === "dns") return [];
  return providers
    .filter((provider) => readinessProbes(provider, port).length === 0)
    .map((provider) => {
      // A probe on a workload that only shares the Service's labels would never pass.
      const probe = providers.length === 1 || serving.length > 0 ? probeFor(provider, port) : undefined;
      if (!probe) throw new Keep(`${unprobed(provider)}; write one, since adopt cannot tell where it should go`);
      return probe;
    });
}

export function unprobed({ title }: Item): string {
  return `${title} has no readiness probe, so it would count as ready before it answers`;
}

function checkEndpoints({ object: { spec, metadata }, title }: Item): void {
  const selector = at(spec, "selector");
  if (!isFields(selector) || Object.keys(selector).length === 0)
    throw new Keep(`${title} has no selector, so its endpoints say nothing about readiness`);
  if (at(spec, "internalTrafficPolicy") === "Local")
    throw new Keep(`${title} answers only from the caller's node, and the need would be met by a pod on any node`);
  const tolerates =
    scalar(at(metadata, "annotations", "service.alpha.kubernetes.io/tolerate-unready-endpoints")) === "true";
  if (at(spec, "publishNotReadyAddresses") === true || tolerates)
    throw new Keep(
      `${title} publishes unready addresses, so it may be used before it is ready, which a need does not allow`,
    );
}

/** Annotations with which OpenShift and Osiris mark a Service that its first request wakes. */
const IDLED = /^(idling\.alpha\.openshift\.io|osiris\.[\w.]+)\//;

/** What may scale a Service's pods to zero: KEDA, Knative, a tool that idles it, or the workload's own `replicas`. */
function scalerToZero(
  { name, namespace, service }: ServiceHost,
  providers: readonly Item[],
  input: Input,
): Item | undefined {
  if (Object.keys(service?.object.metadata?.annotations ?? {}).some((key) => IDLED.test(key))) return service;
  if (providers.length > 0 && providers.every((provider) => replicasOf(provider) === 0)) return providers[0];
  return input.scalers.find((scaler) => {
    const { kind, object } = scaler;
    if ((input.statedNamespace(scaler) ?? namespace) !== (service?.namespace ?? namespace)) return false;
    if (groupOf(object).startsWith("serving.")) return scaler.name === name;
    const target = at(object.spec, "scaleTargetRef");
    const scales = at(target, "service") === name || providers.some((provider) => provider.name === at(target, "name"));
    const least = [["idleReplicaCount"], ["minReplicaCount"], ["replicas", "min"]].map((path) =>
      numberAt(object.spec, ...path),
    );
    return kind.endsWith("ScaledObject") && scales && !least.find((count) => count !== undefined);
  });
}
