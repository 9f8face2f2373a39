// Builds a release, and publishes it to a registry on loopback. The image is in test/image.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { parse, parseAllDocuments } from "yaml";
import { MAIN, ROOT } from "../sandbox/names.ts";
import { run } from "../sandbox/processes.ts";
import { helm } from "../unit/chart/support.ts";
import { CREDENTIALS, startRegistry } from "./registry.ts";
import { buildRelease, must, PACKAGE, PUBLISH, scratch } from "./support.ts";

const { version } = PACKAGE;
const registry = await startRegistry();
after(registry.close);
const IMAGE = `${registry.host}/Some-Team/kubeneeds`;
const folder = await buildRelease("--image", IMAGE, "--tag", `v${version}`);
const [CHART, TARBALL] = [`kubeneeds-chart-${version}.tgz`, `kubeneeds-${version}.tgz`];
const read = (name: string) => readFileSync(join(folder, name));

// The publishers get none of the user's own settings or credentials. `gh` is a stand-in that prints its arguments.
const home = scratch();
writeFileSync(join(home, "gh"), '#!/bin/sh\necho "$@"\n', { mode: 0o755 });
const env = {
  PATH: `${home}:${dirname(helm)}:${process.env.PATH}`,
  HOME: home,
  npm_config_registry: `http://${registry.host}`,
  npm_config_update_notifier: "false",
  IMAGE,
  ...CREDENTIALS,
};

test("every file has its checksum", async () => {
  const names = ["install.yaml", TARBALL, CHART, "sbom.cdx.json", "uninstall.yaml"];
  assert.deepEqual(readdirSync(folder).sort(), ["SHA256SUMS", ...names]);
  const checked = await must("sha256sum", ["--check", "SHA256SUMS"], { cwd: folder });
  assert.equal(checked, names.map((name) => `${name}: OK\n`).join(""));
});

test("the chart and both manifests run the published image, and the manifests do not mention Helm", async () => {
  const rendered = await must(helm, ["template", join(folder, CHART), "--kube-version=1.30.0"]);
  for (const text of [rendered, String(read("install.yaml")), String(read("uninstall.yaml"))]) {
    const pods = parseAllDocuments(text).flatMap((document) => document.toJS()?.spec?.template?.spec ?? []);
    const images = new Set(pods.map(({ containers }) => containers[0].image));
    assert.deepEqual([...images], [`${IMAGE.toLowerCase()}:${version}`]);
    if (text !== rendered) assert.doesNotMatch(text, /helm\.sh\/|managed-by: Helm/);
  }
});

test("the SBOM lists every package that the image installs, and no test tool", () => {
  const listed = JSON.parse(String(read("sbom.cdx.json"))).components.map((each) => `${each.name}@${each.version}`);
  const { packages } = JSON.parse(readFileSync(`${ROOT}package-lock.json`, "utf8"));
  const installed = Object.keys(packages).filter((path) => path && !packages[path].dev && !packages[path].devOptional);
  const expected = installed.map((path) => `${path.split("node_modules/").at(-1)}@${packages[path].version}`);
  assert.deepEqual(
    expected.filter((name) => !listed.includes(name)),
    [],
  );
  assert.ok(!listed.some((name) => name.startsWith("jest@")));
});

for (const [flags, message] of [
  [["--image", IMAGE, "--tag", "v99.0.0"], `package.json has ${version}`],
  [["--image", `${IMAGE}:1`], "a name with no tag"],
  [["--image", IMAGE, "--out", folder], "is not empty"],
] as const) {
  test(`a build is refused: ${message}`, async () => {
    const { code, stderr } = await run("npm", ["run", "release", "--", "--out", scratch(), ...flags], { cwd: ROOT });
    assert.deepEqual([code, stderr.includes(message)], [1, true], stderr);
  });
}

test("the chart is pushed as an OCI artifact", async () => {
  await must(PUBLISH, ["chart", folder], { env });
  const { layers } = registry.json(`/v2/some-team/charts/kubeneeds/manifests/${version}`);
  assert.deepEqual(registry.stored.get(layers[0].digest), read(CHART));
});

test("the package is published as it was packed", async () => {
  await must(PUBLISH, ["npm", folder], { env });
  const { _attachments, "dist-tags": tags } = registry.json("/kubeneeds");
  assert.deepEqual(tags, { [version.includes("-") ? "next" : "latest"]: version });
  assert.equal(_attachments[TARBALL].data, read(TARBALL).toString("base64"));
});

test("the GitHub release gets every file", async () => {
  const words = (await must(PUBLISH, ["github", folder], { env })).trim().split(" ");
  assert.deepEqual(words.slice(0, 3), ["release", "create", `v${version}`]);
  for (const name of readdirSync(folder)) assert.ok(words.includes(`./${name}`), name);
});

test("nothing is published with a wrong credential, or from a folder that was changed", async () => {
  assert.notEqual((await run(PUBLISH, ["chart", folder], { env: { ...env, REGISTRY_TOKEN: "wrong" } })).code, 0);
  const changed = scratch();
  cpSync(folder, changed, { recursive: true });
  appendFileSync(join(changed, "install.yaml"), "\n");
  const { code, stdout } = await run(PUBLISH, ["github", changed], { env });
  assert.deepEqual([code, stdout], [1, "install.yaml: FAILED\n"]);
});

test("package.json's version is the command's and the chart's, and `npm version` keeps it so", async () => {
  const chartIn = (root: string) => {
    const chart = parse(readFileSync(join(root, "helm/kubeneeds/Chart.yaml"), "utf8"));
    return [chart.version, chart.appVersion];
  };
  assert.equal(await must(process.execPath, [MAIN, "--version"]), `${version}\n`);
  assert.deepEqual(chartIn(ROOT), [version, version]);

  const cwd = scratch();
  for (const path of ["package.json", "scripts", "helm"]) cpSync(ROOT + path, join(cwd, path), { recursive: true });
  writeFileSync(join(home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n");
  await must("sh", ["-c", "git init -q && git add . && git commit -qm start && npm version 9.8.7-rc.1"], { cwd, env });
  assert.deepEqual(chartIn(cwd), ["9.8.7-rc.1", "9.8.7-rc.1"]);
  assert.equal(await must("sh", ["-c", "git status --short && git tag"], { cwd, env }), "v9.8.7-rc.1\n");
});
