import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { issueCa, issueServing } from "../../../src/tls/issue.ts";
import { Api, type Json } from "../api.ts";
import { readAudit } from "../audit.ts";
import { ControlPlane, type Program } from "../control-plane.ts";
import { Hopeless } from "../eventually.ts";
import type { Hooks } from "../hooks.ts";
import { NODES } from "../names.ts";
import { listen } from "../network.ts";
import { mustRun, startDaemon, tail } from "../processes.ts";
import { Workspace } from "../workspace.ts";
import { networkCostFile, writeDnsConfig, writeProxyConfig } from "./config.ts";
import * as where from "./layout.ts";
import { createBridge, RealNode } from "./node.ts";
import { createRegistry } from "./registry.ts";

const YEAR_MS = 365 * 86_400_000;

/** The certificate that the API server would make for itself names only one of its addresses. */
async function writeServingCertificate(workspace: Workspace): Promise<void> {
  const names = ["", ".svc", ".svc.cluster.local"].map((suffix) => `kubernetes.default${suffix}`);
  const hosts = ["127.0.0.1", where.CONTROL_PLANE, where.KUBERNETES_SERVICE, ...names];
  const files = await issueServing(await issueCa(YEAR_MS), hosts, YEAR_MS);
  mkdirSync(workspace.path("tls"));
  writeFileSync(workspace.path("tls", "apiserver.crt"), files["tls.crt"] + files["ca.crt"]);
  writeFileSync(workspace.path("tls", "apiserver.key"), files["tls.key"], { mode: 0o600 });
}

function controlPlane(workspace: Workspace, { binaries, ports, tools, audit }: where.Layout): ControlPlane {
  const flags = {
    "kube-apiserver": {
      // All of this network namespace: loopback and the bridge.
      "bind-address": "0.0.0.0",
      "advertise-address": where.CONTROL_PLANE,
      "endpoint-reconciler-type": "lease",
      "authorization-mode": "Node,RBAC",
      "enable-admission-plugins": "NodeRestriction",
      "disable-admission-plugins": "",
      "kubelet-preferred-address-types": "InternalIP",
      ...(where.hasImageVolumes(tools) && { "feature-gates": "ImageVolume=true" }),
    },
    "kube-controller-manager": { controllers: "*" },
  };
  const network = { ports, serviceRange: where.SERVICE_RANGE };
  return new ControlPlane({ workspace, network, binaries, audit, flags, signal: new AbortController().signal });
}

/** Starts the control plane, DNS, the registry and the nodes. Nothing here stops them: they end with the namespaces. */
export async function startCluster(layout: where.Layout) {
  const { scratch, tools } = layout;
  const workspace = new Workspace(layout.dir);
  await Promise.all([createBridge(), writeServingCertificate(workspace)]);
  const plane = controlPlane(workspace, layout);
  await plane.boot();
  const api = new Api(plane.access);
  const access = { ...plane.access, server: `https://${where.CONTROL_PLANE}:${layout.ports.apiserver}` };

  // The API server reaches the gate's Service through a kube-proxy of its own. That borrows a Node's name, or it
  // would wait 30 s for a Node of its own.
  const daemons = Object.entries({
    "kube-proxy": ["--config", writeProxyConfig(scratch, access, NODES[0], where.CONTROL_PLANE)],
    coredns: ["-conf", writeDnsConfig(scratch, workspace.path("kubeconfig"))],
  }).map(([name, args]) => {
    const log = workspace.path("logs", `${name}.log`);
    return { name, log, daemon: startDaemon(tools[name as "kube-proxy" | "coredns"], args, log, {}) };
  });
  let pullSeconds = 0;
  const registry = createRegistry(scratch, () => pullSeconds);
  await listen(registry, where.CONTROL_PLANE, where.REGISTRY_PORT);

  const nodes = where.NODE_ADDRESSES.map((addresses) => new RealNode(addresses, layout));
  function nodeNamed(name: string): RealNode {
    const node = nodes.find(({ addresses }) => addresses.name === name);
    if (!node) throw new Error(`no node is named ${name}; the nodes are ${NODES.join(" and ")}`);
    return node;
  }

  async function boot(node: RealNode): Promise<void> {
    const read = async () => (await api.request("GET", `/api/v1/nodes/${node.addresses.name}`)).body;
    const lastBoot = (await read()).status?.nodeInfo?.bootID;
    // The API server keeps idle connections to the pods that died, and a request on one would hang until it timed out.
    if (lastBoot) await mustRun("ss", ["--kill", "dst", where.SERVICE_RANGE]);
    await node.powerOn();
    await plane.until(async () => {
      const dead = daemons.find(({ daemon }) => !daemon.running);
      if (dead) throw new Hopeless(`${dead.name} has exited. ${tail(dead.log)}`);
      if (node.crashed)
        throw new Hopeless(`a node did not boot; see ${node.logs}. ${tail(join(node.logs, "boot.log"))}`);
      const { spec, status } = await read();
      const ready = status.conditions?.some(({ type, status }: Json) => type === "Ready" && status === "True");
      const tainted = spec?.taints?.some(({ key }: Json) => /\/(not-ready|unreachable)$/.test(key));
      if (!ready || tainted || status.nodeInfo.bootID === lastBoot) {
        throw new Error(`${node.addresses.name} is not ready. ${tail(join(node.logs, "kubelet.log"))}`);
      }
    });
  }

  const hooks: where.NodeHooks & Pick<Hooks, "stop" | "start" | "restart" | "gateRequests"> = {
    async powerOn(...names) {
      await Promise.all(names.map(nodeNamed).map((node) => node.on || boot(node)));
    },
    async powerOff(...names) {
      await Promise.all(names.map(nodeNamed).map((node) => node.powerOff()));
    },
    async setStartUpCost({ network = 0, image = 0 } = {}) {
      writeFileSync(networkCostFile(layout), String(network));
      pullSeconds = image;
    },
    stop: (program) => plane.stop(program as Program),
    start: (program) => plane.start(program as Program),
    async restart(program) {
      await hooks.stop(program);
      await hooks.start(program);
    },
    async gateRequests(skip = 0) {
      if (!layout.audit) throw new Error("this sandbox was started without --audit");
      return readAudit(workspace, skip);
    },
  };
  await hooks.setStartUpCost();
  for (const node of nodes) node.install(access);
  await Promise.all([hooks.powerOn(...NODES), plane.untilUsable(api)]);
  return { hooks, api, workspace, access: plane.access };
}
