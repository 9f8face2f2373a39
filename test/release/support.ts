import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../sandbox/names.ts";
import { run, type RunOptions } from "../sandbox/processes.ts";

export const PACKAGE = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));
export const PUBLISH = `${ROOT}scripts/release/publish.sh`;

/** A folder that is removed when this process ends. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "kubeneeds-release-test-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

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
