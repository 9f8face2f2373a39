// Installs missing npm dependencies, and builds if the source has changed. Plain JavaScript: tsx may be missing too.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));

function npm(...args) {
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const { dependencies, devDependencies, bin } = JSON.parse(readFileSync("package.json", "utf8"));
if (!Object.keys({ ...dependencies, ...devDependencies }).every((name) => existsSync(`node_modules/${name}`))) {
  // This is also the package's prepare script, where a global install passes its own settings down.
  // On Node 20 npm would open a newcomer's first run with warnings about the engines of ESLint's dependencies.
  console.error("Installing npm packages...");
  const quietly = ["--no-audit", "--no-fund", "--loglevel=error"];
  npm("install", "--global=false", "--prefix=.", "--include=dev", "--no-save", ...quietly);
}

const sources = ["tsconfig.json", ...readdirSync("src", { recursive: true }).map((path) => `src/${path}`)];
if (Math.max(...sources.map(changedAt)) > changedAt(bin.kubeneeds)) npm("run", "--silent", "build");
