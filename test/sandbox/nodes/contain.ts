import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const beside = (file: string) => fileURLToPath(new URL(file, import.meta.url));

interface Containment {
  /** Of the cgroups and the host. */
  name: string;
  /** The one folder that stays writable. */
  folder: string;
  /** The file of a network namespace to join. Without it, the command gets an empty one. */
  network?: string;
  log: string;
  env: NodeJS.ProcessEnv;
  /** For a command that is Node.js, and takes messages. */
  ipc?: boolean;
}

export interface Contained {
  child: ChildProcess;
  exited: Promise<unknown>;
  /** Kills all that is inside, and resolves once the cgroups are gone. */
  stop(): Promise<void>;
}

/** Runs a command under contain.sh, which ends it with this process at the latest. */
export function contain(command: string[], { name, folder, network, log, env, ipc }: Containment): Contained {
  const [program, flag] = network ? ["nsenter", `--net=${network}`] : ["unshare", "--net"];
  const output = openSync(log, "a");
  const child = spawn(program, [flag, "bash", beside("contain.sh"), name, folder, ...command], {
    env,
    // In a session of its own, the script outlives a signal to this process's group, and can clean up.
    detached: true,
    stdio: ["pipe", output, output, ...(ipc ? (["ipc"] as const) : [])],
  });
  closeSync(output);
  const exited = once(child, "exit");
  return {
    child,
    exited,
    async stop() {
      child.stdin?.destroy();
      await exited;
    },
  };
}
