import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { connect } from "../../../src/kube/connect.ts";
import { Client } from "../../../src/kube/client.ts";
import { KubeConfig } from "../../../src/kube/kube-config.ts";
import { agentFor } from "../../../src/kube/proxy.ts";
import { issueCa, issueServing } from "../../../src/tls/issue.ts";
import { listen } from "../../sandbox/network.ts";
import { DAY } from "../tls/support.ts";
import { kubeconfigFile, scratchFile } from "./support.ts";

const API = "api.cluster.invalid";
const servers: net.Server[] = [];
let clusterCa, companyCa, ofCluster, ofCompany, apiPort: number;

async function serve(server: net.Server): Promise<string> {
  servers.push(server);
  return `127.0.0.1:${await listen(server, "127.0.0.1")}`;
}

async function tlsFor(ca, hosts: string[]) {
  const files = await issueServing(ca, hosts, DAY);
  return { cert: files["tls.crt"], key: files["tls.key"] };
}

beforeAll(async () => {
  [clusterCa, companyCa] = await Promise.all([issueCa(DAY), issueCa(DAY)]);
  [ofCluster, ofCompany] = await Promise.all([tlsFor(clusterCa, [API, "127.0.0.1"]), tlsFor(companyCa, ["127.0.0.1"])]);
  const api = https.createServer(ofCluster, ({ url, headers }, response) =>
    setTimeout(() => response.end(JSON.stringify(headers)), url === "/slow" ? 1500 : 0),
  );
  apiPort = Number((await serve(api)).split(":")[1]);
});
afterAll(() => servers.forEach((server) => server.close()));

/** Every tunnel leads to the test's own API server, whatever was asked for. */
const toApi = (socket: Duplex) => pipeline(socket, net.connect(apiPort, "127.0.0.1"), socket, () => {});

async function tunnel(tls?: https.ServerOptions, status = "200 OK") {
  const asked: http.IncomingMessage[] = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on("request", ({ url }, response) => response.end(JSON.stringify({ url })));
  server.on("connect", (request, socket) => {
    asked.push(request);
    socket.on("error", () => {}).write(`HTTP/1.1 ${status}\r\n\r\n`);
    if (status === "200 OK") toApi(socket);
    else socket.end();
  });
  return { url: `${tls ? "https" : "http"}://me:s3cr%40t@${await serve(server)}`, asked };
}

function socks(): Promise<string> {
  const server = net.createServer(async (socket) => {
    for (const reply of [
      [5, 0],
      [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
    ]) {
      await once(socket, "data");
      socket.write(Buffer.from(reply));
    }
    toApi(socket);
  });
  return serve(server).then((address) => `socks5://${address}`);
}

async function getTwice(cluster: object, env: Record<string, string>) {
  const own = { server: `https://${API}`, "certificate-authority-data": btoa(clusterCa.cert), ...cluster };
  const { client } = connect({ kubeconfig: kubeconfigFile(own, { token: "t0ken" }), env, retry: true });
  try {
    await client.get("/");
    return await client.get("/");
  } finally {
    client.close();
  }
}

function slowGet(proxy: string, dialMs: number) {
  const config = new KubeConfig();
  const server = `https://${API}`;
  config.loadFromClusterAndUser({ name: "a", server, caData: btoa(clusterCa.cert) }, { name: "a", token: "t0ken" });
  const client = new Client(
    config,
    agentFor(new URL(server), proxy, dialMs, () => companyCa.cert),
  );
  return client.get("/slow").finally(() => client.close());
}

const trusted = () => ({ SSL_CERT_FILE: scratchFile(companyCa.cert) });
const insecure = { "insecure-skip-tls-verify": true, "certificate-authority-data": undefined };

test.each([
  ["SSL_CERT_FILE", () => [ofCompany, {}, trusted()]],
  ["the kubeconfig's CA, as with kubectl", () => [ofCluster, {}, {}]],
  ["insecure-skip-tls-verify, as with kubectl", () => [ofCompany, insecure, {}]],
])("an https:// proxy is trusted through %s, and its one tunnel hides the token", async (_name, setUp) => {
  const [tls, cluster, env] = setUp();
  const { url, asked } = await tunnel(tls);
  expect(await getTwice(cluster, { ...env, HTTPS_PROXY: url })).toMatchObject({ authorization: "Bearer t0ken" });
  expect(asked).toMatchObject([
    { url: `${API}:443`, headers: { "proxy-authorization": `Basic ${btoa("me:s3cr@t")}` } },
  ]);
  expect(asked[0].headers.authorization).toBeUndefined();
  // An address is no valid server name: Node warns of one, and later versions throw.
  expect(asked[0].socket).toMatchObject({ servername: false });
});

test("an https:// proxy that nothing vouches for is named, and gets no password", async () => {
  const { url, asked } = await tunnel(ofCompany);
  await expect(getTwice({}, { HTTPS_PROXY: url })).rejects.toThrow(/^the proxy did not connect: .*certificate/);
  expect(asked).toEqual([]);
});

test("the roots that vouch for a proxy do not vouch for the API server", async () => {
  const { url } = await tunnel(ofCompany);
  const env = { SSL_CERT_FILE: scratchFile(companyCa.cert + clusterCa.cert), HTTPS_PROXY: url };
  await expect(getTwice({ "certificate-authority-data": btoa(companyCa.cert) }, env)).rejects.toThrow(
    /^(?!the proxy).*certificate/,
  );
});

test("an http:// server is reached through an https:// proxy", async () => {
  const env = { ...trusted(), HTTP_PROXY: (await tunnel(ofCompany)).url };
  expect(await getTwice({ server: `http://${API}` }, env)).toEqual({ url: `http://${API}/` });
});

test("a proxy is asked for an IPv6 server in brackets", async () => {
  const { url, asked } = await tunnel();
  await getTwice({ server: "https://[2001:db8::1]:6443", "tls-server-name": API }, { HTTPS_PROXY: url });
  expect(asked).toMatchObject([{ url: "[2001:db8::1]:6443" }]);
});

test.each(["403 Forbidden", "404 Not Found"])(
  "a proxy's %s is not taken for the API server's answer",
  async (status) => {
    const { url } = await tunnel(undefined, status);
    await expect(getTwice({}, { HTTPS_PROXY: url })).rejects.toThrow(
      `the proxy did not connect: it answered ${status}`,
    );
  },
);

test("a proxy that never answers is named", async () => {
  const silent = await serve(net.createServer((socket) => socket.resume()));
  await expect(slowGet(silent, 50)).rejects.toThrow(/^the proxy did not connect: .*timed out/);
});

test.concurrent.each([
  ["http", async () => (await tunnel()).url],
  ["https", async () => (await tunnel(ofCompany)).url],
  ["socks5", socks],
])("through %s, an answer may take longer than the time to connect", async (_name, proxy) => {
  expect(await slowGet(await proxy(), 1000)).toMatchObject({ host: API });
});
