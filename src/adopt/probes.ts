import type { Item } from "../inspect/lint/bundle.ts";
import { at, isFields, listAt } from "../readiness/fields.ts";
import { scalar } from "./environment.ts";
import { nameOf, ownerOf, podSpecOf } from "./input.ts";
import { isKnown } from "./shell/values.ts";

/** A TCP readiness probe that `--add-probes` gives to a provider's container. */
export interface NewProbe {
  provider: Item;
  container: string;
  port: number;
}

const tcpPortsOf = (service: Item | undefined) =>
  listAt(service?.object.spec, "ports").filter((each) => (at(each, "protocol") || "TCP") === "TCP");

/** The port of a Service's pods, as a number or a name, that a connection to this port of the Service reaches. */
export function podPortOf(service: Item | undefined, port: string | undefined): unknown {
  const spec = service?.object.spec;
  const ports = tcpPortsOf(service);
  // A headless Service's name resolves to the pods themselves, so no port is translated.
  if (at(spec, "clusterIP") === "None" && /^\d+$/.test(port ?? "")) return Number(port);
  const [only] = ports.length === 1 && !(port && isKnown(port)) ? ports : [];
  const entry = only ?? ports.find((each) => scalar(at(each, "port")) === port);
  // The API server takes a targetPort of 0 or "" as unset.
  return at(entry, "targetPort") || at(entry, "port");
}

/** The containers that run beside each other, and so decide whether the pod is ready. */
function runningIn(provider: Item): unknown[] {
  const spec = podSpecOf(provider);
  const sidecars = listAt(spec, "initContainers").filter((each) => at(each, "restartPolicy") === "Always");
  return [...listAt(spec, "containers"), ...sidecars];
}

function declaration(container: unknown, port: unknown): unknown {
  const isIt = (each: unknown) => at(each, "name") === port || at(each, "containerPort") === port;
  return port === undefined ? undefined : listAt(container, "ports").find(isIt);
}

export function declaresPort(provider: Item, port: unknown): boolean {
  return runningIn(provider).some((container) => declaration(container, port));
}

/** The containers that may serve the port. One that declares only other ports, as an exporter does, is the last choice. */
function serversOf(provider: Item, port: unknown): readonly unknown[] {
  const containers = listAt(podSpecOf(provider), "containers");
  const declaring = runningIn(provider).filter((container) => declaration(container, port));
  const silent = port === undefined ? [] : containers.filter((container) => listAt(container, "ports").length === 0);
  return [declaring, silent].find(({ length }) => length > 0) ?? containers;
}

/** A startup probe holds back readiness too. A pod's containers share its ports, so any of them can probe this one. */
export function readinessProbes(provider: Item, port: unknown): unknown[] {
  const servers = serversOf(provider, port);
  const asksPort = (probe: unknown) =>
    port !== undefined && ["tcpSocket", "httpGet", "grpc"].some((type) => at(probe, type, "port") === port);
  return runningIn(provider).flatMap((container) =>
    [at(container, "readinessProbe"), at(container, "startupProbe")].filter(
      (probe) => isFields(probe) && Object.keys(probe).length > 0 && (servers.includes(container) || asksPort(probe)),
    ),
  );
}

/** Undefined where the port is not known or is served by an init container, or where an owner would take the probe out again. */
export function probeFor(provider: Item, port: unknown): NewProbe | undefined {
  const [server] = serversOf(provider, port);
  const container = nameOf(server);
  const number = typeof port === "string" ? at(declaration(server, port), "containerPort") : port;
  const namesakes = listAt(podSpecOf(provider), "containers").filter((each) => nameOf(each) === container);
  if (!Number.isInteger(number) || !container || namesakes.length !== 1 || ownerOf(provider)) return undefined;
  return { provider, container, port: Number(number) };
}
