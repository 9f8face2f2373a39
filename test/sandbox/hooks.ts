import http from "node:http";
import { json } from "node:stream/consumers";
import type { GateRequest } from "./audit.ts";
import type { Fault } from "./fault-proxy.ts";
import type { Gate } from "./kubelet/local-pod.ts";
import { listen } from "./network.ts";

/** `kubelet` is the stand-in for ordinary pods. The chart's pods run on without it. */
export const COMPONENTS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"] as const;
export type Component = (typeof COMPONENTS)[number];

/** What tests and benchmarks can do to a running sandbox. */
export interface Hooks {
  /** The gate's replicas, terminating ones included. */
  gates(): Promise<Gate[]>;
  /**
   * Installs or upgrades the chart, with the sandbox's own values and these, then waits for the gate.
   * With `checkout`, the chart and the gate are those built in that folder.
   */
  install(set?: string[], checkout?: string): Promise<void>;
  /** Waits until the gate has rolled out, and answers the API server. */
  gateReady(): Promise<void>;
  /** Kills a component, as a crash would. */
  stop(component: Component): Promise<void>;
  start(component: Component): Promise<void>;
  restart(component: Component): Promise<void>;
  /** Discards etcd's history, and gives the revision that is now the oldest. */
  compactEtcd(): Promise<number>;
  /** Where etcd's JSON gateway answers. */
  etcdUrl(): Promise<string>;
  /** Sets the fault between gate and API server, or ends it. Gives how many requests met the one before. */
  setFault(fault?: Fault): Promise<number>;
  /** The gate's requests as the API server logged them, oldest first, less the first `skip`. */
  gateRequests(skip?: number): Promise<GateRequest[]>;
}

/** Tests run in another process, so the hooks are served on loopback, to those who have the administrator's token. */
export async function serveHooks(hooks: Partial<Hooks>, token: string) {
  const server = http.createServer(async (request, response) => {
    try {
      if (request.headers.authorization !== token) throw new Error("wrong token");
      const hook = hooks[request.url?.slice(1) as keyof Hooks] as (...args: unknown[]) => Promise<unknown>;
      if (!hook) throw new Error(`this sandbox has no hook ${request.url}`);
      const args = (await json(request)) as unknown[];
      response.end(JSON.stringify({ result: await hook(...args.map((arg) => arg ?? undefined)) }));
    } catch (error) {
      response.end(JSON.stringify({ error: (error as Error).message }));
    }
  });
  const url = `http://127.0.0.1:${await listen(server, "127.0.0.1")}`;
  return { url, close: () => server.close().closeAllConnections() };
}

export function remoteHook(url: string, token: string, name: string) {
  return async (...args: unknown[]) => {
    const headers = { authorization: token, connection: "close" };
    const response = await fetch(`${url}/${name}`, { method: "POST", headers, body: JSON.stringify(args) });
    const { result, error } = JSON.parse(await response.text());
    if (error !== undefined) throw new Error(error);
    return result;
  };
}

export function remoteHooks(url: string, token: string): Hooks {
  const remote = (name: keyof Hooks) => remoteHook(url, token, name);
  return {
    gates: remote("gates"),
    install: remote("install"),
    gateReady: remote("gateReady"),
    stop: remote("stop"),
    start: remote("start"),
    restart: remote("restart"),
    compactEtcd: remote("compactEtcd"),
    etcdUrl: remote("etcdUrl"),
    setFault: remote("setFault"),
    gateRequests: remote("gateRequests"),
  };
}
