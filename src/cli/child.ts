import { spawn } from "node:child_process";
import { constants } from "node:os";
import { CliError } from "../util/errors.ts";

const ENDING = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const;
const PASSED_ON = [...ENDING, "SIGUSR1", "SIGUSR2", "SIGWINCH"] as const;

function listen(signals: readonly NodeJS.Signals[], handler: (signal: NodeJS.Signals) => void): () => void {
  for (const signal of signals) process.on(signal, handler);
  return () => signals.forEach((signal) => process.off(signal, handler));
}

/** As a shell reports it. */
export function signalExitCode(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** Process 1 of a container ignores any signal that it does not handle. Returns how to stop handling them. */
export function onEndingSignal(
  handler: (signal: NodeJS.Signals) => void = (signal) => process.exit(signalExitCode(signal)),
): () => void {
  return listen(ENDING, handler);
}

/** Runs a command in our place: same streams and environment, our signals, its exit code. */
export function runCommand([program = "", ...args]: readonly string[]): Promise<number> {
  return new Promise((resolve, reject) => {
    // Listen first: the command may be running, and be signalled, before `spawn` returns.
    const stop = listen(PASSED_ON, (signal) => child.kill(signal));
    const child = spawn(program, args, { stdio: "inherit" });
    child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      const missing = code === "ENOENT";
      reject(
        new CliError(
          `cannot run ${program}: ${missing ? "not found" : code === "EACCES" ? "permission denied" : message}`,
          missing ? 127 : 126,
        ),
      );
    });
    child.on("exit", (code, signal) => {
      stop();
      resolve(signal ? signalExitCode(signal) : (code ?? 0));
    });
  });
}

/** Ends the process once its output is written, without waiting for requests that are still open. */
export async function exit(code: number): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  process.exit(code);
}
