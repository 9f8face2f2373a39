import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { pod } from "../../cluster/support/builders.ts";
import { closedPort, listener } from "../../sandbox/listener.ts";
import { app, type Bench, each, median, ms, type Result, times } from "../fixture.ts";
import { stopwatch } from "../releases.ts";

const SAMPLES = 8;
const WORKLOADS = 1000;
const COUNT_MS = 5000;

export async function probes(bench: Bench): Promise<Result[]> {
  return [await opening(bench), await hanging(bench), await sharing(bench)];
}

async function opening(bench: Bench): Promise<Result> {
  const namespace = await bench.namespace("probe-opening");
  const watch = await stopwatch(bench, namespace);
  const samples: number[] = [];
  for (let index = 0; index < SAMPLES; index++) {
    const port = await closedPort();
    await bench.create(pod(namespace, `pod-${index}`, { needs: `tcp/${port.address}` }));
    await watch.untilGated(1);
    // Spreads the openings over the interval between two probes.
    await sleep((index / SAMPLES) * 1000);
    const began = performance.now();
    await port.open();
    await watch.untilGated(0);
    samples.push(performance.now() - began);
  }
  watch.stop();
  const slowest = Math.max(...samples);
  const seen = `median ${ms(median(samples))}, slowest ${ms(slowest)}`;
  return { measure: "Port opened to pod released", seen, target: "2 s", met: slowest < 2000 };
}

async function hanging(bench: Bench): Promise<Result> {
  const namespace = await bench.namespace("probe-hanging");
  const [silent, closed] = [await listener(), await closedPort()];
  const timed = async ({ address }: { address: string }): Promise<number> => {
    const needs = Array.from({ length: 16 }, (_, path) => `http://${address}/${path}`).join("\n");
    const began = performance.now();
    await bench.tryCreate(pod(namespace, "probe", { needs, mode: "reject" }), { dryRun: true });
    return performance.now() - began;
  };
  await timed(await closedPort());
  const [first, firstClosed] = [await timed(silent), await timed(closed)];
  const [slow, quick]: number[][] = [[], []];
  for (let index = 0; index < 200; index++) {
    slow.push(await timed(silent));
    quick.push(await timed(closed));
  }
  const ratio = median(slow) / median(quick);
  return {
    measure: "A refusal that names 16 URLs that hang, median",
    seen: `${ms(median(slow))}; 16 that refuse ${ms(median(quick))} (${times(ratio)}); the first of each ${ms(first)} and ${ms(firstClosed)}`,
    target: "within 1.5x",
    met: ratio <= 1.5,
  };
}

async function sharing(bench: Bench): Promise<Result> {
  const server = await listener(createServer((_, response) => response.writeHead(503).end()));
  const needs = `http://${server.address}`;
  await each(WORKLOADS / 100, async (index) => {
    const namespace = await bench.namespace(`probe-sharing-${index}`);
    await bench.create(pod(namespace, "held", { needs }));
    for (let nth = 0; nth < 100; nth++) await bench.create(app(namespace, `app-${nth}`, { needs }));
  });
  const before = server.connections();
  await sleep(COUNT_MS);
  const rate = (server.connections() - before) / (COUNT_MS / 1000) / (await bench.sandbox.gates()).length;
  const measure = `Probes a second from one replica, for ${WORKLOADS} workloads that need one URL`;
  return { measure, seen: rate.toFixed(1), target: "under 2", met: rate > 0 && rate < 2 };
}
