import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import net from "node:net";
import { debianEnvironment } from "../binaries/debian.ts";
import { provideNodeTools } from "../binaries/node-tools.ts";
import { provideBinaries } from "../binaries/provide.ts";
import { remoteHooks } from "../hooks.ts";
import { ROOT } from "../names.ts";
import { claimNetwork, listen } from "../network.ts";
import { tail } from "../processes.ts";
import { Workspace } from "../workspace.ts";
import { beside, contain } from "./contain.ts";
import { provideImages } from "./images.ts";
import type { Layout } from "./layout.ts";

interface Options {
  dir: string;
  set?: string[];
  install?: boolean;
  audit?: boolean;
  temporary?: boolean;
}

/** Has another process delete `paths` if this one is killed. Gives the function that calls it off. */
function deleteIfKilled(paths: string[]): () => Promise<unknown> {
  // The nodes write on for a moment, which can make a deletion fail.
  const script = 'read -r _ || for _ in $(seq 50); do rm -rf -- "$@" && break; sleep 0.2; done';
  const child = spawn("sh", ["-c", script, "-", ...paths], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  const exited = once(child, "exit");
  return () => (child.stdin.on("error", () => {}).end("\n"), exited);
}

function refuseHidden(path: string): void {
  const hidden = /^\/(run|var\/lib|var\/log)(?=\/|$)/.exec(realpathSync(path));
  if (hidden) throw new Error(`real nodes cannot use ${path}, since each node has its own ${hidden[0]}`);
}

/** Starts a sandbox with real nodes, from outside its namespaces. Adds to `undo` what stops it. */
export async function assembleRealNodes(
  { dir, set = [], install, audit, temporary }: Options,
  say: (line: string) => void,
  signal: AbortSignal,
  undo: (() => unknown)[],
): Promise<void> {
  if (process.platform !== "linux" || process.getuid?.() !== 0) {
    throw new Error("--real-nodes needs root on Linux, to make namespaces and cgroups");
  }
  const workspace = new Workspace(dir);
  workspace.claim();
  undo.push(() => workspace.release());
  const scratch = mkdtempSync(workspace.path("nodes-"));
  const files = [`${dir}/env`, workspace.path("sandbox.json"), workspace.path("etcd"), scratch];
  undo.push(deleteIfKilled(temporary ? [dir] : files), () => rm(scratch, { recursive: true, force: true }));

  const binaries = await provideBinaries(process.env, { say, signal });
  const tools = await provideNodeTools(process.env, { say, signal });
  [dir, ROOT, tools.debian].forEach(refuseHidden);
  workspace.linkCommands(binaries);
  await provideImages({ scratch, tools }, { say, signal });
  const network = await claimNetwork();
  undo.push(network.release);

  say("Starting the control plane and two nodes");
  const layout: Layout = { dir, scratch, binaries, tools, ports: network.ports, audit };
  const log = workspace.path("logs", "sandbox.log");
  const inside = [process.execPath, "--import", "tsx", beside("inside.ts"), JSON.stringify({ ...layout, set })];
  // None of the user's environment: a proxy setting would divert the cluster's own traffic.
  const env = { ...debianEnvironment(tools.debian), HOME: scratch, TMPDIR: scratch };
  const name = `kubeneeds-sandbox-${process.pid}`;
  const cluster = contain(["tini-static", "--", ...inside], { name, folder: dir, log, env, ipc: true });
  undo.push(cluster.stop);

  async function answer() {
    const ended = cluster.exited.then(() => [{ error: `the cluster has ended. ${tail(log)}` }]);
    const [message] = await Promise.race([once(cluster.child, "message", { signal }), ended]);
    if (message.error) throw new Error(message.error);
    return message;
  }

  /** A socket stays in the network namespace where it was made, whichever process accepts its connections. */
  async function forward(what: string, wanted?: number): Promise<number> {
    const server = net.createServer();
    const port = await listen(server, "127.0.0.1", wanted);
    cluster.child.send(what, server);
    await answer().finally(() => server.close());
    return port;
  }

  const { access } = await answer();
  await forward("apiserver", network.ports.apiserver);
  const control = `http://127.0.0.1:${await forward("control")}`;
  if (install !== false) {
    say("Installing the chart with Helm");
    await Promise.race([remoteHooks(control, access.token).install(), answer()]);
  }
  writeFileSync(workspace.path("sandbox.json"), JSON.stringify({ ...access, control, nodes: { scratch, tools } }));
  workspace.writeEnvFile();
}
