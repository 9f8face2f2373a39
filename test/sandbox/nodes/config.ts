import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Access, kubeconfigFor } from "../api.ts";
import { quote } from "../workspace.ts";
import { CONTROL_PLANE, hasImageVolumes, type Layout, type NodeAddresses, REGISTRY_PORT } from "./layout.ts";

/** Holds the seconds that each pod's network is to take. */
export const networkCostFile = ({ scratch }: Layout) => join(scratch, "network-cost");

function writer(folder: string) {
  return (name: string, content: string | object, mode = 0o600) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2), { mode });
    return path;
  };
}

/** Impersonation gives each component its usual name and rights, which admission then sees as in any cluster. */
function kubeconfigAs(access: Access, user: string, groups: string[] = []): object {
  const config = JSON.parse(kubeconfigFor(access));
  Object.assign(config.users[0].user, { as: user, "as-groups": groups });
  return config;
}

/** Gives the path of the file. */
export function writeProxyConfig(folder: string, access: Access, node: string, address: string): string {
  const write = writer(folder);
  return write("kube-proxy.json", {
    apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
    kind: "KubeProxyConfiguration",
    clientConnection: { kubeconfig: write("kube-proxy.kubeconfig", kubeconfigAs(access, "system:kube-proxy")) },
    hostnameOverride: node,
    bindAddress: address,
    mode: "iptables",
    oomScoreAdj: 0,
    // Zero leaves a setting alone. The size of the conntrack table is the whole machine's.
    conntrack: { maxPerCore: 0, min: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" },
  });
}

/** Gives the path of the file. Nothing is forwarded, so only the cluster's own names resolve. */
export function writeDnsConfig(folder: string, kubeconfig: string): string {
  const kubernetes = `kubernetes cluster.local in-addr.arpa {\nkubeconfig "${kubeconfig}" kubeneeds-sandbox\n}`;
  return writer(folder)("Corefile", `. {\nbind ${CONTROL_PLANE}\nerrors\n${kubernetes}\n}\n`);
}

/** Writes the files that boot.sh reads. */
export function writeNodeConfig(folder: string, node: NodeAddresses, access: Access, layout: Layout): void {
  const write = writer(folder);
  writeProxyConfig(folder, access, node.name, node.address);
  write("kubelet.kubeconfig", kubeconfigAs(access, `system:node:${node.name}`, ["system:nodes"]));
  write("kubelet.json", kubeletConfig(layout));
  write("containerd.toml", containerdConfig(folder));

  // containerd 1.6 ignores a file with no host table.
  const registry = `"http://${CONTROL_PLANE}:${REGISTRY_PORT}"`;
  for (const host of ["docker.io", "_default"]) {
    write(`registries/${host}/hosts.toml`, `server = ${registry}\n[host.${registry}]\n`);
  }

  const plugins = join(layout.tools.debian, "usr/lib/cni");
  const delay = `[ "$CNI_COMMAND" != ADD ] || sleep "$(cat ${quote(networkCostFile(layout))})"`;
  write("cni/bin/bridge", `#!/bin/sh\n${delay}\nexec ${quote(join(plugins, "bridge"))}\n`, 0o755);
  for (const name of ["host-local", "loopback"]) symlinkSync(join(plugins, name), join(folder, "cni/bin", name));
  const ipam = { type: "host-local", ranges: [[{ subnet: node.pods }]] };
  write("cni/config/pods.conflist", {
    cniVersion: "0.4.0",
    name: "pods",
    plugins: [{ type: "bridge", bridge: "cni0", isDefaultGateway: true, hairpinMode: true, ipam }],
  });
}

function kubeletConfig({ tools }: Layout): object {
  return {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    featureGates: hasImageVolumes(tools) ? { ImageVolume: true } : {},
    // Nothing outside the sandbox can reach its port.
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
    clusterDNS: [CONTROL_PLANE],
    clusterDomain: "cluster.local",
    resolvConf: "",
    cgroupDriver: "cgroupfs",
    failCgroupV1: false,
    failSwapOn: false,
    protectKernelDefaults: true,
    volumePluginDir: "/var/lib/kubelet/volume-plugins",
    // The defaults of these two need CAP_SYS_RESOURCE, which root in a container often lacks.
    oomScoreAdj: 0,
    maxOpenFiles: Number(/Max open files +\d+ +(\d+)/.exec(readFileSync("/proc/self/limits", "utf8"))?.[1]),
    // The disk is the host's, and how full it is says nothing about this node.
    evictionHard: { "memory.available": "100Mi" },
    imageGCHighThresholdPercent: 100,
  };
}

function containerdConfig(folder: string): string {
  const path = (name: string) => JSON.stringify(join(folder, name));
  return `version = 2
# It would write to /opt.
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = ${path("cni/bin")}, conf_dir = ${path("cni/config")} }
registry = { config_path = ${path("registries")} }
`;
}
