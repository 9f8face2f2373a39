import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { download, type Progress } from "./download.ts";
import { fluxTool, type Tool, toolsFor } from "./tools.ts";
import { parseVersions } from "./versions.ts";

export type Binaries = Record<
  "etcd" | "kube-apiserver" | "kube-controller-manager" | "kube-scheduler" | "kubectl" | "helm" | "node",
  string
>;

/** Finds or installs each program, as `KUBENEEDS_BINARIES`, `KUBENEEDS_VERSIONS` and `PATH` in `env` direct. */
export async function provideBinaries(
  env: NodeJS.ProcessEnv,
  progress: Progress,
  tools = toolsFor(parseVersions(env.KUBENEEDS_VERSIONS)),
): Promise<Binaries> {
  const binaries: Record<string, string> = { node: process.execPath };
  for (const tool of tools) {
    const folder = await folderOf(tool, env, progress);
    const missing = lacking(folder, tool);
    if (missing.length > 0) throw new Error(`${folder} lacks ${missing.join(", ")}`);
    for (const program of tool.programs) binaries[program] = join(folder, program);
  }
  return binaries as Binaries;
}

/** The deploy tools that the tests run beside the sandbox's own Helm. They never come from `KUBENEEDS_BINARIES`. */
export async function provideDeployTools(env: NodeJS.ProcessEnv, progress: Progress) {
  const pathOf = async (tool: Tool): Promise<string> =>
    join(await folderOf(tool, { ...env, KUBENEEDS_BINARIES: "" }, progress), tool.name);
  const [helm3, helm4] = ["3", "4"].flatMap((major) =>
    toolsFor(parseVersions(`helm=${major}`)).filter(({ name }) => name === "helm"),
  );
  return { helm3: await pathOf(helm3), helm4: await pathOf(helm4), flux: await pathOf(fluxTool()) };
}

export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "kubeneeds");
}

function lacking(folder: string, tool: Tool): string[] {
  return tool.programs.filter((program) => !existsSync(join(folder, program)));
}

async function folderOf(tool: Tool, env: NodeJS.ProcessEnv, progress: Progress): Promise<string> {
  // npm runs scripts in the project's folder, and remembers the caller's in INIT_CWD.
  if (env.KUBENEEDS_BINARIES) return resolve(env.INIT_CWD ?? "", env.KUBENEEDS_BINARIES);

  const cache = cacheFolder(env);
  const prefix = join(cache, "conda", `${tool.name}-${tool.conda.version}`);
  const complete = join(prefix, ".complete");
  const official = join(cache, "official", `${tool.name}-${tool.official.version}`);
  if (existsSync(complete)) return join(prefix, "bin");
  if (lacking(official, tool).length === 0) return official;

  const conda = findConda(env);
  if (conda) {
    progress.say(`Installing ${tool.name} ${tool.conda.version} from conda-forge into ${prefix}`);
    await rm(prefix, { recursive: true, force: true });
    const packages = tool.conda.packages.map((name) => `${name}=${tool.conda.version}`);
    const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", ...packages];
    // Its own progress display goes to our standard error.
    const [code] = await once(spawn(conda, args, { env, stdio: ["ignore", 2, 2], signal: progress.signal }), "exit");
    if (code !== 0) throw new Error(`${conda} could not install ${packages.join(" and ")}`);
    await writeFile(complete, "");
    return join(prefix, "bin");
  }

  progress.say(`Downloading ${tool.name} ${tool.official.version} into ${official}`);
  for (const program of lacking(official, tool)) {
    await download(tool.official.release(program), join(official, program), progress);
  }
  return official;
}

function findConda(env: NodeJS.ProcessEnv): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  const onPath = ["micromamba", "mamba", "conda"].flatMap((name) => folders.map((folder) => join(folder, name)));
  // Their shell set-up makes them functions, and keeps the program's path in a variable.
  return [...onPath, env.MAMBA_EXE, env.CONDA_EXE].find((path) => path && existsSync(path));
}
