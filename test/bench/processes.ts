import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism, constants, setPriority } from "node:os";

export const ALL_CORES = `0-${availableParallelism() - 1}`;
export const OTHER_CORES = availableParallelism() > 1 ? `1-${availableParallelism() - 1}` : "0";

/** Every thread of the process, the garbage collector's included. */
export function pin(pid: number, cores: string): void {
  execFileSync("taskset", ["--all-tasks", "--cpu-list", "--pid", cores, String(pid)], { stdio: "ignore" });
}

function statOf(pid: number): string[] {
  return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
}

export function parentOf(pid: number): number {
  return Number(statOf(pid)[1]);
}

export function childOf(pid: number, program: string): number {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ");
  const child = children.find((each) => readFileSync(`/proc/${each}/comm`, "utf8").trim() === program);
  if (!child) throw new Error(`process ${pid} has not started ${program}`);
  return Number(child);
}

/** On Linux each thread has a priority of its own. */
export function lowerPriority(pid: number): void {
  for (const thread of readdirSync(`/proc/${pid}/task`))
    setPriority(Number(thread), constants.priority.PRIORITY_BELOW_NORMAL);
}

export function cpuSeconds(pid: number): number {
  const fields = statOf(pid);
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** How long its main thread has been ready to run while other threads had the cores. */
export function waitedMs(pid: number): number {
  return Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[1]) / 1e6;
}

/** The most resident memory that the process has ever had, in MB. */
export function peakMegabytes(pid: number): number {
  return Math.round((Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6);
}

/** Since the kernel started it, to 10 ms. */
export function ageMs(pid: number): number {
  return parseFloat(readFileSync("/proc/uptime", "utf8")) * 1000 - Number(statOf(pid)[19]) * 10;
}
