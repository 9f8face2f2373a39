// Checks the workflows with actionlint, and the release's shell scripts with ShellCheck.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { provideBinaries } from "../sandbox/binaries/provide.ts";
import type { Tool } from "../sandbox/binaries/tools.ts";
import { ROOT } from "../sandbox/names.ts";
import { must } from "./support.ts";

const VERSION = "1.7.12";
const DOWNLOADS = `https://github.com/rhysd/actionlint/releases/download/v${VERSION}/actionlint_${VERSION}`;
const ACTIONLINT: Tool = {
  name: "actionlint",
  programs: ["actionlint"],
  conda: { version: VERSION, packages: ["actionlint"] },
  official: {
    version: VERSION,
    release: () => ({
      url: `${DOWNLOADS}_linux_${process.arch === "x64" ? "amd64" : process.arch}.tar.gz`,
      checksumUrl: `${DOWNLOADS}_checksums.txt`,
      member: "actionlint",
    }),
  },
};

const paths = readdirSync(`${ROOT}.github/workflows`).map((name) => `.github/workflows/${name}`);
const workflows = paths.map((path) => parse(readFileSync(ROOT + path, "utf8")));
const jobs = workflows.flatMap((workflow) => Object.keys(workflow.jobs).map((id) => ({ id, ...workflow.jobs[id] })));
const steps = jobs.flatMap((job) => job.steps ?? []);

test("actionlint and ShellCheck find nothing", async () => {
  const binaries: Record<string, string> = await provideBinaries(process.env, { say: console.error }, [ACTIONLINT]);
  await must(binaries.actionlint, paths);
  await must("shellcheck", [".ci/run", "scripts/release/image.sh", "scripts/release/publish.sh", "test/release/gh.sh"]);
});

test("every action is pinned to a commit", () => {
  const used = steps.flatMap((step) => step.uses ?? []);
  assert.ok(used.length > 0);
  for (const action of used) assert.match(action, /@[0-9a-f]{40}$/);
});

test("only the job that publishes may write", () => {
  for (const { permissions } of workflows) assert.deepEqual(permissions, { contents: "read" });
  const raised = jobs.filter((job) => job.permissions).map(({ id, permissions }) => [id, permissions]);
  assert.deepEqual(raised, [["publish", { contents: "write", packages: "write", "id-token": "write" }]]);
});

test("each step is one call of a script that these tests run too", () => {
  const known =
    /^(\.ci\/run|npm ci|npm run release -- .*|(buildah unshare )?scripts\/release\/(image|publish)\.sh .*)$/;
  for (const command of steps.flatMap((step) => step.run ?? [])) assert.match(command, known);
});

test("nothing is published before the checks have passed, the image has run and npm has accepted the workflow", () => {
  const publish = jobs.find(({ id }) => id === "publish");
  assert.ok(publish.needs.includes("check"));
  const calls = publish.steps.flatMap(({ run = "" }) => /image\.sh|publish\.sh \w+/.exec(run) ?? []);
  assert.deepEqual(calls.slice(0, 2), ["image.sh", "publish.sh npm"]);
});
