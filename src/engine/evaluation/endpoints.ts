import { ENDPOINT_SLICES, SERVICES } from "../../api/resource.ts";
import type { Trust } from "../../core/declarations/access.ts";
import { fromLabels } from "../../needs/selector.ts";
import { type Link, ready, type ServicePort, waiting } from "../../readiness/verdict.ts";
import { podWebhooksOf } from "./pod-creation.ts";
import type { Outcome, Reader, Reading } from "./reader.ts";

type EndpointsLink = Extract<Link, { to: "endpoints" }>;

/** kube-proxy writes its rules at most once a second. Until it has, the API server's call to a webhook is refused. */
const ROUTING_MS = 1500;

/**
 * Whether a Service routes to anything. A pod that lacks the container port that `targetPort` names is still a ready
 * endpoint, in an EndpointSlice that lacks that port.
 */
export function endpointsOutcome(link: EndpointsLink, reader: Reader, trust?: Trust): Outcome {
  const selector = fromLabels({ "kubernetes.io/service-name": link.name });
  const slices = reader.list({ resource: ENDPOINT_SLICES, namespace: link.namespace, selector, free: true });
  if (slices.problem) return slices.problem;
  const serving = slices.value.filter(({ verdict }) => verdict.state === "ready");
  if (serving.length === 0) return waiting("no ready endpoint");

  const { value: wanted, problem } = link.port === undefined ? { value: link.ports } : calledPorts(link, reader);
  if (problem) return problem;
  if (!wanted || wanted.some(({ key }) => serving.some(({ ports }) => ports?.includes(key)))) {
    const since = Math.min(...serving.map(({ servingSince = 0 }) => servingSince));
    const early =
      reader.hasPassed?.(since + ROUTING_MS) === false &&
      (link.port !== undefined || podWebhooksOf(`${link.namespace}/${link.name}`, reader, trust).length > 0);
    return early ? waiting("its endpoint has only just become ready") : ready("ready");
  }
  const names = wanted.map(({ target, port }) => (target ? `"${target}"` : port));
  const detail =
    wanted.length > 0 ? `no pod has the port ${names.join(" or ")}` : `the Service has no port ${link.port}`;
  return waiting("no ready endpoint has its port", detail);
}

/** The Service's entry for the port that a webhook names. Where the Service cannot be seen, its endpoints decide alone. */
function calledPorts({ namespace, name, port }: EndpointsLink, reader: Reader): Reading<ServicePort[] | undefined> {
  const { value, problem } = reader.list({ resource: SERVICES, namespace, name, free: true });
  if (problem)
    return problem.obstacle === "absent" || problem.obstacle === "forbidden" ? { value: undefined } : { problem };
  const ports = (value[0]?.verdict.links ?? []).flatMap((link) => (link.to === "endpoints" && link.ports) || []);
  return { value: ports.filter((each) => each.port === port) };
}
