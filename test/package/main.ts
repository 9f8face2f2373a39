// Installs the last commit as a user would, outside the checkout, and runs what was installed. It needs the npm registry.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildRelease, must, PACKAGE, pathWithNpm12, scratch } from "../release/support.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { ROOT } from "../sandbox/names.ts";
import { run } from "../sandbox/processes.ts";
import { holdAndRelease } from "./main-job.ts";

const MOST_MB = 45;
const NEEDED =
  /^(dist\/.*\.(js|d\.ts|licences\.txt)|dist\/ui\/assets\/.*|helm\/adopt\/plugin\.yaml|helm\/kubeneeds\/crds\/.*|package\.json|(README|CHANGELOG)\.md|node_modules\/.*)$/;
const POD = JSON.stringify({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { annotations: { "kubeneeds.io/needs": "nodes" } },
});

/** `folder` holds the node_modules that the package is installed in, and `bin` has its commands. */
async function install(name: string, source: string, flags: string[], env = process.env) {
  const prefix = scratch();
  const quietly = ["--prefer-offline", "--no-audit", "--no-fund"];
  await must("npm", ["install", ...flags, "--prefix", prefix, ...quietly, source], { cwd: prefix, env });
  const global = flags.includes("--global");
  const folder = join(prefix, global ? "lib" : "");
  const files = readdirSync(join(folder, "node_modules/kubeneeds"), { recursive: true, encoding: "utf8" });
  assert.deepEqual(
    files.filter((path) => /\.\w+$/.test(path) && !NEEDED.test(path)),
    [],
  );
  const megabytes = parseInt(await must("du", ["--summarize", "--block-size=1MB", prefix]));
  assert.ok(megabytes < MOST_MB, `${name} takes ${megabytes} MB`);
  console.log(`${name} takes ${megabytes} MB on disk`);
  return { name, folder, bin: join(prefix, global ? "bin" : "node_modules/.bin") };
}

async function runCommands(bin: string, base: NodeJS.ProcessEnv): Promise<void> {
  const options = { cwd: bin, env: { ...base, PATH: `${bin}:${base.PATH}` }, input: POD };
  const kubeneeds = join(bin, "kubeneeds");
  assert.match(await must("kubectl", ["needs", "--help"], options), /^Usage: kubectl needs/);
  assert.match(await must(kubeneeds, ["lint", "-f", "-"], options), /no findings/);
  assert.match(await must(kubeneeds, ["wait", "-f", "-", "--timeout", "30s"], options), /needs nodes: ready/);
}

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
}

const clone = scratch();
await must("git", ["clone", "--quiet", ROOT, clone]);
const url = `git+${pathToFileURL(clone)}`;
const packed = (await must("npm", ["pack", "--silent"], { cwd: clone })).trim().split("\n").at(-1) ?? "";
const released = join(await buildRelease("--image=kubeneeds"), `kubeneeds-${PACKAGE.version}.tgz`);
const npm12 = { ...process.env, PATH: await pathWithNpm12() };
const installs = [
  await install("npm pack's tarball", join(clone, packed), ["--global"]),
  await install("the release's tarball on npm 12", released, ["--global"], npm12),
  await install("the git URL", url, ["--allow-git=root"]),
  // These are the flags in docs/guides/install.md.
  await install("the git URL on npm 12", url, ["--global", "--install-links", "--allow-git=root"], npm12),
];
const sandbox = await launchSandbox({ install: false });
try {
  for (const { name, folder, bin } of installs) {
    await runCommands(bin, sandbox.env);
    await holdAndRelease(sandbox, join(folder, "node_modules/kubeneeds"));
    await importFrom(folder, sandbox.env);
    console.log(`${name} lints, waits, holds and releases a pod, and serves a TypeScript program`);
  }
} finally {
  await sandbox.shutDown();
}
