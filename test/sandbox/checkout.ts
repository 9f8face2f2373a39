import { existsSync, mkdtempSync, rmSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { mainIn, ROOT } from "./names.ts";
import { run } from "./processes.ts";

/**
 * Gives a built checkout for `sandbox.install`. A folder is used as it is. A commit is built from this repository's
 * history, with this checkout's `node_modules`, in a folder that goes when the process ends.
 */
export async function builtCheckout(folderOrCommit: string): Promise<string> {
  // npm runs scripts in the project's folder, and remembers the caller's in INIT_CWD.
  const given = resolve(process.env.INIT_CWD ?? "", folderOrCommit);
  if (statSync(given, { throwIfNoEntry: false })?.isDirectory()) {
    if (!existsSync(mainIn(given))) throw new Error(`${given} is not built: run "npm ci" there`);
    return given;
  }
  const verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${folderOrCommit}^{commit}`];
  const { code, stdout } = await run("git", verify, { cwd: ROOT });
  if (code !== 0) {
    throw new Error(
      `${folderOrCommit} is neither a folder nor a commit in this checkout's git history. ` +
        `In a shallow clone, run "git fetch --unshallow".`,
    );
  }
  const folder = mkdtempSync(join(tmpdir(), "kubeneeds-checkout-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const must = async (cwd: string, program: string, ...args: string[]) => {
    const result = await run(program, args, { cwd });
    if (result.code !== 0) throw new Error(`cannot build ${folderOrCommit}:\n${result.stdout}${result.stderr}`);
  };
  await must(ROOT, "git", "archive", `--output=${join(folder, "source.tar")}`, stdout.trim());
  await must(folder, "tar", "-xf", "source.tar");
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  await must(folder, "npm", "run", "--silent", "build");
  return folder;
}
