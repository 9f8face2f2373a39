import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  env?: NodeJS.ProcessEnv;
  input?: string;
  cwd?: string;
  signal?: AbortSignal;
}

/** Runs a program to its end. A failing exit code is a result, not an error; death by signal is -1. */
export function run(program: string, args: string[], { input, ...options }: RunOptions = {}): Promise<Result> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, options);
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output.stdout += chunk));
    child.stderr.setEncoding("utf8").on("data", (chunk) => (output.stderr += chunk));
    // A program may exit without reading its input.
    child.stdin.on("error", () => {}).end(input);
    child.on("error", reject).on("close", (code) => resolve({ code: code ?? -1, ...output }));
  });
}

/** As `run`, but gives the standard output, and throws at a failing exit code. */
export async function mustRun(program: string, args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${stdout}${stderr}`.trimEnd());
  return stdout;
}

export interface Daemon {
  pid: number;
  running: boolean;
  /** Its exit code; death by signal is 137. */
  exited: Promise<number>;
  /** SIGKILL, after SIGTERM and a grace period if one is given. */
  stop(graceMs?: number): Promise<void>;
}

const children = new Set<ChildProcess>();

function killChildren(): void {
  for (const child of children) child.kill("SIGKILL");
}

/** Starts a program that appends its output to `log`, and that ends with this process at the latest. */
export function startDaemon(program: string, args: string[], log: string, options: RunOptions): Daemon {
  const output = openSync(log, "a");
  const child = spawn(program, args, { ...options, stdio: ["ignore", output, output] });
  closeSync(output);
  if (children.size === 0) process.on("exit", killChildren);
  children.add(child);
  const exited = new Promise<number>((resolve) => {
    child.on("error", () => resolve(127)).on("exit", (code) => resolve(code ?? 137));
  }).finally(() => {
    daemon.running = false;
    children.delete(child);
    if (children.size === 0) process.off("exit", killChildren);
  });
  const daemon: Daemon = {
    pid: child.pid ?? NaN,
    running: true,
    exited,
    async stop(graceMs = 0) {
      if (graceMs > 0) child.kill("SIGTERM");
      const timer = setTimeout(() => child.kill("SIGKILL"), graceMs);
      await exited;
      clearTimeout(timer);
    },
  };
  return daemon;
}

export function tail(log: string): string {
  return `The end of ${log}:\n${readFileSync(log, "utf8").trimEnd().split("\n").slice(-15).join("\n")}`;
}
