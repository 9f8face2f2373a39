import { setTimeout as sleep } from "node:timers/promises";
import { pod } from "../../cluster/support/builders.ts";
import { app, type Bench, median, ms, type Result, times } from "../fixture.ts";
import { bareReleaser, BASELINE_HOLD, stopwatch } from "../releases.ts";

const SAMPLES = 41;
const POLLED = 9;
const POLL_MS = 2000;

export async function releaseLatency(bench: Bench): Promise<Result[]> {
  const arm = async (name: string, bare?: { pollMs?: number }) => {
    const namespace = await bench.namespace(`release-${name}`);
    const releaser = bare && (await bareReleaser(bench, namespace, bare.pollMs));
    const watch = await stopwatch(bench, namespace);
    const samples: number[] = [];
    return {
      samples,
      stop: () => [watch.stop(), releaser?.stop()],
      async sample(waitMs: number) {
        const name = `dependency-${samples.length}`;
        const dependency = await bench.create(app(namespace, name));
        const held = await bench.create(pod(namespace, name, bare ? BASELINE_HOLD : { needs: `deployment/${name}` }));
        await releaser?.hold(name, [held]);
        await watch.untilGated(1);
        await sleep(waitMs);
        samples.push(await watch.release(dependency, 1));
      },
    };
  };
  const [gate, bare, poller] = [await arm("gate"), await arm("bare", {}), await arm("poller", { pollMs: POLL_MS })];
  try {
    // The wait lets the gate finish writing about the hold, so that neither arm competes with that.
    for (let index = 0; index < SAMPLES; index++) for (const each of [gate, bare]) await each.sample(150);
    // Each sample ends at a poll, so these waits spread the next evenly over the interval.
    await poller.sample(0);
    for (let index = 0; index < POLLED; index++) await poller.sample(((index + 0.5) / POLLED) * POLL_MS);
  } finally {
    for (const each of [gate, bare, poller]) each.stop();
  }
  const [ours, floor, polled] = [gate, bare, poller].map(({ samples }) => median(samples.slice(1)));
  return [
    {
      measure: "Dependency ready to pod released, median",
      seen: `${ms(ours)}; bare watcher ${ms(floor)} (${times(ours / floor)}); poller ${ms(polled)} (${times(polled / ours)} slower)`,
      target: "within 2x of the watcher, and 20x faster than the poller",
      met: ours <= 2 * floor && polled >= 20 * ours,
    },
  ];
}
