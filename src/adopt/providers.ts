// Whether a need would be as strong as the check that it replaces, given the workloads that would meet it.
import type { Need } from "../needs/need.ts";
import { at, isFields, listAt, numberAt, textAt } from "../readiness/fields.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { scalar } from "./environment.ts";
import type { ServiceHost } from "./hosts.ts";
import { podSpecOf } from "./input.ts";
import { Keep, unusualPage } from "./keep.ts";
import type { Site } from "./needs.ts";
import type { Address } from "./target.ts";

function ownPeers(what: string): Keep {
  return new Keep(`it waits for its own workload's pods, through ${what}`);
}

const replicasOf = ({ object }: Item) => numberAt(object.spec, "replicas") ?? 1;

/** Gives the workloads in the input that would meet the need. */
export function checkProviders(need: Need, { workload, input }: Site, everyPod = false): Item[] {
  const providers = input.bundle.runners(need, workload.namespace).flat();
  if (providers.includes(workload)) throw ownPeers(need.text);
  if (everyPod && providers.reduce((sum, provider) => sum + replicasOf(provider), 0) > 1)
    throw new Keep(`it waits for all of the pods behind ${need.text}, and the need would be met by one`);
  return providers;
}

export function checkService(address: Address, host: ServiceHost, need: Need, site: Site): void {
  const { workload } = site;
  const title = `service/${host.name}`;
  const own = textAt(workload.object.spec, "serviceName") === host.name || host.pod === `${workload.name}-0`;
  if (own && host.namespace === workload.namespace) throw ownPeers(title);
  const { spec, metadata } = host.service?.object ?? {};
  if (host.service) {
    const selector = at(spec, "selector");
    if (!isFields(selector) || Object.keys(selector).length === 0)
      throw new Keep(`${title} has no selector, so its endpoints say nothing about readiness`);
    const tolerates =
      scalar(at(metadata, "annotations", "service.alpha.kubernetes.io/tolerate-unready-endpoints")) === "true";
    if (at(spec, "publishNotReadyAddresses") === true || tolerates)
      throw new Keep(`${title} publishes unready addresses, so the need would be met too early`);
  }
  const providers = checkProviders(need, site);
  const port = listAt(spec, "ports").find((each) => scalar(at(each, "port")) === address.port);
  const probes = providers.map((provider) => readinessProbes(provider, at(port, "targetPort") ?? at(port, "port")));
  const unprobed = providers.find((_, index) => probes[index]?.length === 0);
  // A name resolves before any port opens, so a need is never weaker than a lookup.
  if (unprobed && address.check !== "dns")
    throw new Keep(`${unprobed.title} has no readiness probe, so ${title} would be ready before it answers`);
  const parallel = providers.find(
    (each) => textAt(each.object.spec, "podManagementPolicy") === "Parallel" && replicasOf(each) > 1,
  );
  if (parallel && host.pod) throw new Keep(`it waits for the pod ${host.pod}, and ${title} would be met by any other`);
  const isProbed = probes.flat().some((probe) => textAt(probe, "httpGet", "path") === address.request?.path);
  if (address.unusualPath && !isProbed) throw unusualPage(address);
}

/** Those of the container that declares the port, or else of any. A startup probe holds back readiness too. */
function readinessProbes(provider: Item, port: unknown): unknown[] {
  const containers = listAt(podSpecOf(provider), "containers");
  const declares = (container: unknown) =>
    port !== undefined &&
    listAt(container, "ports").some((each) => at(each, "name") === port || at(each, "containerPort") === port);
  return (containers.some(declares) ? containers.filter(declares) : containers)
    .flatMap((container) => [at(container, "readinessProbe"), at(container, "startupProbe")])
    .filter((probe) => isFields(probe) && Object.keys(probe).length > 0);
}
