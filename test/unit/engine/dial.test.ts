import { once } from "node:events";
import { createServer as httpServer, type RequestListener } from "node:http";
import { createServer as httpsServer } from "node:https";
import { createServer } from "node:net";
import { Worker } from "node:worker_threads";
import { dial } from "../../../src/engine/probes/dial.ts";
import { Resolver } from "../../../src/engine/probes/resolver.ts";
import { addressNeed } from "../../../src/needs/address.ts";
import { AllowList } from "../../../src/engine/probes/allow-list.ts";
import { seen } from "../../../src/core/binding/finding.ts";
import { eventually } from "../../sandbox/eventually.ts";
import { closedPort, listener } from "../../sandbox/listener.ts";
import { fresh, HOST } from "../tls/support.ts";

const LIMITS = { resolveMs: 5000, connectMs: 5000, answerMs: 5000 };
const LOOPBACK = new Resolver(new AllowList(["127.0.0.1/32"]), async () => ["127.0.0.1"]);

async function probed(text: string, { resolver = LOOPBACK, answerMs = LIMITS.answerMs } = {}): Promise<string> {
  const outcome = await dial(addressNeed(text)!, resolver, { limits: { ...LIMITS, answerMs } });
  return `${outcome.state}: ${seen(outcome)}`;
}

const serving = (handle: RequestListener) => listener(httpServer(handle));
const saying = (text: string) => listener(createServer((socket) => socket.once("data", () => socket.end(text))));

test("a port accepts or refuses, and is sent nothing", async () => {
  const received: Buffer[] = [];
  const port = await listener(createServer((socket) => socket.on("data", (data) => received.push(data))));
  expect(await probed(`tcp/${port.address}`)).toBe("ready: accepts connections");
  await eventually(() => expect([port.connections(), port.openSockets(), received]).toEqual([1, 0, []]));
  await port.close();
  expect(await probed(`tcp/${port.address}`)).toBe("waiting: connection refused");
  expect(await probed(`http://db.test:${port.port}`)).toBe("waiting: connection refused");
});

test.each([
  ["HTTP/1.1 204 No Content\r\n\r\n", "ready: answers 204"],
  ["HTTP/1.1 503 private words\r\n\r\nprivate words", "waiting: answers 503"],
  ["HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", "waiting: answers 101"],
  ["HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n", "ready: answers 200"],
  ["HTTP/1.1 102 Processing\r\n\r\n".repeat(50), "waiting: the answer is not HTTP"],
  [`HTTP/1.1 200 OK\r\nX: ${"a".repeat(100_000)}`, "waiting: the answer is not HTTP"],
  ["SSH-2.0-private\r\n", "waiting: the answer is not HTTP"],
  ["", "waiting: the connection closed with no answer"],
])("answer %# is told in our own words", async (answer, expected) => {
  expect(await probed(`http://${(await saying(answer)).address}`)).toBe(expected);
});

test("the request is a bare GET, and a redirect is not followed", async () => {
  const elsewhere = await listener();
  const requests: unknown[] = [];
  const { port } = await serving(({ method, url, headers }, response) => {
    requests.push([method, url, headers.host, Object.keys(headers).sort()]);
    response.writeHead(302, { location: `http://${elsewhere.address}/` }).end();
  });
  expect(await probed(`http://api.test:${port}/a?b=c`)).toBe("waiting: answers 302: redirects are not followed");
  expect(requests).toEqual([["GET", "/a?b=c", `api.test:${port}`, ["accept", "connection", "host", "user-agent"]]]);
  expect(elsewhere.connections()).toBe(0);
});

test("an endless body is not read", async () => {
  let sent = 0;
  const server = await serving((_, response) => {
    const more = () =>
      response.write(Buffer.alloc(1 << 16), (error) => error || ((sent += 1 << 16), setImmediate(more)));
    more();
  });
  expect(await probed(`http://${server.address}`)).toBe("ready: answers 200");
  await eventually(() => expect(server.openSockets()).toBe(0));
  // No more than the kernel's socket buffers can take.
  expect(sent).toBeLessThan(16 << 20);
});

