// Installs the last commit as a user would, outside the checkout, and runs what was installed. It needs the npm registry.
import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { eventually } from "../sandbox/eventually.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { ROOT } from "../sandbox/names.ts";
import { listen } from "../sandbox/network.ts";
import { run, type RunOptions, startDaemon, tail } from "../sandbox/processes.ts";

const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-package-"));
const POD = JSON.stringify({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { annotations: { "kubeneeds.io/needs": "nodes" } },
});

async function must(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, { cwd: scratch, ...options });
  assert.equal(code, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/** Gives the folder with the commands. */
async function install(name: string, source: string, global: boolean): Promise<string> {
  const prefix = join(scratch, name);
  await must("npm", [
    "install",
    `--global=${global}`,
    "--prefix",
    prefix,
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    source,
  ]);
  const modules = join(prefix, global ? "lib" : "", "node_modules");
  const files = readdirSync(join(modules, "kubeneeds"), { recursive: true, encoding: "utf8" }).filter((path) =>
    /\.\w+$/.test(path),
  );
  const needed =
    /^(dist\/.*\.(js|d\.ts|licences\.txt)|dist\/ui\/assets\/.*|helm\/adopt\/plugin\.yaml|helm\/kubeneeds\/crds\/.*|package\.json|README\.md|node_modules\/.*)$/;
  assert.deepEqual(
    files.filter((path) => !needed.test(path)),
    [],
  );
  console.log(`installed from ${name}`);
  return global ? join(prefix, "bin") : join(modules, ".bin");
}

async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server, "127.0.0.1");
  server.close();
  return port;
}

async function exercise(bin: string, base: NodeJS.ProcessEnv): Promise<void> {
  const env = { ...base, PATH: `${bin}:${base.PATH}` };
  const kubeneeds = join(bin, "kubeneeds");
  assert.match(await must("kubectl", ["needs", "--help"], { env }), /^Usage: kubectl needs/);
  assert.match(await must(kubeneeds, ["lint", "-f", "-"], { env, input: POD }), /no findings/);
  assert.match(
    await must(kubeneeds, ["wait", "-f", "-", "--timeout", "30s"], { env, input: POD }),
    /needs nodes: ready/,
  );

  const [port, ops, log] = [await freePort(), await freePort(), join(scratch, "serve.log")];
  const flags = ["-n", "kubeneeds", `--port=${port}`, `--ops-port=${ops}`, "--shutdown-seconds=0"];
  const gate = startDaemon(kubeneeds, ["serve", ...flags], log, { env, cwd: scratch });
  try {
    await eventually(async () => assert.ok((await fetch(`http://127.0.0.1:${ops}/readyz`)).ok)).catch(() =>
      assert.fail(tail(log)),
    );
  } finally {
    await gate.stop(5000);
  }
  console.log(`${kubeneeds} lints, waits and serves`);
}

/** `folder` holds the node_modules that the package was installed in. */
async function importFrom(folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  copyFileSync(`${ROOT}test/package/consumer.mts`, join(folder, "consumer.mts"));
  const strict = ["--strict", "--exactOptionalPropertyTypes", "--noUncheckedIndexedAccess", "--module", "nodenext"];
  const node = ["--lib", "es2023", "--types", "node", "--typeRoots", `${ROOT}node_modules/@types`];
  await must(`${ROOT}node_modules/.bin/tsc`, [...strict, ...node, "consumer.mts"], { cwd: folder });
  const result = await run(process.execPath, ["consumer.mjs"], {
    cwd: folder,
    env,
    signal: AbortSignal.timeout(60_000),
  });
  assert.deepEqual(result, { code: 0, stdout: "", stderr: "" });
  console.log(`a TypeScript program in ${folder} compiles and runs`);
}

try {
  const clone = join(scratch, "clone");
  await must("git", ["clone", "--quiet", ROOT, clone]);
  const tarball = (await must("npm", ["pack", "--silent"], { cwd: clone })).trim().split("\n").at(-1) ?? "";
  const bins = [
    await install("tarball", join(clone, tarball), true),
    await install("git", `git+${pathToFileURL(clone)}`, false),
  ];
  const sandbox = await launchSandbox();
  try {
    for (const bin of bins) await exercise(bin, sandbox.env);
    for (const folder of ["tarball/lib", "git"]) await importFrom(join(scratch, folder), sandbox.env);
  } finally {
    await sandbox.shutDown();
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
