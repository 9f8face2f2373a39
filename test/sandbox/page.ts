import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { MAIN } from "./names.ts";

/** Runs `kubeneeds ui` until `stop`, or until this process ends, and gives the URL that it prints. */
export async function startPage(args: string[], env: NodeJS.ProcessEnv = process.env) {
  const child = spawn(process.execPath, [MAIN, "ui", "--no-open", ...args], { env, stdio: ["ignore", "pipe", "pipe"] });
  const kill = () => child.kill("SIGTERM");
  process.on("exit", kill);
  const stderr = text(child.stderr);
  const exited = once(child, "exit").finally(() => process.off("exit", kill));
  const [url] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  if (typeof url !== "string") throw new Error(`kubeneeds ui exited with ${url}: ${await stderr}`);
  return {
    url,
    pid: child.pid,
    /** Gives its exit code, and what it wrote to standard error. */
    async stop() {
      kill();
      return { code: (await exited)[0], stderr: await stderr };
    },
  };
}