test.each(["http", "https"])("a peer that never answers %s is left at the limit", async (scheme) => {
  const server = await listener();
  expect(await probed(`${scheme}://${server.address}`, { answerMs: 100 })).toMatch(/^waiting: no answer: .*timed out/);
  await eventually(() => expect([server.connections(), server.openSockets()]).toEqual([1, 0]));
});

test("a port whose handshake never completes is left at the limit", async () => {
  // A listener that never accepts: once its backlog is full, the kernel drops further SYNs.
  const script = `const server = require("node:net").createServer().listen(0, "127.0.0.1", 1, () => {
    require("node:worker_threads").parentPort.postMessage(server.address().port);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20_000);
  })`;
  const worker = new Worker(script, { eval: true });
  const [port] = await once(worker, "message");
  const limits = { ...LIMITS, connectMs: 100 };
  await eventually(async () =>
    expect(seen(await dial(addressNeed(`tcp/127.0.0.1:${port}`)!, LOOPBACK, { limits }))).toBe(
      "no answer: the connection timed out",
    ),
  );
  await worker.terminate();
});

test("headers that trickle in do not extend the limit", async () => {
  const server = await listener(
    createServer((socket) => {
      socket.resume().write("HTTP/1.1 200 OK\r\nX: ");
      const timer = setInterval(() => socket.write("a"), 10);
      socket.on("close", () => clearInterval(timer));
    }),
  );
  expect(await probed(`http://${server.address}`, { answerMs: 100 })).toMatch(/timed out/);
  await eventually(() => expect(server.openSockets()).toBe(0));
});

test("a bad certificate differs from a port that speaks no TLS", async () => {
  const { files } = await fresh();
  const untrusted = await listener(
    httpsServer({ cert: files["tls.crt"], key: files["tls.key"] }, (_, response) => response.end()),
  );
  expect(await probed(`https://${HOST}:${untrusted.port}`)).toBe(
    "waiting: the certificate does not verify: UNABLE_TO_VERIFY_LEAF_SIGNATURE",
  );
  const plain = await serving((_, response) => response.end());
  expect(await probed(`https://${plain.address}`)).toMatch(/^waiting: the TLS handshake failed/);
}, 30_000);

test("the address that was checked is the one dialled", async () => {
  const allowed = await listener();
  const barred = await listener(undefined, "127.0.0.2", allowed.port);
  const answers = [["127.0.0.2", "127.0.0.1"], ["127.0.0.2"]];
  const resolver = new Resolver(new AllowList(["db.test", "127.0.0.1/32"]), async () => answers.shift() ?? []);
  expect(await probed(`tcp/db.test:${barred.port}`, { resolver })).toBe("ready: accepts connections");
  expect(await probed(`tcp/db.test:${barred.port}`, { resolver })).toMatch(/^unknown: .*loopback/);
  expect(await probed(`tcp/${barred.address}`, { resolver })).toMatch(/^unknown: the gate may not probe/);
  await eventually(() => expect([allowed.connections(), barred.connections()]).toEqual([1, 0]));
});

test("a name's second address is tried when its first refuses", async () => {
  const { port } = await closedPort();
  await listener(undefined, "127.0.0.2", port);
  const resolver = new Resolver("any", async () => ["127.0.0.1", "127.0.0.2"]);
  expect(await probed(`tcp/db.test:${port}`, { resolver })).toBe("ready: accepts connections");
});

test("an aborted probe closes its connection", async () => {
  const [server, stop] = [await listener(), new AbortController()];
  const limits = { ...LIMITS, answerMs: 60_000 };
  const outcome = dial(addressNeed(`https://${server.address}`)!, LOOPBACK, { limits, signal: stop.signal });
  await eventually(() => expect(server.openSockets()).toBe(1));
  stop.abort();
  expect(await outcome).toMatchObject({ state: "waiting" });
  await eventually(() => expect(server.openSockets()).toBe(0));
});
