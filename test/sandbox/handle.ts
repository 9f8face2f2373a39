import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { Api } from "./api.ts";
import { type Hooks, remoteHooks } from "./hooks.ts";
import { ROOT } from "./names.ts";
import { run } from "./processes.ts";
import type { Options } from "./sandbox.ts";
import { Workspace } from "./workspace.ts";

/** A running sandbox, seen from another process. */
export interface Sandbox extends Hooks {
  dir: string;
  /** The administrator's. */
  kubeconfig: string;
  api: Api;
  /** Has kubectl, helm and kubeneeds on its `PATH`, all pointed at this sandbox. */
  env: NodeJS.ProcessEnv;
}

export function attachSandbox(dir: string): Sandbox {
  const workspace = new Workspace(dir);
  if (!existsSync(workspace.path("sandbox.json"))) throw new Error(`no sandbox is running in ${dir}`);
  const { control, ...access } = JSON.parse(readFileSync(workspace.path("sandbox.json"), "utf8"));
  const kubeconfig = workspace.path("kubeconfig");
  return { ...remoteHooks(control, access.token), dir, kubeconfig, api: new Api(access), env: workspace.environment() };
}

/** Builds if need be, and starts a sandbox in a process of its own, which ends with this one at the latest. */
export async function launchSandbox(options: Partial<Options> = {}): Promise<Sandbox & { shutDown(): Promise<void> }> {
  const prepared = await run(process.execPath, [`${ROOT}test/sandbox/prepare.js`]);
  if (prepared.code !== 0) throw new Error(`the build failed:\n${prepared.stderr}`);
  const args = [
    options.dir && `--dir=${options.dir}`,
    options.install === false && "--no-install",
    options.realNodes && "--real-nodes",
    options.audit && "--audit",
    options.faultProxy && "--fault-proxy",
    ...(options.set ?? []).map((value) => `--set=${value}`),
    ...(options.without ?? []).map((component) => `--without=${component}`),
  ].filter((arg) => typeof arg === "string");
  const child = fork(`${ROOT}test/sandbox/main.ts`, args, {
    cwd: ROOT,
    execArgv: ["--import", "tsx"],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const exited = once(child, "exit");
  const [dir] = await Promise.race([once(child, "message"), exited]);
  if (typeof dir !== "string") throw new Error("the sandbox did not start; its reason is printed above");
  const sandbox = attachSandbox(dir);
  return {
    ...sandbox,
    async shutDown() {
      sandbox.api.close();
      child.kill("SIGTERM");
      await exited;
    },
  };
}
