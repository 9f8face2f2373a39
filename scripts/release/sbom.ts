import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

interface Locked {
  version: string;
  dev?: boolean;
}

/**
 * A CycloneDX SBOM of the packages that are installed with kubeneeds or bundled into it. `npm sbom --omit=dev` would
 * drop the bundled ones, and any that a test tool uses too, so npm is given a lock file that has just these.
 */
export function sbom(root: string, scratch: string): string {
  const lock = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
  const self = lock.packages[""];
  delete self.devDependencies;
  // The build lists what it bundles in licence files, each package under a line `NAME VERSION (LICENCE)`.
  const licences = readdirSync(join(root, "dist"), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith("licences.txt"))
    .map((path) => `\n${readFileSync(join(root, "dist", path), "utf8")}`)
    .join("");
  for (const [path, locked] of Object.entries<Locked>(lock.packages)) {
    if (!locked.dev) continue;
    const name = path.replace("node_modules/", "");
    if (licences.includes(`\n${name} ${locked.version} (`)) {
      self.dependencies[name] = locked.version;
      delete locked.dev;
    } else delete lock.packages[path];
  }

  // npm names the SBOM's subject after the folder.
  const cwd = join(scratch, "sbom", self.name);
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), JSON.stringify(self));
  writeFileSync(join(cwd, "package-lock.json"), JSON.stringify(lock));
  const args = ["sbom", "--prefix", cwd, "--package-lock-only", "--sbom-format=cyclonedx"];
  return execFileSync("npm", args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 26 });
}
