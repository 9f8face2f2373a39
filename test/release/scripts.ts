// Builds a release, and publishes it to registries on loopback. The image is in test/image.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { parse, parseAllDocuments } from "yaml";
import { MAIN, ROOT } from "../sandbox/names.ts";
import { run } from "../sandbox/processes.ts";
import { helm } from "../unit/chart/support.ts";
import { startNpmRegistry } from "./npm-registry.ts";
import { CREDENTIALS, startRegistry } from "./registry.ts";
import { buildRelease, must, PACKAGE, pathWithNpm12, PUBLISH, scratch } from "./support.ts";

const { version } = PACKAGE;
const registry = await startRegistry();
after(registry.close);
const npm = await startNpmRegistry();
after(npm.close);
const IMAGE = `${registry.host}/Some-Team/kubeneeds`;
const FLAGS = ["--image", IMAGE, "--tag", `v${version}`, "--repository", "https://git.example/Some-Team/kubeneeds"];
const folder = await buildRelease(...FLAGS);
const [CHART, TARBALL] = [`kubeneeds-chart-${version}.tgz`, `kubeneeds-${version}.tgz`];
const read = (name: string) => readFileSync(join(folder, name));

// The publishers get none of the user's own settings or credentials.
const home = scratch();
symlinkSync(`${ROOT}test/release/gh.sh`, join(home, "gh"));
const env = {
  PATH: `${home}:${dirname(helm)}:${await pathWithNpm12()}`,
  HOME: home,
  ...npm.env,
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

test("the SBOM lists every package that is installed or bundled, and no test tool", () => {
  const listed = JSON.parse(String(read("sbom.cdx.json"))).components.map((each) => `${each.name}@${each.version}`);
  const { packages } = JSON.parse(readFileSync(`${ROOT}package-lock.json`, "utf8"));
  const installed = Object.keys(packages).filter((path) => path && !packages[path].dev && !packages[path].devOptional);
  const expected = installed.map((path) => `${path.split("node_modules/").at(-1)}@${packages[path].version}`);
  assert.deepEqual(
    expected.filter((name) => !listed.includes(name)),
    [],
  );
  const bundled = ["@kubernetes/client-node", "http-proxy-agent", "https-proxy-agent", "socks-proxy-agent", "preact"];
  // The last is nested in the lock file, and is bundled only because another bundled package imports it.
  for (const path of [...bundled, "https-proxy-agent/node_modules/agent-base"]) {
    const name = `${path.split("node_modules/").at(-1)}@${packages[`node_modules/${path}`].version}`;
    assert.ok(listed.includes(name), name);
  }
  assert.ok(!listed.some((name) => name.startsWith("jest@")));
});

for (const [flags, message] of [
  [["--image", IMAGE, "--tag", "v99.0.0"], `package.json has ${version}`],
  [["--image", `${IMAGE}:1`], "a name with no tag"],
  [["--image", IMAGE, "--repository", "team/kubeneeds"], "--repository takes"],
  [["--image", IMAGE, "--out", folder], "is not empty"],
] as const) {
  test(`a build is refused: ${message}`, async () => {
    const { code, stderr } = await run("npm", ["run", "release", "--", "--out", scratch(), ...flags], { cwd: ROOT });
    assert.deepEqual([code, stderr.includes(message)], [1, true], stderr);
  });
}

test("the chart is pushed as an OCI artifact, and can be pushed again", async () => {
  await must(PUBLISH, ["chart", folder], { env });
  await must(PUBLISH, ["chart", folder], { env });
  const { layers } = registry.json(`/v2/some-team/charts/kubeneeds/manifests/${version}`);
  assert.deepEqual(registry.stored.get(layers[0].digest), read(CHART));
});

test("a job that may not prove its identity cannot publish the package, and is told where to read", async () => {
  const { code, stderr } = await run(PUBLISH, ["npm", folder], { env: { ...env, ACTIONS_ID_TOKEN_REQUEST_URL: "" } });
  assert.deepEqual([code, npm.published], [1, []]);
  assert.match(stderr, /trusted publisher/);
});

test("the package is published as it was packed, with the workflow's repository and no stored token", async () => {
  await must(PUBLISH, ["npm", folder], { env });
  const [{ _attachments, versions, "dist-tags": tags }] = npm.published;
  assert.deepEqual(tags, { [version.includes("-") ? "next" : "latest"]: version });
  assert.equal(_attachments[TARBALL].data, read(TARBALL).toString("base64"));
  assert.equal(versions[version].repository.url, "git+https://git.example/Some-Team/kubeneeds.git");
});

test("a second build of the package counts as published, but one with other files is refused", async () => {
  assert.match(await must(PUBLISH, ["npm", await buildRelease(...FLAGS)], { env }), /already published/);
  const { code, stderr } = await run(PUBLISH, ["npm", await buildRelease("--image", IMAGE)], { env });
  assert.deepEqual([code, /npm has other files/.test(stderr)], [1, true], stderr);
});

test("the GitHub release stays a draft until it has every file, however often the step is run", async () => {
  const state = () => ["tag", "draft"].map((name) => readFileSync(join(home, "release", name), "utf8").trim());
  assert.equal((await run(PUBLISH, ["github", folder], { env: { ...env, GH_FAILS: "upload" } })).code, 1);
  assert.deepEqual(state(), [`v${version}`, "true"]);
  await must(PUBLISH, ["github", folder], { env });
  assert.deepEqual(state(), [`v${version}`, "false"]);
  assert.deepEqual(readdirSync(join(home, "release/files")), readdirSync(folder));
  assert.match(await must(PUBLISH, ["github", folder], { env }), /already published/);
});

test("the changelog has this version's section", () => {
  assert.ok(readFileSync(`${ROOT}CHANGELOG.md`, "utf8").includes(`\n## ${version.split("-")[0]}\n`));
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
