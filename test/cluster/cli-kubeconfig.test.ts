import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { pipeline } from "node:stream";
import { issueCa, issueServing } from "../../src/tls/issue.ts";
import { kubeconfigText } from "../sandbox/kubeconfig-text.ts";
import { listen } from "../sandbox/network.ts";
import { apply, configMap, create, eventually, kubectl, kubeneeds, namespace, ref, unique } from "./support/index.ts";
import { adminAccess, plainFront, privateFile } from "./support/kubeconfigs.ts";

const { server, ca, token } = adminAccess();
const trust = { "certificate-authority-data": Buffer.from(ca).toString("base64") };
const direct = { server: server.origin, ...trust };
// No resolver knows this name, so only a proxy can lead to it.
const hidden = { server: "https://api.cluster.invalid", "tls-server-name": "kubernetes.default", ...trust };
const NO_PROXIES = { HTTPS_PROXY: "", https_proxy: "", HTTP_PROXY: "", http_proxy: "", NO_PROXY: "", no_proxy: "" };

function toApiServer(socket: net.Socket): void {
  pipeline(socket, net.connect(Number(server.port), server.hostname), socket, () => {});
}

function onConnect({ headers }: http.IncomingMessage, socket: net.Socket) {
  socket.on("error", () => {});
  if (headers["proxy-authorization"] !== `Basic ${btoa("me:s3cr@t")}`) return socket.end("HTTP/1.1 407 Who?\r\n\r\n");
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  toApiServer(socket);
}

const tunnel = http.createServer().on("connect", onConnect);
const secureTunnel = https.createServer().on("connect", onConnect);
const socks = net.createServer(async (socket) => {
  socket.on("error", () => {});
  await once(socket, "data");
  socket.write(Buffer.from([5, 0]));
  await once(socket, "data");
  socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  toApiServer(socket);
});

let ns: string, proxy: string, socksProxy: string, front: Awaited<ReturnType<typeof plainFront>>;
let behindSecureProxy: object;
const plainCredentials: string[] = [];
beforeAll(async () => {
  ns = await namespace();
  await apply(configMap(ns, "here", { key: "value" }));
  proxy = `me:s3cr%40t@127.0.0.1:${await listen(tunnel, "127.0.0.1")}`;
  // kubectl checks an https:// proxy against the kubeconfig's CA and tls-server-name.
  const files = await issueServing(await issueCa(3_600_000), ["127.0.0.1", hidden["tls-server-name"]], 3_600_000);
  secureTunnel.setSecureContext({ cert: files["tls.crt"], key: files["tls.key"] });
  behindSecureProxy = {
    ...hidden,
    "certificate-authority-data": btoa(`${ca}\n${files["ca.crt"]}`),
    "proxy-url": `https://me:s3cr%40t@127.0.0.1:${await listen(secureTunnel, "127.0.0.1")}`,
  };
  socksProxy = `socks5://127.0.0.1:${await listen(socks, "127.0.0.1")}`;
  front = await plainFront(({ headers }) => headers.authorization && plainCredentials.push(headers.authorization));
});
afterAll(() => [tunnel.close(), secureTunnel.close(), socks.close(), front.close()]);

const look = () => `wait cm/here --for=jsonpath={.data.key}=value --timeout=20s -n ${ns}`;
const through = (text: string | Buffer, env = {}) => ({
  env: { ...NO_PROXIES, ...env, KUBECONFIG: privateFile(text) },
  signal: AbortSignal.timeout(30_000),
});

test.concurrent.each<[string, () => ReturnType<typeof through>]>([
  [
    "HTTPS_PROXY, with a password",
    () => through(kubeconfigText(hidden, { token }), { HTTPS_PROXY: `http://${proxy}` }),
  ],
  ["https_proxy, with no scheme", () => through(kubeconfigText(hidden, { token }), { https_proxy: proxy })],
  [
    "proxy-url, which outranks NO_PROXY",
    () => through(kubeconfigText({ ...hidden, "proxy-url": `http://${proxy}` }, { token }), { NO_PROXY: "*" }),
  ],
  ["an https:// proxy", () => through(kubeconfigText(behindSecureProxy, { token }))],
  ["a SOCKS proxy", () => through(kubeconfigText({ ...hidden, "proxy-url": socksProxy }, { token }))],
  ["loopback, which is never proxied", () => through(kubeconfigText(direct, { token }), { HTTPS_PROXY: front.url })],
  ["an http:// server, which gets no token", () => through(kubeconfigText({ server: front.url }, { token }))],
  [
    "an http:// server behind HTTP_PROXY",
    () => through(kubeconfigText({ server: "http://api.cluster.invalid" }), { HTTP_PROXY: front.url }),
  ],
  [
    "SSL_CERT_FILE",
    () => through(kubeconfigText({ server: server.origin }, { token }), { SSL_CERT_FILE: privateFile(ca) }),
  ],
  ["a tokenFile", () => through(kubeconfigText(direct, { tokenFile: privateFile(`${token}\n`) }))],
  ["a server with no scheme", () => through(kubeconfigText({ server: new URL(front.url).host }))],
  ["UTF-16", () => through(Buffer.from(`\ufeff${kubeconfigText(direct, { token })}`, "utf16le"))],
])("kubectl and kubeneeds both work with %s", async (_name, options) => {
  const [theirs, ours] = await Promise.all([kubectl(look(), options()), kubeneeds(look(), options())]);
  expect(theirs).toMatchObject({ code: 0 });
  expect(ours).toMatchObject({ code: 0, stderr: "" });
  expect(plainCredentials).toEqual([]);
});

