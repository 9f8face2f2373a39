import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../names.ts";
import { unpackDebianTools } from "./debian.ts";
import type { Progress } from "./download.ts";
import { cacheFolder, provideBinaries } from "./provide.ts";
import { corednsTool, toolsFor } from "./tools.ts";
import { parseVersions } from "./versions.ts";

/** What real nodes need besides the control plane's binaries. */
export interface NodeTools {
  kubelet: string;
  "kube-proxy": string;
  coredns: string;
  /** The Node.js of the images. */
  node: string;
  /** Where Debian's packages are unpacked. */
  debian: string;
  /** The 34 of Kubernetes 1.34. */
  minor: number;
}

/** The program for the Node release that the Dockerfile's base image has. */
export async function imageNode(progress: Progress = { say: console.error }): Promise<string> {
  const major = /node:(\d+)/.exec(readFileSync(`${ROOT}Dockerfile`, "utf8"))![1];
  const tools = toolsFor(parseVersions(`node=${major}`)).filter(({ name }) => name === "node");
  return (await provideBinaries({ ...process.env, KUBENEEDS_BINARIES: "" }, progress, tools)).node;
}

/** These never come from `KUBENEEDS_BINARIES`. */
export async function provideNodeTools(env: NodeJS.ProcessEnv, progress: Progress): Promise<NodeTools> {
  const versions = parseVersions(env.KUBENEEDS_VERSIONS);
  const kubernetes = toolsFor(versions).find(({ name }) => name === "kubernetes")!;
  const tools = [{ ...kubernetes, programs: ["kubelet", "kube-proxy"] }, corednsTool()];
  const programs: Record<string, string> = await provideBinaries({ ...env, KUBENEEDS_BINARIES: "" }, progress, tools);
  const debian = join(cacheFolder(env), "debian", "container-tools");
  await unpackDebianTools(debian, progress);
  const { kubelet, "kube-proxy": proxy, coredns } = programs;
  const minor = Number(versions.kubernetes.split(".")[1]);
  return { kubelet, "kube-proxy": proxy, coredns, node: await imageNode(progress), debian, minor };
}
