import { spawn } from "node:child_process";
import { MAIN } from "../../sandbox/names.ts";
import { eventually } from "../../sandbox/eventually.ts";

/** Starts `kubeneeds`, for a test that changes the cluster while it waits. It ends within a minute at the latest. */
export function startKubeneeds(args: string | string[], env: NodeJS.ProcessEnv) {
  const words = typeof args === "string" ? args.split(" ") : args;
  const child = spawn(process.execPath, [MAIN, ...words], { env, timeout: 60_000, killSignal: "SIGKILL" });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (output += text));
  return {
    child,
    ended: new Promise<{ code: number | null; output: string }>((resolve) =>
      child.on("close", (code) => resolve({ code, output })),
    ),
    /** Waits until it has printed this. */
    prints: (text: string) =>
      eventually(() => {
        if (!output.includes(text)) throw new Error(`"${text}" is not in:\n${output}`);
      }),
  };
}