test.concurrent("an unknown CA and a refusing proxy are reported, and the proxy's password is not", async () => {
  const [untrusted, refused] = await Promise.all([
    kubeneeds(`check cm/here -n ${ns}`, through(kubeconfigText({ server: server.origin }, { token }))),
    kubeneeds(
      `check cm/here -n ${ns}`,
      through(kubeconfigText(hidden, { token }), { HTTPS_PROXY: proxy.replace("s3cr", "wrong") }),
    ),
  ]);
  expect(untrusted).toMatchObject({ code: 3, stdout: expect.stringContaining("certificate") });
  expect(refused).toMatchObject({ code: 3, stdout: expect.stringMatching(/proxy.*407/) });
  expect(refused.stdout + refused.stderr).not.toContain("wrong");
});

function plugin(script: string, more = {}, cluster = {}) {
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    interactiveMode: "IfAvailable",
    command: privateFile(`#!/bin/sh\n${script}\n`),
    ...more,
  };
  return through(kubeconfigText({ ...direct, ...cluster }, { exec }));
}

test.concurrent("a plugin whose credential has no expiry runs once, and is told what kubectl tells it", async () => {
  const answer = { apiVersion: "client.authentication.k8s.io/v1", kind: "ExecCredential", status: { token } };
  const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "shop" } }];
  const [theirs, ours] = await Promise.all(
    [kubectl, kubeneeds].map(async (command) => {
      const log = privateFile("");
      const script = `echo "$KUBERNETES_EXEC_INFO" >> ${log}; echo 'log in at the portal' >&2; echo '${JSON.stringify(answer)}'`;
      const result = await command(look(), plugin(script, { provideClusterInfo: true }, { extensions }));
      expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("log in at the portal") });
      return readFileSync(log, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
    }),
  );
  expect(ours).toEqual([theirs[0]]);
  expect(ours[0].spec.cluster).toMatchObject({ server: server.origin, config: { audience: "shop" } });
});

test.concurrent("a plugin's own error is shown", async () => {
  const expired = plugin("echo 'the session has expired' >&2; exit 4");
  const [check, release] = await Promise.all([kubeneeds("check nodes", expired), kubeneeds("release --all", expired)]);
  const words = expect.stringContaining("ended with exit code 4: the session has expired");
  expect(check).toMatchObject({ code: 3, stdout: words });
  expect(release).toMatchObject({ code: 3, stderr: words });
});

test.concurrent("--as and --as-group act with that user's rights", async () => {
  const group = unique("équipe");
  await create({
    ...ref("rbac.authorization.k8s.io/v1", "RoleBinding", ns, "team"),
    roleRef: { kind: "ClusterRole", name: "view" },
    subjects: [{ kind: "Group", name: group }],
  });
  const asMember = `--as ann --as-group other --as-group ${group}`;
  await eventually(async () => expect(await kubectl(`get cm/here -n ${ns} ${asMember}`)).toMatchObject({ code: 0 }));
  const [member, stranger, nobody] = await Promise.all([
    kubeneeds(`${asMember} check cm/here -n ${ns}`),
    kubeneeds(`check cm/here -n ${ns} --as ann`),
    kubeneeds(`check cm/here -n ${ns} --as-group ${group}`),
  ]);
  expect(member).toMatchObject({ code: 0 });
  expect(stranger).toMatchObject({ code: 3, stdout: expect.stringContaining("forbidden") });
  expect(nobody).toMatchObject({ code: 2, stderr: expect.stringContaining("add --as") });
});
