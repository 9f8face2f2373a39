// Builds the Dockerfile with buildah, and runs the image against a sandbox. Needs root, or `buildah unshare`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { holdAndRelease } from "../package/main-job.ts";
import { CREDENTIALS, startRegistry } from "../release/registry.ts";
import { buildRelease, must, PACKAGE, PUBLISH } from "../release/support.ts";
import { imageNode } from "../sandbox/binaries/node-tools.ts";
import { waitFor } from "../sandbox/eventually.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { RELEASE, ROOT } from "../sandbox/names.ts";
import { listen } from "../sandbox/network.ts";
import { run, startDaemon, tail } from "../sandbox/processes.ts";

if ((await run("sh", ["-c", "command -v buildah"])).code !== 0) {
  console.error("The image test needs buildah. On Debian: apt-get install buildah");
  process.exit(2);
}

// The user's own images and containers are left alone: all of this lives in a store of its own.
const store = mkdtempSync(join(tmpdir(), "kubeneeds-image-"));
chmodSync(store, 0o755);
process.on("exit", () => rmSync(store, { recursive: true, force: true }));
const storage = join(store, "storage.conf");
writeFileSync(storage, `[storage]\ndriver = "vfs"\ngraphroot = "${store}/graph"\nrunroot = "${store}/run"\n`);
const env = { ...process.env, BUILDAH_ISOLATION: "chroot", CONTAINERS_STORAGE_CONF: storage };
const host = (program: string, ...args: string[]) =>
  execFileSync(program, args, { env, cwd: ROOT, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }).trim();

const node = await imageNode();
console.error("Building the image");
host("bash", "test/image/base.sh", node, "localhost/base");
// The other architecture's base only carries its label, so that image is built and pushed but never run.
const other = host("buildah", "from", "scratch");
host("buildah", "config", `--arch=${process.arch === "arm64" ? "amd64" : "arm64"}`, other);
host("buildah", "commit", "--quiet", "--rm", other, "localhost/other-base");
host("buildah", "manifest", "create", "localhost/bases", "localhost/base", "localhost/other-base");
host("scripts/release/image.sh", "--pull-never", "--build-arg=BASE_IMAGE=localhost/bases");
const container = host("buildah", "from", "--pull-never", "localhost/kubeneeds-release");
const root = host("buildah", "mount", container);
const { config } = JSON.parse(host("buildah", "inspect", container)).OCIv1;

/** As a user whom the image has never heard of, with no home. */
const inImage = (command: string[], ...options: string[]) => [
  "run",
  "--user=12345:12345",
  ...options,
  container,
  "--",
  ...command,
];

test("the image's own user is a number, and not root", () => {
  assert.match(config.User, /^[1-9]\d*:\d+$/);
});

test("the user of these tests can write nowhere, as on a read-only root", () => {
  assert.equal(host("find", root, "!", "-type", "l", "(", "-perm", "-o+w", "-o", "-uid", "12345", ")"), "");
});

test("it holds the build, the CRDs and production packages only", (context) => {
  const list = (path: string) => readdirSync(join(root, "opt/kubeneeds", path)).sort();
  assert.deepEqual(list("."), ["LICENSE", "dist", "helm", "node_modules", "package.json"]);
  assert.deepEqual(list("helm/kubeneeds/crds"), readdirSync(`${ROOT}helm/kubeneeds/crds`).sort());
  assert.deepEqual(
    list("node_modules").filter((name) => ["express", "jest", "typescript"].includes(name)),
    ["express"],
  );
  const megabytes = parseInt(host("du", "--summarize", "--block-size=1MB", join(root, "opt/kubeneeds")));
  context.diagnostic(`the image adds ${megabytes} MB to its base`);
  assert.ok(megabytes < 45);
});

test("it holds no native module, which would not run on the other architecture", () => {
  assert.equal(host("find", join(root, "opt/kubeneeds"), "-name", "*.node"), "");
});

test("a release pushes it for amd64 and arm64 under one tag, which a second run leaves alone", async (context) => {
  const registry = await startRegistry();
  context.after(registry.close);
  const IMAGE = `${registry.host}/Team/kubeneeds`;
  const settings = { ...env, ...CREDENTIALS, IMAGE, REGISTRY_AUTH_FILE: join(store, "auth.json") };
  const folder = await buildRelease("--image", IMAGE);
  assert.doesNotMatch(await must(PUBLISH, ["image", folder], { env: settings }), /already published/);
  assert.match(await must(PUBLISH, ["image", folder], { env: settings }), /already published/);
  const manifestOf = (reference: string) => registry.json(`/v2/team/kubeneeds/manifests/${reference}`);
  const images = manifestOf(PACKAGE.version).manifests.map(({ digest, platform }) => {
    const { architecture, config } = registry.json(manifestOf(digest).config.digest);
    return `${platform.architecture} ${architecture} ${config.Entrypoint}`;
  });
  assert.deepEqual(images.sort(), ["amd64 amd64 kubeneeds", "arm64 arm64 kubeneeds"]);
});

describe("against a cluster", async () => {
  const sandbox = await launchSandbox();
  after(() => sandbox.shutDown());
  copyFileSync(sandbox.kubeconfig, join(root, "kubeconfig"));
  chmodSync(join(root, "kubeconfig"), 0o644);
  const cluster = "--env=KUBECONFIG=/kubeconfig";

  for (const name of ["kubeneeds", "kubectl-needs"]) {
    test(`${name} checks needs`, async () => {
      const check = (need: string) => run("buildah", inImage([name, "check", need], cluster), { env });
      const [met, unmet] = [await check("namespace/default"), await check("job/absent")];
      assert.deepEqual([met.code, unmet.code], [0, 1], met.stderr + unmet.stderr);
    });
  }

  test("kubernetes-entrypoint waits for a Service, then runs its command", async () => {
    const settings = [`--env=DEPENDENCY_SERVICE=${RELEASE}:${RELEASE}`, "--env=COMMAND=node --print 6*7"];
    const { code, stdout, stderr } = await run("buildah", inImage(["kubernetes-entrypoint"], cluster, ...settings), {
      env,
    });
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^42$/m);
  });

  test("the entry point serves, and becomes ready", async () => {
    const spare = [net.createServer(), net.createServer()];
    const [port, ops] = await Promise.all(spare.map((server) => listen(server, "127.0.0.1")));
    for (const server of spare) server.close();
    const flags = [
      `--port=${port}`,
      `--ops-port=${ops}`,
      `--namespace=${RELEASE}`,
      `--name=${RELEASE}`,
      "--identity=image",
    ];
    const log = join(store, "serve.log");
    const gate = startDaemon("buildah", inImage([...config.Entrypoint, "serve", ...flags], cluster), log, { env });
    try {
      await waitFor(async () => (await fetch(`http://127.0.0.1:${ops}/readyz`)).ok).catch(() => assert.fail(tail(log)));
    } finally {
      await gate.stop(30_000);
    }
  });

  test("its files hold and release a pod", () => holdAndRelease(sandbox, join(root, "opt/kubeneeds")));
});
