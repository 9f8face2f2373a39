import http from "node:http";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Client } from "../../../src/kube/client.ts";
import { listen } from "../../sandbox/network.ts";

/** A client, and a loopback server that misbehaves on the wire in ways that a real API server cannot be made to. */
export async function peer(answer: http.RequestListener) {
  const server = http.createServer(answer);
  const port = await listen(server, "127.0.0.1");
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: "peer", server: `http://127.0.0.1:${port}`, skipTLSVerify: true },
    { name: "a" },
  );
  const client = new Client(config);
  return { client, server, close: () => [client.close(), server.close().closeAllConnections()] };
}
