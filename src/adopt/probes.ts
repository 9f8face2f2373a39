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

/** The port of a Service's pods, as a number or a name, that a connection to this port of the Service reaches. */
export function podPortOf(service: Item | undefined, port: string | undefined): unknown {
  const spec = service?.object.spec;
  const ports = listAt(spec, "ports").filter((each) => (at(each, "protocol") ?? "TCP") === "TCP");
  // A headless Service's name resolves to the pods themselves, so no port is translated.
  if (at(spec, "clusterIP") === "None" && /^\d+$/.test(port ?? "")) return Number(port);
  const [only] = ports.length === 1 && !(port && isKnown(port)) ? ports : [];
  const entry = only ?? ports.find((each) => scalar(at(each, "port")) === port);
  return at(entry, "targetPort") ?? at(entry, "port");
}

function declaration(container: unknown, port: unknown): unknown {
  const isIt = (each: unknown) => at(each, "name") === port || at(each, "containerPort") === port;
  return port === undefined ? undefined : listAt(container, "ports").find(isIt);
}

export function declaresPort(provider: Item, port: unknown): boolean {
  return listAt(podSpecOf(provider), "containers").some((container) => declaration(container, port));
}

/** The containers that declare the port, or all of them if none does. */
function serversOf(provider: Item, port: unknown): readonly unknown[] {
  const containers = listAt(podSpecOf(provider), "containers");
  const declaring = containers.filter((container) => declaration(container, port));
  return declaring.length > 0 ? declaring : containers;
}

/** A startup probe holds back readiness too. */
export function readinessProbes(provider: Item, port: unknown): unknown[] {
  return serversOf(provider, port)
    .flatMap((container) => [at(container, "readinessProbe"), at(container, "startupProbe")])
    .filter((probe) => isFields(probe) && Object.keys(probe).length > 0);
}

/** Undefined where the port is not known, or where an owner would take the probe out again. */
export function probeFor(provider: Item, port: unknown): NewProbe | undefined {
  const [server] = serversOf(provider, port);
  const container = nameOf(server);
  const number = typeof port === "string" ? at(declaration(server, port), "containerPort") : port;
  const namesakes = listAt(podSpecOf(provider), "containers").filter((each) => nameOf(each) === container);
  if (!Number.isInteger(number) || !container || namesakes.length > 1 || ownerOf(provider)) return undefined;
  return { provider, container, port: Number(number) };
}
