import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";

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

export function cpuSeconds(pid: number): number {
  const fields = statOf(pid);
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** The most resident memory that the process has ever had, in MB. */
export function peakMegabytes(pid: number): number {
  return Math.round((Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6);
}

/** Since the kernel started it, to 10 ms. */
export function ageMs(pid: number): number {
  return parseFloat(readFileSync("/proc/uptime", "utf8")) * 1000 - Number(statOf(pid)[19]) * 10;
}
