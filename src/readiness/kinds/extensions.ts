import type { KubeObject } from "../../api/object.ts";
import { conditionOf, describe } from "../conditions.ts";
import { at, listAt, numberAt, textAt } from "../fields.ts";
import { failed, ready, waiting, type Link, type Verdict } from "../verdict.ts";

function endpointsOf(service: unknown): Link {
  const port = numberAt(service, "port") ?? 443;
  return { to: "endpoints", namespace: textAt(service, "namespace"), name: textAt(service, "name"), port };
}

/** Available stays True for some 20 seconds after the backend breaks, so the API itself must answer too. */
export function apiService(object: KubeObject): Verdict {
  const api: Link = { to: "api", group: textAt(object.spec, "group"), version: textAt(object.spec, "version") };
  const available = conditionOf(object, "Available");
  if (available?.status === "True") return { ...ready("available"), links: [api] };
  // A working API may use an ExternalName Service, so the engine reads endpoints only to find the pods of a broken one.
  const service = at(object.spec, "service");
  const links = service ? [api, endpointsOf(service)] : [api];
  return { ...waiting("not available", available && describe(available)), links };
}

export function customResourceDefinition(object: KubeObject): Verdict {
  const { spec } = object;
  const links: Link[] = [{ to: "discovery", group: textAt(spec, "group"), plural: textAt(spec, "names", "plural") }];
  const names = conditionOf(object, "NamesAccepted");
  if (names?.status === "False") return { ...failed("name conflict", describe(names)), links };
  const established = conditionOf(object, "Established");
  if (established?.status === "True") return { ...ready("established"), links };
  return { ...waiting("not established", established && describe(established)), links };
}

/** An entry with a `url` is outside the cluster, and is not checked. */
export function webhookConfiguration(object: KubeObject): Verdict {
  const entries = listAt(object, "webhooks").filter((entry) => at(entry, "clientConfig", "service"));
  if (entries.length === 0) return ready("has no Service-backed webhook");
  const services = entries.map((entry) => endpointsOf(at(entry, "clientConfig", "service")));
  const links = [...new Map(services.map((link) => [JSON.stringify(link), link])).values()];
  const bare = entries.find((entry) => !textAt(entry, "clientConfig", "caBundle"));
  if (bare) return { ...waiting("a webhook has no caBundle", textAt(bare, "name")), links };
  return { ...ready("every webhook has a caBundle and a ready endpoint"), links };
}
