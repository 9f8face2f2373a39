import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

interface Locked {
  version: string;
  dev?: boolean;
  dependencies?: Record<string, string>;
}

/** The path in the lock file that Node would load for an import of `name` from the package at `from`. */
function locate(packages: Record<string, Locked>, from: string, name: string): string {
  const path = join(from, "node_modules", name);
  return path in packages || from === "." ? path : locate(packages, dirname(from), name);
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
  const packages: Record<string, Locked> = lock.packages;
  const nameAt = (path: string) => path.replace(/^.*node_modules\//, "");
  const shipped = (path: string) =>
    !packages[path].dev || licences.includes(`\n${nameAt(path)} ${packages[path].version} (`);
  lock.packages = {};
  for (const path of Object.keys(packages).filter(shipped)) {
    const { dev, dependencies = {}, ...locked } = packages[path];
    if (dev && path === `node_modules/${nameAt(path)}`) self.dependencies[nameAt(path)] = locked.version;
    // A bundle leaves out some of a library's dependencies, and npm refuses a lock file that names a missing package.
    const kept = Object.entries(dependencies).filter(([name]) => shipped(locate(packages, path, name)));
    lock.packages[path] = { ...locked, dependencies: Object.fromEntries(kept) };
  }
  lock.packages[""] = self;

  // npm names the SBOM's subject after the folder.
  const cwd = join(scratch, "sbom", self.name);
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), JSON.stringify(self));
  writeFileSync(join(cwd, "package-lock.json"), JSON.stringify(lock));
  const args = ["sbom", "--prefix", cwd, "--package-lock-only", "--sbom-format=cyclonedx"];
  return execFileSync("npm", args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 26 });
}
