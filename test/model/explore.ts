import { seeded } from "../soak/random.ts";
import type { ClusterDriver } from "./cluster/driver.ts";
import { generate } from "./generate.ts";
import { OUTAGES, type Sequence } from "./steps.ts";
import { describeFailure, type Failure } from "./trial.ts";

const SIDE_BY_SIDE = 24;
const LENGTH = 16;

/** The sequences that run together. A seed and a batch's number give the same ones every time. */
function batchOf(seed: string, batch: number): Sequence[] {
  const outage = { at: 5 + seeded(`${seed}.${batch}`)(LENGTH - 6), how: OUTAGES.at(-batch % OUTAGES.length)! };
  const shape = { length: LENGTH, outage };
  return Array.from({ length: SIDE_BY_SIDE }, (_, lane) => generate(`${seed}.${batch}.${lane}`, shape));
}

/** The gate's logs name the namespace. */
export function onFailure(failure: Failure, namespace: string): void {
  console.log(`\nVIOLATION in namespace ${namespace}, ${describeFailure(failure)}`);
}

/** Runs batches until the time is up. Gives the failures, shortest first. */
export async function explore(driver: ClusterDriver, seed: string, minutes: number) {
  const began = Date.now();
  const until = began + minutes * 60_000;
  const failures: Failure[] = [];
  for (let batch = 1; Date.now() < until; batch++) {
    const results = await driver.run(batchOf(seed, batch), { until, onFailure });
    failures.push(...results.filter((failure) => failure !== undefined));
    console.log(
      `After ${Math.round((Date.now() - began) / 1000)} s: ${driver.steps} steps, ${failures.length} failures`,
    );
  }
  return failures.sort((a, b) => a.steps.length - b.steps.length);
}
