import assert from "node:assert/strict";
import { constants, setPriority } from "node:os";
import { pod } from "../../cluster/support/builders.ts";
import { ref } from "../../cluster/support/objects.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { statusFor } from "../../sandbox/kubelet/status.ts";
import { NODES } from "../../sandbox/names.ts";
import { APP, app, type Bench, each, ms, type Result } from "../fixture.ts";
import { parentOf, peakMegabytes } from "../processes.ts";

const NAMESPACES = 1000;
const PODS_EACH = 50;
const PATIENCE = { timeoutMs: 300_000 };

async function peak({ sandbox }: Bench): Promise<number> {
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

/** As the API server counts them, from all its clients. */
async function openWatches({ api }: Bench): Promise<number> {
  const lines = [
    ...(await api.get("/metrics")).matchAll(/^apiserver_longrunning_requests\{.*verb="WATCH".*\} (\d+)$/gm),
  ];
  return lines.reduce((sum, [, count]) => sum + Number(count), 0);
}

export async function large(bench: Bench): Promise<Result[]> {
  const { sandbox, metrics } = bench;
  await bench.growTo(5000);
  const home = (index: number) => `team-${index % NAMESPACES}`;
  await each(NAMESPACES, (index) => bench.namespace(home(index)));
  await each(NAMESPACES * PODS_EACH, async (index) => {
    const number = Math.floor(index / NAMESPACES);
    const labels = { app: `app-${number % 10}`, team: home(index), "pod-template-hash": `${index % 10_000}` };
    const podSpec = { ...APP, nodeName: NODES[index % NODES.length] };
    const made = await bench.create(pod(home(index), `app-${number}`, { labels, podSpec }));
    await bench.patchStatus(made, statusFor(made, "running"));
  });
  const needs = "pod -l app=app-0 --min 5\nserviceaccount/default";
  await each(NAMESPACES, (index) => bench.create(app(home(index), "web", { needs })));
  const allReady = async () => {
    const statuses = await bench.list(ref("kubeneeds.io/v1alpha1", "NeedsStatus"));
    const ready = statuses.filter(
      ({ metadata, status }) => metadata.namespace.startsWith("team-") && status.state === "ready",
    );
    assert.equal(ready.length, NAMESPACES);
    assert.ok(Math.min(...(await metrics()).each("kubeneeds_cache_objects")) > 55_000);
  };
  await bench.quiet();
  await eventually(allReady, PATIENCE);

  // The new API server inherits this from the sandbox. It would otherwise take the gate's cores, as it cannot in a cluster.
  setPriority(parentOf((await sandbox.gates())[0].pid), constants.priority.PRIORITY_LOW);
  // Each scrape starts the measure of event-loop delay afresh. The restart makes every cache list again.
  await metrics();
  let stall = 0;
  const relisted = async () => {
    const { max } = await metrics();
    stall = Math.max(stall, max("nodejs_eventloop_lag_max_seconds") * 1000);
    return (
      max("kubeneeds_needs", { state: "unknown" }) === 0 &&
      max("kubeneeds_cache_age_seconds") * 1000 < Date.now() - restartedAt
    );
  };
  await sandbox.restart("kube-apiserver");
  const restartedAt = Date.now();
  await waitFor(relisted, PATIENCE);
  const relistMs = Date.now() - restartedAt;
  await bench.quiet();
  await eventually(allReady, PATIENCE);

  const [megabytes, withGate, gates] = [await peak(bench), await openWatches(bench), await sandbox.gates()];
  for (const { pid } of gates) process.kill(pid, "SIGKILL");
  const without = await waitFor(async () => openWatches(bench).then((count) => count < withGate && count));
  const watches = (withGate - Math.min(without, await openWatches(bench))) / gates.length;
  return [
    {
      measure: "The same plus 50,000 pods, with needs in 1,000 namespaces",
      seen: `${megabytes} MB; ${watches} watches a replica; longest stall ${ms(stall)} in a relist of ${ms(relistMs)}`,
      target: "300 MB, under 100 watches, no stall over 100 ms",
      met: megabytes <= 300 && watches < 100 && stall <= 100,
    },
  ];
}
