import net from "node:net";
import type { V1Service, V1ServicePort } from "@kubernetes/client-node";
import { portOf } from "./container.ts";
import type { LocalPod } from "./local-pod.ts";

/** Plays kube-proxy for one port of a Service: new connections go to ready pods in turn, and open ones are left alone. */
export class ServiceProxy {
  private turn = 0;
  private readonly server = net.createServer({ noDelay: true, allowHalfOpen: true }, (client) => this.connect(client));

  constructor(
    public service: V1Service,
    public port: V1ServicePort,
    private readonly pods: () => LocalPod[],
  ) {}

  start(onError: (error: Error) => void): void {
    this.server.on("error", onError).listen(this.port.port, this.service.spec?.clusterIP);
  }

  /** Open connections end with their pod. */
  stop(): void {
    this.server.close();
  }

  private connect(client: net.Socket): void {
    const ready = this.pods().filter((local) => local.ready && selects(this.service, local));
    const target = ready[this.turn++ % ready.length];
    const port = portOf(target?.container, this.port.targetPort);
    if (!target || !port) return void client.on("error", () => {}).resetAndDestroy();
    const backend = net.connect({ host: target.address, port, noDelay: true, allowHalfOpen: true });
    client.on("error", () => backend.destroy()).pipe(backend);
    backend.on("error", () => client.destroy()).pipe(client);
    // An idle connection must not keep a stopped sandbox alive.
    client.unref();
    backend.unref();
  }
}

export function selects({ spec }: V1Service, { pod }: LocalPod): boolean {
  return (
    !!spec?.selector && Object.entries(spec.selector).every(([key, value]) => pod.metadata?.labels?.[key] === value)
  );
}
