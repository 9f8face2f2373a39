import http from "node:http";
import { gzipSync } from "node:zlib";
import { connect } from "../../../src/kube/connect.ts";
import { RetryingClient } from "../../../src/kube/retrying-client.ts";
import { kubeconfigFile, peer } from "./support.ts";

let open: Awaited<ReturnType<typeof peer>> | undefined;
afterEach(() => open?.close());

/** A peer that refuses the first request with `code`, or cuts its connection for 0. */
async function refusingOnce(code: number, headers = {}) {
  let requests = 0;
  open = await peer(({ socket }, response) => {
    if (requests++ > 0) return response.end("{}");
    return code ? response.writeHead(code, headers).end() : socket.destroy();
  });
  return open;
}

test.each([
  ["get", 429, {}, true],
  ["post", 429, {}, true],
  ["post", 503, { "retry-after": 0.01 }, true],
  ["get", 504, {}, true],
  ["get", 0, {}, true],
  ["post", 504, {}, false],
  ["post", 0, {}, false],
  ["get", 503, {}, false],
  ["get", 403, {}, false],
] as const)("a %s that meets %i %j is repeated: %s", async (method, code, headers, repeated) => {
  const client = new RetryingClient((await refusingOnce(code, headers)).config, undefined);
  const [outcome] = await Promise.allSettled([client[method]("/", {})]);
  client.close();
  expect(outcome.status).toBe(repeated ? "fulfilled" : "rejected");
});

test("it gives up with the API server's last answer, having warned once", async () => {
  open = await peer((_, response) => response.writeHead(429).end());
  const warnings: string[] = [];
  const client = new RetryingClient(open.config, undefined, { retryMs: 300, onWarning: (line) => warnings.push(line) });
  await expect(client.get("/")).rejects.toMatchObject({ code: 429 });
  client.close();
  expect(warnings).toEqual(["the API server is overloaded (429); trying again"]);
});

test("closing it ends a pause", async () => {
  const { config } = await refusingOnce(429, { "retry-after": 600 });
  const client: RetryingClient = new RetryingClient(config, undefined, { onWarning: () => client.close() });
  await expect(client.get("/")).rejects.toMatchObject({ name: "AbortError" });
});

test("a connection that never opens is reported at the agent's timeout", async () => {
  const { config } = await refusingOnce(0);
  config.loadFromClusterAndUser({ name: "a", server: "http://localhost:1", skipTLSVerify: true }, { name: "a" });
  const client = new RetryingClient(config, new http.Agent({ timeout: 50, lookup: () => {} }));
  await expect(client.get("/")).rejects.toThrow("cannot reach the API server at localhost:1");
});

test.each([
  ["a command's client", true, {}, "gzip"],
  ["one with disable-compression", true, { "disable-compression": "yes" }, "none"],
  ["the gate's", false, {}, "none"],
])("which encoding %s asks for", async (_name, retry, cluster, encoding) => {
  open = await peer(({ headers }, response) => {
    if (!headers["accept-encoding"]) return response.end('"none"');
    response.setHeader("content-encoding", "gzip").end(gzipSync('"gzip"'));
  });
  const { client } = connect({ kubeconfig: kubeconfigFile({ server: open.url, ...cluster }), retry });
  expect(await client.get("/").finally(() => client.close())).toBe(encoding);
});
