import type { Socket } from "node:net";
import { LRUCache } from "lru-cache";
import { pathOf, PODS } from "../api/resource.ts";
import type { Client } from "../kube/client.ts";
import { Coalescer } from "../kube/coalescer.ts";
import type { Pod } from "../core/workloads/pod.ts";
import { at } from "../readiness/fields.ts";
import { type Clock, SYSTEM_CLOCK } from "../util/clock.ts";
import { type Log, messageOf } from "../util/log.ts";
import { before } from "../util/timing.ts";
import { probeCaller } from "./caller-probe.ts";

/** Addresses pass from pod to pod, so no verdict lasts. */
const VERDICT_MS = 120_000;
/** For a refusal, a failed lookup, and the first lookup of an address: a new pod can connect before its status shows it. */
const DOUBTFUL_MS = 10_000;
const TUNNEL_MS = 600_000;
const REQUEST_MS = 2000;
/** Each probe takes a new connection, so together they sample the tunnel's pods and the gate's replicas. */
const PROBES = 6;

export interface PodCallerSettings {
  namespace: string;
  excludedNamespaces: readonly string[];
  timeoutSeconds: number;
}

export function addressOf({ remoteAddress = "" }: Pick<Socket, "remoteAddress">): string {
  return remoteAddress.replace(/^::ffff:(?=\d+\.)/, "");
}

/** Tells tenants' pods from other callers of the webhook port. In doubt it allows, since the caller may be the API server. */
export class PodCallers {
  private readonly verdicts = new LRUCache<string, { allowed: boolean; until: number }>({ max: 4096 });
  private readonly checks = new Map<string, Promise<boolean>>();
  private readonly served = new WeakSet<object>();
  /** The namespaces of pods through which the API server has called, and when. */
  private readonly tunnels = new Map<string, number>();
  private readonly probes = new Coalescer(() => this.findTunnels());

  constructor(
    private readonly deps: { client: Client; log: Log },
    private readonly settings: PodCallerSettings,
    private readonly clock: Clock = SYSTEM_CLOCK,
  ) {}

  allows(socket: Pick<Socket, "remoteAddress">): boolean | Promise<boolean> {
    const address = addressOf(socket);
    const known = this.verdicts.get(address);
    if (known && this.clock.now() < known.until) {
      if (known.allowed) this.served.add(socket);
      return known.allowed;
    }
    // A socket that has closed has no address.
    if (!address) return false;
    const check = this.checks.get(address) ?? this.check(address).finally(() => this.checks.delete(address));
    this.checks.set(address, check);
    // An open connection has not changed hands, so the API server's requests need not wait for the renewal.
    if (known?.allowed && this.served.has(socket)) return true;
    // Not the request's own deadline, which a pod could set too short for any lookup.
    const deadline = Date.now() + this.settings.timeoutSeconds * 500;
    return before(deadline, check).then((allowed) => allowed ?? known?.allowed ?? true);
  }

  private async check(address: string): Promise<boolean> {
    const { log } = this.deps;
    const earlier = this.verdicts.get(address);
    const decide = (allowed: boolean, ms: number): boolean => {
      this.verdicts.set(address, { allowed, until: this.clock.now() + ms });
      return allowed;
    };
    try {
      const { namespace, name } = (await this.tenantPodAt(address))?.metadata ?? {};
      if (namespace === undefined) return decide(true, earlier ? VERDICT_MS : DOUBTFUL_MS);
      if (!this.isTunnel(namespace)) await this.probes.run();
      if (this.isTunnel(namespace)) return decide(true, VERDICT_MS);
      if (earlier?.allowed !== false)
        log.warn("turned a caller away", { why: `${address} is pod ${namespace}/${name}, not the API server` });
      return decide(false, DOUBTFUL_MS);
    } catch (error) {
      log.warn("cannot check a caller's address, so it is served", { address, error: messageOf(error) });
      return decide(true, DOUBTFUL_MS);
    }
  }

  /** Undefined if no pod has the address, or if one that has it is on the host network or in an excluded namespace. */
  private async tenantPodAt(address: string): Promise<Pod | undefined> {
    // A finished pod keeps its address in its status. Version 0 spares etcd a scan of every pod.
    const fieldSelector = `status.podIP=${address},status.phase!=Succeeded,status.phase!=Failed`;
    const options = { query: { fieldSelector, resourceVersion: "0" }, timeoutMs: REQUEST_MS };
    const { items } = await this.deps.client.get<{ items: Pod[] }>(pathOf(PODS), options);
    const isTrusted = (pod: Pod): boolean =>
      at(pod, "spec", "hostNetwork") === true ||
      this.settings.excludedNamespaces.includes(pod.metadata?.namespace ?? "");
    return items.some(isTrusted) ? undefined : items[0];
  }

  /** A tunnel has many pods, and they are replaced, so its whole namespace counts. */
  private isTunnel(namespace: string): boolean {
    return this.clock.now() - (this.tunnels.get(namespace) ?? -Infinity) < TUNNEL_MS;
  }

  /** Throws unless it has learned where the API server calls from. */
  private async findTunnels(): Promise<void> {
    const { client, log } = this.deps;
    const probes = Array.from({ length: PROBES }, () => probeCaller(client, this.settings.namespace, REQUEST_MS));
    const addresses = new Set((await Promise.all(probes)).filter((address) => address !== undefined));
    if (addresses.size === 0) throw new Error("no replica answered the dry run that shows the API server's address");
    for (const address of addresses) {
      const { namespace, name } = (await this.tenantPodAt(address))?.metadata ?? {};
      if (namespace === undefined) continue;
      if (!this.tunnels.has(namespace))
        log.info("the API server calls through a pod, so callers in its namespace are served", {
          namespace,
          pod: name,
        });
      this.tunnels.set(namespace, this.clock.now());
    }
  }
}
