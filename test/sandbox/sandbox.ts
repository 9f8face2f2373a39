import { appendFileSync, writeFileSync } from "node:fs";
import { connect } from "../../src/kube/connect.ts";
import { Api } from "./api.ts";
import { readAudit } from "./audit.ts";
import { provideBinaries } from "./binaries/provide.ts";
import { ControlPlane } from "./control-plane.ts";
import { FaultProxy } from "./fault-proxy.ts";
import { type Component, type Hooks, serveHooks } from "./hooks.ts";
import { nodeObject } from "./kubelet/node.ts";
import { Runner } from "./kubelet/runner.ts";
import { StandIn } from "./kubelet/stand-in.ts";
import { CHART, chartIn, CHECKOUT, MAIN, NODES } from "./names.ts";
import { claimNetwork } from "./network.ts";
import { assembleRealNodes } from "./nodes/assemble.ts";
import { checkGate, installChart, SERVICE_PORT } from "./release.ts";
import { Workspace } from "./workspace.ts";

export interface Options {
  dir: string;
  /** Chart values, each as `KEY=VALUE`. */
  set?: string[];
  /** False leaves the chart uninstalled. */
  install?: boolean;
  /** Records the gate's requests to the API server. */
  audit?: boolean;
  /** Puts a proxy that can misbehave between the gate and the API server. */
  faultProxy?: boolean;
  /** Stopped as soon as the gate runs, for bulk loads. */
  without?: Component[];
  /** Runs real kubelets and containers, in place of the stand-in. */
  realNodes?: boolean;
  /** Nobody chose `dir`, so nobody will look for it after a kill. */
  temporary?: boolean;
}

/** Starts a sandbox in this process, and gives the function that stops it. A failed start leaves nothing running. */
export async function startSandbox(options: Options, say: (line: string) => void, signal: AbortSignal) {
  const undo: (() => unknown)[] = [];
  const stop = async () => {
    while (undo.length > 0) await undo.pop()?.();
  };
  try {
    await (options.realNodes ? assembleRealNodes : assemble)(options, say, signal, undo);
    return stop;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(options: Options, say: (line: string) => void, signal: AbortSignal, undo: (() => unknown)[]) {
  if (process.platform !== "linux") throw new Error("the sandbox needs Linux: use a container, a VM or WSL 2");
  const workspace = new Workspace(options.dir);
  workspace.claim();
  undo.push(() => workspace.release());
  const binaries = await provideBinaries(process.env, { say, signal });
  workspace.linkCommands(binaries);
  const network = await claimNetwork();
  undo.push(network.release);

  say("Starting etcd, the API server, the controller manager and the scheduler");
  const plane = new ControlPlane({ workspace, network, binaries, audit: options.audit, signal });
  undo.push(() => plane.stopAll());
  await plane.boot();
  const { access } = plane;
  const api = new Api(access);
  const { client } = connect({ kubeconfig: workspace.path("kubeconfig") });
  const proxy = options.faultProxy ? new FaultProxy(access) : undefined;
  undo.push(() => [api.close(), client.close(), proxy?.stop()]);
  await proxy?.start(workspace);
  for (const name of NODES) await api.post("/api/v1/nodes", nodeObject(name, network.nodeAddress));

  const log = (line: string) => appendFileSync(workspace.path("logs", "kubelet.log"), `${line}\n`);
  const upstream = { server: proxy?.url ?? access.server, ca: access.ca };
  const standIn = new StandIn(client, log);
  const runner = new Runner({ client, workspace, upstream, entrypoint: [binaries.node, MAIN], log }, network);
  undo.push(
    () => standIn.stop(),
    () => runner.stop(),
  );
  standIn.start();
  runner.start();

  const hooks: Hooks = {
    gates: async () => runner.gates(),
    async install(set = [], checkout) {
      runner.problem = undefined;
      const image = checkout ? [`podAnnotations.${CHECKOUT.replaceAll(".", "\\.")}=${checkout}`] : [];
      const chart = checkout ? chartIn(checkout) : CHART;
      await installChart(
        workspace,
        chart,
        [`service.port=${SERVICE_PORT}`, ...(options.set ?? []), ...set, ...image],
        signal,
      );
      await hooks.gateReady();
    },
    async gateReady() {
      const restarts = new Map(runner.gates().map((gate) => [gate.pod, gate.restarts]));
      await plane.until(() => checkGate(api, runner, restarts));
    },
    stop: async (component) => (component === "kubelet" ? standIn.stop() : plane.stop(component)),
    async start(component) {
      if (component === "kubelet") return standIn.start();
      await plane.start(component);
      standIn.relist();
      runner.relist();
    },
    async restart(component) {
      await hooks.stop(component);
      await hooks.start(component);
    },
    compactEtcd: () => plane.compact(),
    etcdUrl: async () => plane.etcd,
    async setFault(fault) {
      if (!proxy) throw new Error("this sandbox was started without --fault-proxy");
      return proxy.set(fault);
    },
    async gateRequests(skip = 0) {
      if (!options.audit) throw new Error("this sandbox was started without --audit");
      return readAudit(workspace, skip);
    },
  };

  if (options.install !== false) {
    say("Installing the chart with Helm");
    await hooks.install();
  }
  await plane.untilUsable(api);
  for (const component of options.without ?? []) await hooks.stop(component);

  const control = await serveHooks(hooks, access.token);
  undo.push(control.close);
  writeFileSync(workspace.path("sandbox.json"), JSON.stringify({ ...access, control: control.url }));
  workspace.writeEnvFile();
}
