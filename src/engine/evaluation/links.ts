import { API_SERVICES, CRDS, nameOf, NODES, type Resource, SERVICES, STORAGE_CLASSES } from "../../api/resource.ts";
import type { ServedType } from "../../kube/served-types.ts";
import { fromLabels } from "../../needs/selector.ts";
import type { Trust } from "../../core/declarations/access.ts";
import { worst } from "../../core/binding/finding.ts";
import type { Provider } from "../../core/workloads/providers.ts";
import { type Link, waiting } from "../../readiness/verdict.ts";
import { addressOutcome, externalNameOutcome } from "./addresses.ts";
import { endpointsOutcome } from "./endpoints.ts";
import type { ApiVersion, Outcome, Reader, Reading } from "./reader.ts";
import type { Summary } from "./summary.ts";

const READY: Outcome = { state: "ready", reason: "ready" };

export function background(
  reader: Reader,
  resource: Resource,
  name: string,
  namespace?: string,
): Reading<Summary | undefined> {
  const { value, problem } = reader.list({ resource, namespace, name, background: true, free: true });
  return problem ? { problem } : { value: value[0] };
}

type StatusType = Pick<ServedType, "group" | "plural" | "statusSubresource">;

/** One object's state, once the objects that its verdict depends on have been read. */
export function outcomeOf(
  { verdict }: Pick<Summary, "verdict">,
  type: StatusType,
  reader: Reader,
  trust?: Trust,
): Outcome {
  const { state, reason, detail, links = [], blank } = verdict;
  if (blank && !hasStatus(type, reader)) return { state: "ready", reason: "exists, and its type has no status" };
  if (state !== "ready") return externalNameOutcome(verdict, reader) ?? { state, reason, detail };
  const outcomes = links.map((link) => follow(link, reader, trust));
  // `judge` shows an unmet link before an unread one, since reading more could not make the object ready.
  const broken = worst(outcomes.filter(({ obstacle }) => obstacle !== "absent"));
  // No namespaced Role can grant Nodes, and an init container has no other Role, so the pod's own status decides.
  if (trust === "caller" && broken?.obstacle === "forbidden" && links.every(({ to }) => to === "node"))
    return { state, reason, detail: "its node was not checked, since reading Nodes is forbidden" };
  if (broken && broken.state !== "ready") return broken;
  const index = outcomes.findIndex(({ obstacle }) => obstacle === "absent");
  if (index < 0) return { state, reason, detail };
  const unproven = UNPROVEN.get(links[index]?.to);
  return { state: unproven ? "unknown" : state, reason: unproven ?? reason, detail: outcomes[index]?.detail };
}

/**
 * A Service or a claim says nothing for itself, so it is `unknown` where the input lacks the object that it links to.
 * A Pod, a CRD or an APIService has a status of its own, and stays ready with a note.
 */
const UNPROVEN = new Map<Link["to"] | undefined, string>([
  ["endpoints", "endpoints not checked"],
  ["storageClass", "not bound"],
]);

/** Where the CRD cannot be read, the type is taken to have a status, so the need waits rather than guesses. */
function hasStatus(type: StatusType, reader: Reader): boolean {
  return type.statusSubresource || (background(reader, CRDS, nameOf(type)).value?.hasStatus ?? true);
}

function follow(link: Link, reader: Reader, trust?: Trust): Outcome {
  switch (link.to) {
    case "node": {
      const { value: node, problem } = background(reader, NODES, link.name);
      if (problem) return problem;
      return node?.verdict.state === "ready" ? READY : waiting("its node is not Ready", link.name);
    }
    case "endpoints":
      return endpointsOutcome(link, reader, trust);
    case "api": {
      const answer = reader.probe(link);
      return answer.state === "missing" ? { ...answer, state: "waiting" } : answer;
    }
    case "address":
      return addressOutcome({ kind: "tcp", host: link.host, port: link.port }, reader);
    case "discovery": {
      const { value: served, problem } = reader.types((known) => known.serves(link.group, link.plural));
      if (problem) return problem;
      return served.serves(link.group, link.plural)
        ? READY
        : { state: "waiting", reason: "not served by discovery yet" };
    }
    case "storageClass": {
      const { value: storageClass, problem } = background(reader, STORAGE_CLASSES, link.name);
      return problem ?? (storageClass?.bindsOnFirstConsumer ? READY : { state: "waiting", reason: "not Bound" });
    }
  }
}

/** The pods behind the Services that these objects link to. */
export function podsBehind(objects: readonly Summary[], reader: Reader): Provider[] {
  return objects
    .flatMap(({ verdict }) => verdict.links ?? [])
    .flatMap((link) => {
      if (link.to !== "endpoints") return [];
      const { namespace, name } = link;
      const selects = reader.list({ resource: SERVICES, namespace, name, free: true }).value?.[0]?.selects;
      return selects ? { namespace, kind: "Pod", selector: fromLabels(selects) } : [];
    });
}

/** The pods that serve an aggregated API. */
export function podsBehindApi({ group, version }: ApiVersion, reader: Reader): Provider[] {
  const registration = background(reader, API_SERVICES, `${version}.${group}`).value;
  return podsBehind(registration ? [registration] : [], reader);
}
