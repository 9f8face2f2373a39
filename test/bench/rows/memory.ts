import type { Bench, Result } from "../fixture.ts";
import { peakMegabytes } from "../processes.ts";

/** Of the larger replica, in MB. */
export async function peak({ sandbox }: Bench): Promise<number> {
  return Math.max(...(await sandbox.gates()).map(({ pid }) => peakMegabytes(pid)));
}

/** Runs after the load rows, so the peak includes them. */
export async function memory(bench: Bench): Promise<Result[]> {
  await bench.growTo(5000);
  const megabytes = await peak(bench);
  return [
    {
      measure: "Peak memory of a replica with 5,000 Deployments cached",
      seen: `${megabytes} MB`,
      target: "200 MB",
      met: megabytes <= 200,
    },
  ];
}
