import type { V1Pod, V1Service } from "@kubernetes/client-node";
import { Informer } from "../../../src/kube/informer.ts";
import { SERVICES } from "../../../src/api/resource.ts";
import { RELEASE } from "../names.ts";
import type { Network } from "../network.ts";
import { type Gate, type Host, LocalPod } from "./local-pod.ts";
import { runsForReal, SCHEDULED } from "./pods.ts";
import { selects, ServiceProxy } from "./service-proxy.ts";

/** Runs the chart's pods as local processes, behind their Services. */
export class Runner {
  /** Something in the chart that the sandbox cannot run. */
  problem?: Error;
  private readonly pods: Informer<V1Pod>;
  private readonly services: Informer<V1Service>;
  private readonly locals = new Map<string | undefined, LocalPod>();
  private readonly leaving = new Set<LocalPod>();
  private readonly proxies = new Map<string, ServiceProxy>();

  constructor(
    private readonly host: Host,
    private readonly network: Network,
  ) {
    this.pods = new Informer(host.client, { ...SCHEDULED, namespace: RELEASE });
    this.services = new Informer(host.client, { resource: SERVICES, namespace: RELEASE });
  }

  start(): void {
    this.pods.onChange((now, was) => {
      if (was && was.metadata?.uid !== now?.metadata?.uid) this.forget(was);
      if (now && runsForReal(now)) this.see(now);
      this.route();
    });
    this.services.onChange(() => this.route());
    this.pods.start();
    this.services.start();
  }

  relist(): void {
    this.pods.relist();
    this.services.relist();
  }

  async stop(): Promise<void> {
    this.pods.stop();
    this.services.stop();
    for (const proxy of this.proxies.values()) proxy.stop();
    await Promise.all([...this.locals.values(), ...this.leaving].map((local) => local.kill()));
  }

  gates(): Gate[] {
    return [...this.locals.values()].flatMap((local) => local.describe() ?? []);
  }

  private see(pod: V1Pod): void {
    let local = this.locals.get(pod.metadata?.uid);
    if (!local) {
      this.locals.set(pod.metadata?.uid, (local = new LocalPod(pod, this.network.nextPodAddress(), this.host)));
      local.run().catch((error) => this.fail(error));
    }
    local.pod = { ...local.pod, metadata: pod.metadata };
    if (pod.metadata?.deletionTimestamp) local.terminate();
  }

  /** After a forced deletion the process outlives its pod for a moment. */
  private forget(pod: V1Pod): void {
    const local = this.locals.get(pod.metadata?.uid);
    if (!local) return;
    this.locals.delete(pod.metadata?.uid);
    this.leaving.add(local);
    local.terminate();
  }

  private route(): void {
    const locals = () => [...this.locals.values()];
    const stale = new Set(this.proxies.keys());
    for (const service of this.services.values()) {
      if (!service.spec?.clusterIP?.startsWith("127.") || !locals().some((local) => selects(service, local))) continue;
      for (const port of service.spec.ports ?? []) {
        const address = `${service.spec.clusterIP}:${port.port}`;
        const proxy = this.proxies.get(address) ?? new ServiceProxy(service, port, locals);
        if (!stale.delete(address)) proxy.start((error) => this.fail(error));
        this.proxies.set(address, Object.assign(proxy, { service, port }));
      }
    }
    for (const address of stale) {
      this.proxies.get(address)?.stop();
      this.proxies.delete(address);
    }
  }

  private fail(error: Error): void {
    this.problem = error;
    this.host.log(error.message);
  }
}
