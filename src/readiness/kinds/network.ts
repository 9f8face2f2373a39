import type { KubeObject } from "../../api/object.ts";
import { at, listAt, numberAt, textAt } from "../fields.ts";
import { ready, unknown, waiting, type ServicePort, type Verdict } from "../verdict.ts";

export function service(object: KubeObject): Verdict {
  if (textAt(object.spec, "type") === "ExternalName") {
    const verdict = unknown("an ExternalName Service has no endpoints to check; use --for create");
    const host = textAt(object.spec, "externalName");
    const links = listAt(object.spec, "ports")
      .filter((each) => (textAt(each, "protocol") || "TCP") === "TCP")
      .flatMap((each) => numberAt(each, "port") ?? [])
      .map((port) => ({ to: "address" as const, host, port }));
    return host && links.length > 0 ? { ...verdict, links } : verdict;
  }
  const namespace = textAt(object, "metadata", "namespace");
  const name = textAt(object, "metadata", "name");
  const ports = listAt(object.spec, "ports").map(servicePort);
  return {
    ...ready("has a ready endpoint"),
    links: [{ to: "endpoints", namespace, name, ...(ports.length > 0 && { ports }) }],
  };
}

function servicePort(port: unknown): ServicePort {
  const target = textAt(port, "targetPort");
  return { key: portKey(port), port: numberAt(port, "port"), ...(target && { target }) };
}

/** kube-proxy pairs a Service's port with an EndpointSlice's by name and protocol. */
export function portKey(port: unknown): string {
  return `${textAt(port, "name")}/${textAt(port, "protocol") || "TCP"}`;
}

export function endpointSlice(object: KubeObject): Verdict {
  const all = listAt(object, "endpoints");
  // publishNotReadyAddresses forces `ready` to true, so `serving` and `terminating` count too. An absent field passes.
  const usable = all.filter(
    (endpoint) =>
      listAt(endpoint, "addresses").length > 0 &&
      at(endpoint, "conditions", "ready") !== false &&
      at(endpoint, "conditions", "serving") !== false &&
      at(endpoint, "conditions", "terminating") !== true,
  );
  return endpointCount(usable.length, all.length);
}

export function endpoints(object: KubeObject): Verdict {
  const count = (key: string) => listAt(object, "subsets").flatMap((subset) => listAt(subset, key)).length;
  return endpointCount(count("addresses"), count("addresses") + count("notReadyAddresses"));
}

function endpointCount(usable: number, all: number): Verdict {
  const detail = `${usable} of ${all} ready`;
  return usable > 0 ? ready("has a ready endpoint", detail) : waiting("no ready endpoint", detail);
}

export function ingress({ status }: KubeObject): Verdict {
  const address = listAt(status, "loadBalancer", "ingress")
    .map((entry) => textAt(entry, "ip") || textAt(entry, "hostname"))
    .find(Boolean);
  return address ? ready("has an address", address) : waiting("no address yet");
}
