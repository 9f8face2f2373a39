import { isIP } from "node:net";
import { isDnsLabel } from "../needs/names.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import type { Input } from "./input.ts";

export interface ServiceHost {
  kind: "service";
  name: string;
  namespace: string;
  /** Where the host is one pod of a headless Service. */
  pod?: string;
  /** Absent if the input lacks it. */
  service?: Item;
}

/** `local` is the pod itself or its node. `unclear` is `NAME.WORD`, where the word may be a namespace or a domain. */
export type Host = ServiceHost | { kind: "outside" | "local" | "unclear" };

const LOCAL =
  /^(localhost(\..*)?|127\..*|0\.0\.0\.0|::1?|169\.254\..*|fe80:.*|metadata(\.google\.internal)?|host\.\w+\.internal)$/;
const DOMAIN = /^(com|org|net|edu|gov|io|local|localdomain|internal|lan|corp|home|example|invalid|consul|info|biz)$/;
/** Top-level domains that are also likely namespaces, and country codes. */
const EITHER = /^(dev|app|cloud|test|tech|xyz|online|site|(?!db|mq|ns|qa)[a-z]{2})$/;

/** What a host name means to the pods of a workload. */
export function resolveHost(typed: string, workload: Item, input: Input): Host {
  const host = typed.toLowerCase().replace(/\.$/, "");
  if (LOCAL.test(host)) return { kind: "local" };
  const service = (name: string, namespace: string, pod?: string): ServiceHost => ({
    kind: "service",
    name,
    namespace,
    pod,
    service: input.find("Service", name, namespace, workload),
  });
  if (isIP(host)) {
    const found = input.serviceAt(host);
    return found ? service(found.name, found.namespace) : { kind: "outside" };
  }
  const labels = host.split(".");
  const [first = "", second = "", third = ""] = labels;
  if (!labels.every(isDnsLabel)) return { kind: "unclear" };
  if (labels.length === 1) return service(first, first === "kubernetes" ? "default" : workload.namespace);
  // Other clusters and providers also use `svc` in names, as in `svc.clusterset.local` and `svc.example.com`.
  const inCluster = (at: number) =>
    labels[at] === "svc" && !/(^|\.)(clusterset\.local|com|net|org|io)$/.test(labels.slice(at + 1).join("."));
  if (inCluster(2)) return service(first, second);
  if (inCluster(3)) return service(second, third, first);
  if (labels.length > 3) return { kind: "outside" };

  const stem = /^(.+)-\d+$/.exec(first)?.[1];
  const asPod = service(second, third || workload.namespace, first);
  const asService = service(first, second);
  if (!third && input.namespaces.has(second) && (asService.service || !asPod.service)) return asService;
  if (DOMAIN.test(labels.at(-1) ?? "") && !input.namespaces.has(third)) return { kind: "outside" };
  if (stem && (asPod.service || second.startsWith(stem))) return asPod;
  if (third) return { kind: "outside" };
  return stem || EITHER.test(second) ? { kind: "unclear" } : asService;
}
