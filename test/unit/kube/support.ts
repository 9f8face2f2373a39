import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Client } from "../../../src/kube/client.ts";
import { kubeconfigText } from "../../sandbox/kubeconfig-text.ts";
import { listen } from "../../sandbox/network.ts";

/** A client, and a loopback server that misbehaves on the wire in ways that a real API server cannot be made to. */
export async function peer(answer: http.RequestListener) {
  const server = http.createServer(answer);
  const url = `http://127.0.0.1:${await listen(server, "127.0.0.1")}`;
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: "peer", server: url, skipTLSVerify: true }, { name: "a" });
  const client = new Client(config);
  return { client, config, server, url, close: () => [client.close(), server.close().closeAllConnections()] };
}

let scratch: string | undefined;
afterAll(() => scratch && rmSync(scratch, { recursive: true }));

export function scratchFile(content: string): string {
  const path = join((scratch ??= mkdtempSync(join(tmpdir(), "kubeneeds-kube-"))), randomUUID());
  writeFileSync(path, content);
  return path;
}

export function kubeconfigFile(cluster: object, user: object = {}): string {
  return scratchFile(kubeconfigText(cluster, user));
}
