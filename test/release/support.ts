import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { imageNode } from "../sandbox/binaries/node-tools.ts";
import { ROOT } from "../sandbox/names.ts";
import { run, type RunOptions } from "../sandbox/processes.ts";

export const PACKAGE = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));
export const PUBLISH = `${ROOT}scripts/release/publish.sh`;

const SCRATCH = mkdtempSync(join(tmpdir(), "kubeneeds-release-test-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

/** A folder that is removed when this process ends. */
export const scratch = (): string => mkdtempSync(join(SCRATCH, "folder-"));

export async function must(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, { cwd: ROOT, ...options });
  assert.equal(code, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/** Runs `npm run release`, and gives the folder that it wrote. */
export async function buildRelease(...flags: string[]): Promise<string> {
  const out = scratch();
  await must("npm", ["run", "release", "--", "--out", out, ...flags]);
  return out;
}

/** Installs npm 12, and gives a PATH that has it, with a Node that can run it. */
export async function pathWithNpm12(): Promise<string> {
  const prefix = scratch();
  await must("npm", ["install", "--prefix", prefix, "--prefer-offline", "--no-audit", "--no-fund", "npm@12.2.3"]);
  return [join(prefix, "node_modules/.bin"), dirname(await imageNode()), process.env.PATH].join(":");
}
