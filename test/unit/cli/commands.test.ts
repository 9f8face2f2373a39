import { once } from "node:events";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import https from "node:https";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { issueCa, issueServing } from "../../../src/tls/issue.ts";
import { startKubeneeds } from "../../cluster/support/running.ts";
import { listener } from "../../sandbox/listener.ts";
import { MAIN } from "../../sandbox/names.ts";
import { run } from "../../sandbox/processes.ts";

// These run the built program, with no kubeconfig within reach.
const home = mkdtempSync(join(tmpdir(), "kubeneeds-cli-"));
const env = { PATH: process.env.PATH, HOME: home };
const SLOW = 60_000;
afterAll(() => rmSync(home, { recursive: true }));

const kubeneeds = (args, options = {}) =>
  run(process.execPath, [MAIN, ...args.split(" ")], { env, cwd: home, ...options });

function calledAs(name, args, more = {}) {
  symlinkSync(MAIN, join(home, name));
  return run(process.execPath, [join(home, name), ...args], { env: { ...env, ...more } });
}

test.concurrent.each([
  ["chekc", "Did you mean check?"],
  ["check", "name a need"],
  ["check service/a/b", "write service/b -n a"],
  ["check service/a -n x -n y", "applies to the whole command"],
  ["check service/a", "cannot load the kubeconfig: there is none"],
  ["wait service/a --timeout 30", "a number and a unit"],
  ["wait service/a --", "no command follows --"],
  ["lint -f absent.yaml", "absent.yaml: no such file"],
])(
  "%s is one line and exit code 2",
  async (args, words) => {
    const { code, stderr } = await kubeneeds(args);
    expect(stderr.split("\n")).toEqual([expect.stringContaining(words), ""]);
    expect(code).toBe(2);
  },
  SLOW,
);

test.concurrent(
  "a broken kubeconfig is not quoted",
  async () => {
    writeFileSync(join(home, "broken"), "users:\n- user: {token: hunter2\n");
    const { stderr } = await kubeneeds("check nodes --kubeconfig broken");
    expect(stderr).toMatch(/^error: cannot load the kubeconfig: broken:\d is not a valid kubeconfig\n$/);
  },
  SLOW,
);

test.concurrent(
  "every command's help has examples, under the name that it was called by",
  async () => {
    const { stdout } = await calledAs("kubectl-needs", ["--help"]);
    expect(stdout).toContain("Usage: kubectl needs");
    const commands = [...stdout.matchAll(/^ {2}([a-z-]+) \[options\]/gm)].map(([, name]) => name);
    expect(commands).toEqual(expect.arrayContaining(["check", "wait", "lint", "entrypoint", "ensure-crd"]));
    for (const name of commands) expect((await kubeneeds(`${name} --help`)).stdout).toMatch(/\nExamples:\n {2}# /);
  },
  SLOW,
);

test.concurrent(
  "lint gives file and line, and loads no Kubernetes client",
  async () => {
    const input =
      "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  annotations:\n    kubeneeds.io/needs: |\n      job/a\n      job/\n";
    const { code, stdout, stderr } = await kubeneeds("lint -f -", { input, env: { ...env, NODE_DEBUG: "esm" } });
    expect(stdout).toMatch(/^<stdin>:8: error: pod\/a: .*\[syntax\]\n1 finding in 1 object\n$/);
    expect([code, stderr.includes("commander"), stderr.includes("@kubernetes")]).toEqual([1, true, false]);
  },
  SLOW,
);

test.concurrent(
  "wait dials a port until it opens, then passes signals to the command",
  async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address();
    await once(server.close(), "close");
    const script = "process.on('SIGTERM', () => process.exit(9)); console.log('serving'); setTimeout(() => {}, 30000)";
    const wait = startKubeneeds(["wait", `tcp/127.0.0.1:${port}`, "--", process.execPath, "-e", script], env);
    await wait.prints("waiting (connection refused)");
    server.listen(port, "127.0.0.1").unref();
    await wait.prints("serving");
    wait.child.kill("SIGTERM");
    expect(await wait.ended).toMatchObject({ code: 9 });
    expect(await kubeneeds(`wait tcp/127.0.0.1:${port} -- ./absent`)).toMatchObject({ code: 127 });
    server.close();
  },
  SLOW,
);

test.concurrent(
  "check verifies an https certificate, and needs no cluster for a URL",
  async () => {
    const ca = await issueCa(3600_000);
    const { "tls.crt": cert, "tls.key": key } = await issueServing(ca, ["localhost"], 3600_000);
    const { port, address, close } = await listener(https.createServer({ cert, key }, (_, response) => response.end()));
    writeFileSync(join(home, "ca.crt"), ca.cert);
    const trusting = { env: { ...env, NODE_EXTRA_CA_CERTS: join(home, "ca.crt") } };
    const { code, stdout } = await kubeneeds(`check https://localhost:${port} https://${address} -o json`, trusting);
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject([
      { state: "ready", reason: "answers 200" },
      { state: "waiting", reason: "the certificate does not verify", detail: "ERR_TLS_CERT_ALTNAME_INVALID" },
    ]);
    await close();
  },
  SLOW,
);

test.concurrent(
  "entrypoint waits for a path, and ends on SIGTERM",
  async () => {
    const waitingFor = (name) =>
      startKubeneeds("entrypoint", { ...env, DEPENDENCY_SOCKET: join(home, name), COMMAND: "echo all done" });
    const [met, stopped] = [waitingFor("soon"), waitingFor("never")];
    await Promise.all([met.prints("soon: missing"), stopped.prints("never: missing")]);
    writeFileSync(join(home, "soon"), "");
    stopped.child.kill("SIGTERM");
    expect(await met.ended).toEqual({ code: 0, output: expect.stringMatching(/all done\n$/) });
    expect(await stopped.ended).toMatchObject({ code: 143 });
  },
  SLOW,
);

test.concurrent(
  "as kubernetes-entrypoint, malformed JSON names its variable and runs nothing",
  async () => {
    const result = await calledAs("kubernetes-entrypoint", [], { DEPENDENCY_POD_JSON: "[{", COMMAND: "echo started" });
    expect(result).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/^error: DEPENDENCY_POD_JSON is not valid JSON/),
    });
  },
  SLOW,
);
