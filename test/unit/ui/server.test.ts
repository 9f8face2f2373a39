import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { servePage } from "../../../src/ui/server.ts";
import { commandLine } from "../../../src/util/command-line.ts";
import { MAIN } from "../../sandbox/names.ts";
import { startPage } from "../../sandbox/page.ts";
import { run } from "../../sandbox/processes.ts";

const assets = mkdtempSync(join(tmpdir(), "kubeneeds-page-"));
const update = (title) => ({ view: { title, flags: [], nodes: [], causes: [] } });
let server;

beforeAll(async () => {
  writeFileSync(join(assets, "index.html"), "the page");
  writeFileSync(join(assets, "pod.yaml"), "{apiVersion: v1, kind: Pod, metadata: {name: a}}");
  server = await servePage({ port: 0, assets, events: () => Promise.reject(new Error("the API server is down")) });
  server.publish(update("first"));
});
afterAll(() => [server.close(), rmSync(assets, { recursive: true })]);

async function ask(path, options = {}) {
  const [response] = await once(request(new URL(path, server.url), { agent: false, ...options }).end(), "response");
  return response;
}

test("the printed URL is on loopback, and serves the page under a strict policy", async () => {
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  const response = await ask("");
  expect(await text(response)).toBe("the page");
  expect(response.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(response.headers["content-security-policy"]).not.toContain("unsafe");
  expect(response.headers["referrer-policy"]).toBe("no-referrer");
});

test.each([
  ["no token", "/", {}, 403],
  ["no token, for the data", "/updates", {}, 403],
  ["the token of an earlier run", `/${"0".repeat(32)}/updates`, {}, 403],
  ["another Host", "updates", { headers: { host: "localhost" } }, 403],
  ["a write", "updates", { method: "POST" }, 405],
  ["a failed read of Events", "events?id=x", {}, 500],
])("%s gets one plain line", async (_name, path, options, code) => {
  const response = await ask(path, options);
  expect([response.statusCode, (await text(response)).trimEnd()]).toEqual([code, expect.stringMatching(/^[^\n<]+$/)]);
});

test("a page gets the latest update at once, and then each that differs", async () => {
  const response = await ask("updates");
  for (const title of ["first", "two\nlines"]) server.publish(update(title));
  const titles = [];
  for await (const line of createInterface(response))
    if (line.startsWith("data: ") && titles.push(JSON.parse(line.slice(6)).view.title) === 2) break;
  response.destroy();
  expect(titles).toEqual(["first", "two\nlines"]);
});

test("the built command serves its page and the libraries' licences, and ends cleanly", async () => {
  const page = await startPage(["-f", join(assets, "pod.yaml")], {});
  const [script, licences] = await Promise.all(
    ["main.js", "licences.txt"].map((file) => ask(page.url + file).then(text)),
  );
  expect(await page.stop()).toEqual({ code: 0, stderr: "" });
  expect(script).toContain("Root causes");
  for (const name of ["preact", "@dagrejs/dagre", "@dagrejs/graphlib"])
    expect(licences).toMatch(RegExp(`^${name} `, "m"));
}, 60_000);

test.each([
  ["--port 70000", "A port is a number"],
  ["-A -f pod.yaml", "cannot be used with"],
  ["-f absent.yaml", "no such file"],
  ["-f pod.yaml --port PORT", "it is in use; pick another with --port"],
])(
  "ui %s is one line and exit code 2",
  async (args, words) => {
    const typed = args.replace("PORT", new URL(server.url).port).split(" ");
    const { code, stderr } = await run(process.execPath, [MAIN, "ui", "--no-open", ...typed], { cwd: assets, env: {} });
    expect([code, ...stderr.split("\n")]).toEqual([2, expect.stringContaining(words), ""]);
  },
  60_000,
);

test("ui says so while the API server does not answer", async () => {
  const silent = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
  await once(silent, "listening");
  const kubeconfig = join(assets, "kubeconfig");
  const config = {
    "current-context": "far",
    contexts: [{ name: "far", context: { cluster: "far", user: "me" } }],
    clusters: [{ name: "far", cluster: { server: `https://127.0.0.1:${silent.address().port}` } }],
    users: [{ name: "me", user: {} }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const child = spawn(process.execPath, [MAIN, "ui", "--no-open", "--kubeconfig", kubeconfig], { env: {} });
  const [line] = await once(createInterface(child.stderr), "line").finally(() => [child.kill(), silent.close()]);
  expect(line).toBe("warning: the API server of context far has not answered yet; still waiting");
}, 60_000);

test("a shell reads a copied command back as its arguments", async () => {
  const args = ["pods -l 'tier in (a,b)'", "$HOME", "", "two  spaces", "*", "job/migrate"];
  const { stdout } = await run("sh", ["-c", commandLine(["printf", "%s\\n", ...args])]);
  expect(stdout).toBe(`${args.join("\n")}\n`);
});
