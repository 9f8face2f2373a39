import { type Entry, CURRENT, field, holds, is, list, NO_OBJECTION, rules, wanting } from "./expressions.ts";

const OF_PARENT = "p.?conditions.orValue([])";

/** Controllers leave entries behind for parents that are gone, so only those written for the present spec count. */
const ROUTE = `cel.bind(parents, ${list("parents")}.filter(p, ${OF_PARENT}.exists(c, ${CURRENT})),
  size(parents) > 0 && size(parents) >= size(self.?spec.?parentRefs.orValue([])) &&
  parents.all(p, ${is("Accepted", "True", OF_PARENT)} && !${OF_PARENT}.exists(c,
    c.?type.orValue('') in ['ResolvedRefs', 'Programmed'] && c.?status.orValue('') != 'True')))`;

/** Istio writes a status only in ambient mode, or where its analysis or distribution tracking is switched on. */
const ISTIO = `${NO_OBJECTION} && !${list("validationMessages")}.exists(m, m.?level.orValue('') == 'ERROR')`;

/** Gloo reports once for each installation. Older versions report once in all, and may give the state's number. */
const GLOO_STATES = `(has(self.status) && has(self.status.statuses)
  ? self.status.statuses.map(n, string(self.status.statuses[n].?state.orValue('')))
  : [string(${field("state")})])`;
const GLOO = [
  `cel.bind(states, ${GLOO_STATES}, size(states) > 0 && states.all(s, s in ['Accepted', '1']))`,
  `${GLOO_STATES}.exists(s, s in ['Rejected', '2'])`,
] as const;
const gloo = (group: string, kinds: string) => wanting("its state is Accepted (1)", rules(group, kinds, ...GLOO));

/** Gateway API, Istio, Gloo, Cilium and load balancers. */
export const NETWORK: Entry[] = [
  wanting(
    "every parent has accepted the present spec and resolved its references",
    rules("gateway.networking.k8s.io", "HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute", ROUTE),
  ),

  rules(
    "networking.istio.io",
    "VirtualService DestinationRule Gateway ServiceEntry Sidecar EnvoyFilter WorkloadGroup",
    ISTIO,
  ),
  rules("security.istio.io", "AuthorizationPolicy PeerAuthentication RequestAuthentication", ISTIO),
  rules("telemetry.istio.io", "Telemetry", ISTIO),
  rules("extensions.istio.io", "WasmPlugin", ISTIO),

  gloo("gateway.solo.io", "Gateway MatchableHttpGateway RouteOption RouteTable VirtualHostOption VirtualService"),
  gloo("gloo.solo.io", "Proxy Settings Upstream UpstreamGroup"),
  gloo("enterprise.gloo.solo.io", "AuthConfig"),

  // Contour has nothing to start for it, so a valid one is in use.
  rules("projectcontour.io", "ExtensionService", holds("Valid")),
  // The operator copies these to 3scale's own API, and reports nothing after Synced. It retries after Failed.
  rules("capabilities.3scale.net", "Backend Product", `${holds("Synced")} && !${is("Failed")}`, is("Invalid")),

  rules("cilium.io", "CiliumNetworkPolicy CiliumClusterwideNetworkPolicy", NO_OBJECTION),
  rules("metallb.io", "IPAddressPool L2Advertisement BGPAdvertisement BGPPeer", NO_OBJECTION),
  // The controller records the generation only after it has registered the targets.
  rules("elbv2.k8s.aws", "TargetGroupBinding", `${field("observedGeneration", "0")} > 0 && ${NO_OBJECTION}`),
].flat();
