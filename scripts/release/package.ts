import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/**
 * Packs the built checkout at `root` into `out`. npm trusts a workflow only if the package's `repository` is the
 * workflow's own, and a checkout cannot know where it will be hosted. So this packs a copy that names `repository`.
 */
export function packNpm(root: string, repository: string | undefined, scratch: string, out: string): void {
  const cwd = join(scratch, "package");
  const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const included = manifest.files.filter((path: string) => !path.startsWith("!"));
  for (const path of [...included, "README.md", "LICENSE"])
    cpSync(join(root, path), join(cwd, path), { recursive: true });
  // The scripts run files that only a checkout has.
  delete manifest.scripts;
  if (repository) manifest.repository = { type: "git", url: `git+${repository.replace(/(\.git)?\/?$/, ".git")}` };
  writeFileSync(join(cwd, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  execFileSync("npm", ["pack", cwd, "--pack-destination", out], { cwd, stdio: "pipe" });
}
