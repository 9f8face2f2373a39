import https from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Client } from "../../../src/kube/client.ts";
import { listen } from "../../sandbox/network.ts";
import { fresh, HOST, resigned } from "../tls/support.ts";

test("the API client trusts a bundle that holds only the server's intermediate, and no other CA", async () => {
  const [{ ca, files }, root, stranger] = await Promise.all([fresh(), fresh(), fresh()]);
  const server = https.createServer({ cert: files["tls.crt"], key: files["tls.key"] }, (_, out) => out.end("{}"));
  const port = await listen(server, "127.0.0.1");
  const getTrusting = (pem: string) => {
    const config = new KubeConfig();
    const cluster = { name: "a", server: `https://127.0.0.1:${port}`, tlsServerName: HOST, caData: btoa(pem) };
    config.loadFromClusterAndUser(cluster, { name: "a" });
    const client = new Client(config);
    return client.get("/").finally(() => client.close());
  };
  try {
    expect(await getTrusting(resigned(ca.cert, root.ca))).toEqual({});
    await expect(getTrusting(stranger.ca.cert)).rejects.toThrow("certificate");
  } finally {
    server.close().closeAllConnections();
  }
});
