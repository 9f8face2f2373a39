import type { Versions } from "./versions.ts";

export interface Release {
  url: string;
  /** Either a bare SHA-256, or `sha256sum` output. */
  checksumUrl: string;
  /** The program's path inside a .tar.gz. Without it, the download is the program. */
  member?: string;
}

/** Programs that are versioned and cached together. */
export interface Tool {
  name: string;
  programs: string[];
  conda: { version: string; packages: string[] };
  official: { version: string; release(program: string): Release };
}

export const OFFICIAL_SITES = {
  kubernetes: "https://dl.k8s.io/release",
  etcd: "https://github.com/etcd-io/etcd/releases/download",
  helm: "https://get.helm.sh",
  node: "https://nodejs.org/dist",
};

/** conda-forge's etcd stops at 3.4. */
const ETCD = { conda: "3.4.16", official: "3.5.21" };

const FLUX = "2.8.8";

function platformOf(arch: string): string {
  return `linux-${arch === "x64" ? "amd64" : arch}`;
}

/** Only the tests of other tools use it, so no sandbox waits for it. */
export function fluxTool(site = "https://github.com/fluxcd/flux2/releases/download", arch = process.arch): Tool {
  const prefix = `${site}/v${FLUX}/flux_${FLUX}`;
  const release = {
    url: `${prefix}_${platformOf(arch).replace("-", "_")}.tar.gz`,
    checksumUrl: `${prefix}_checksums.txt`,
    member: "flux",
  };
  return {
    name: "flux",
    programs: ["flux"],
    conda: { version: FLUX, packages: ["flux"] },
    official: { version: FLUX, release: () => release },
  };
}

/** The cluster DNS of real nodes. conda-forge has no later version. */
export function corednsTool(version = "1.8.4", arch = process.arch): Tool {
  const file = `coredns_${version}_${platformOf(arch).replace("-", "_")}.tgz`;
  const url = `https://github.com/coredns/coredns/releases/download/v${version}/${file}`;
  return {
    name: "coredns",
    programs: ["coredns"],
    conda: { version, packages: ["coredns"] },
    official: { version, release: () => ({ url, checksumUrl: `${url}.sha256`, member: "coredns" }) },
  };
}

export function toolsFor({ kubernetes, helm, node }: Versions, sites = OFFICIAL_SITES, arch = process.arch): Tool[] {
  const platform = platformOf(arch);
  const tools: Tool[] = [
    {
      name: "kubernetes",
      programs: ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"],
      conda: { version: kubernetes, packages: ["kubernetes-server", "kubernetes-client"] },
      official: {
        version: kubernetes,
        release(program) {
          const url = `${sites.kubernetes}/v${kubernetes}/bin/${platform.replace("-", "/")}/${program}`;
          return { url, checksumUrl: `${url}.sha256` };
        },
      },
    },
    {
      name: "etcd",
      programs: ["etcd"],
      conda: { version: ETCD.conda, packages: ["etcd"] },
      official: {
        version: ETCD.official,
        release() {
          const [folder, name] = [`${sites.etcd}/v${ETCD.official}`, `etcd-v${ETCD.official}-${platform}`];
          return { url: `${folder}/${name}.tar.gz`, checksumUrl: `${folder}/SHA256SUMS`, member: `${name}/etcd` };
        },
      },
    },
    {
      name: "helm",
      programs: ["helm"],
      conda: { version: helm, packages: ["kubernetes-helm"] },
      official: {
        version: helm,
        release() {
          const url = `${sites.helm}/helm-v${helm}-${platform}.tar.gz`;
          return { url, checksumUrl: `${url}.sha256sum`, member: `${platform}/helm` };
        },
      },
    },
  ];
  if (!node) return tools;
  const [folder, name] = [`${sites.node}/v${node}`, `node-v${node}-linux-${arch}`];
  const release = {
    url: `${folder}/${name}.tar.gz`,
    checksumUrl: `${folder}/SHASUMS256.txt`,
    member: `${name}/bin/node`,
  };
  return [
    ...tools,
    {
      name: "node",
      programs: ["node"],
      conda: { version: node, packages: ["nodejs"] },
      official: { version: node, release: () => release },
    },
  ];
}
