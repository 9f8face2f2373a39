import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { TIMINGS } from "../../../src/kube/client.ts";
import { configMap, pod } from "../../cluster/support/builders.ts";
import { isHeld } from "../../cluster/support/cluster.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { RELEASE } from "../../sandbox/names.ts";
import { type Bench, ms, type Result, startBaseline, times } from "../fixture.ts";
import { fill, NEEDS_EACH, OLD_SETS_EACH, PODS_EACH, type Size } from "../large-cluster.ts";
import { ageMs, childOf, lowerPriority, parentOf, waitedMs } from "../processes.ts";
import { peak } from "./memory.ts";

const PATIENCE = { timeoutMs: 600_000 };
/** A scrape counts every need, which is work for the gate. */
const SCRAPE_MS = 2000;
/** By then the gate has given up on every watch, and lists again once it can. */
const SILENCE_MS = (TIMINGS.watchSeconds + 4) * 1000;
const WORKLOADS = ["/apis/apps/v1/deployments", "/apis/apps/v1/replicasets"];
const PODS = ["/api/v1/pods"];

type Metrics = Awaited<ReturnType<Bench["metrics"]>>;

const seconds = (value: number) => `${(value / 1000).toFixed(1)} s`;
const count = (value: number) => value.toLocaleString("en");

function say(progress: string): void {
  console.error(`        (${seconds(performance.now())}, load ${loadavg()[0].toFixed(1)}: ${progress})`);
}

/** As the API server counts them, from all its clients. */
async function openWatches({ api }: Bench): Promise<number> {
  const lines = [
    ...(await api.get("/metrics")).matchAll(/^apiserver_longrunning_requests\{.*verb="WATCH".*\} (\d+)$/gm),
  ];
  return lines.reduce((sum, [, open]) => sum + Number(open), 0);
}

/** Waits until each replica has every pod cached, finds every need ready, and passes `test`. */
async function allKnown(
  { metrics, sandbox }: Bench,
  size: Size,
  test: (now: Metrics, askedAt: number) => boolean = () => true,
): Promise<void> {
  await waitFor(async () => {
    await sleep(SCRAPE_MS);
    const askedAt = Date.now();
    const now = await metrics();
    return (
      test(now, askedAt) &&
      now.texts.length === (await sandbox.gates()).length &&
      Math.min(...now.each("kubeneeds_needs", { state: "ready" })) >= size.namespaces * NEEDS_EACH &&
      Math.min(...now.each("kubeneeds_cache_objects")) > size.deployments * (2 + PODS_EACH)
    );
  }, PATIENCE);
}

/** The API server is ready before it has filled its watch caches, and refuses to watch until then. */
async function watchCachesFilled({ api }: Bench): Promise<void> {
  for (const path of [...WORKLOADS, ...PODS]) {
    const list = () => api.get(`${path}?resourceVersion=0&labelSelector=absent`);
    await waitFor(list, PATIENCE);
  }
}

/** The longest delay of a replica's event loop while every cache lists again. */
async function relist(bench: Bench, size: Size): Promise<{ stall: number; took: number; waited: number }> {
  const { sandbox, metrics } = bench;
  const parent = parentOf((await sandbox.gates())[0].pid);
  const server = childOf(parent, "kube-apiserver");
  // They would otherwise take the gate's cores, as they cannot in a cluster.
  for (const pid of [server, childOf(parent, "etcd")]) lowerPriority(pid);
  process.kill(server, "SIGSTOP");
  await sleep(SILENCE_MS);
  // Each scrape starts the measure of event-loop delay afresh.
  await metrics();
  const pids = (await sandbox.gates()).map(({ pid }) => pid);
  const waitedBefore = pids.map(waitedMs);
  const resumedAt = Date.now();
  process.kill(server, "SIGCONT");
  let stall = 0;
  await allKnown(bench, size, ({ max }, askedAt) => {
    stall = Math.max(stall, max("nodejs_eventloop_lag_max_seconds") * 1000);
    return askedAt - max("kubeneeds_cache_age_seconds") * 1000 > resumedAt;
  });
  const waited = Math.max(...pids.map((pid, at) => waitedMs(pid) - waitedBefore[at]));
  return { stall, took: Date.now() - resumedAt, waited };
}

/** One bare client for each replica, with the gate's own identity, until the first has finished. */
async function bareListMs({ sandbox }: Bench, paths: string[]): Promise<number> {
  const request = `/api/v1/namespaces/${RELEASE}/serviceaccounts/${RELEASE}/token`;
  const { token } = (await sandbox.api.post(request, { spec: {} })).status;
  const [{ cluster }] = JSON.parse(readFileSync(sandbox.kubeconfig, "utf8")).clusters;
  const settings = { server: cluster.server, ca: atob(cluster["certificate-authority-data"]), token, paths };
  const began = performance.now();
  const list = async () => {
    const [code] = await once((await startBaseline("lister.js", settings)).child, "exit");
    assert.equal(code, 0);
    return performance.now() - began;
  };
  return Math.min(...(await Promise.all((await sandbox.gates()).map(list))));
}

/** Kubernetes' own limit, or `percent` of it. */
export async function limit(bench: Bench, percent: number): Promise<Result[]> {
  assert.ok(Number.isInteger(percent) && percent >= 1 && percent <= 100, "--percent takes 1 to 100");
  const { sandbox } = bench;
  const size = { namespaces: 10 * percent, deployments: 300 * percent };
  const pids = async () => (await sandbox.gates()).map(({ pid }) => pid);
  const killGates = async () => (await pids()).forEach((pid) => process.kill(pid, "SIGKILL"));
  const held = await bench.create(pod("tenant", "first", { needs: "configmap/first" }));
  assert.ok(isHeld(held));
  await fill(bench, size);
  say("etcd is filled");
  await watchCachesFilled(bench);
  say("the API server has read it");

  await killGates();
  await bench.create(configMap("tenant", "first"));
  await waitFor(async () => !isHeld(await bench.get(held)), PATIENCE);
  const firstRelease = Math.max(...(await pids()).map(ageMs));
  const withoutPods = await peak(bench);
  say(`first release after ${seconds(firstRelease)}, ${withoutPods} MB`);
  await allKnown(bench, size);
  const known = Math.max(...(await pids()).map(ageMs));
  say(`every need is known after ${seconds(known)}, ${await peak(bench)} MB`);
  await bench.quiet();

  const bareWorkloads = await bareListMs(bench, WORKLOADS);
  const bare = bareWorkloads + (await bareListMs(bench, PODS));
  say(`bare lists in ${seconds(bare)}, the workloads in ${seconds(bareWorkloads)}`);

  const { stall, took, waited } = await relist(bench, size);
  const megabytes = await peak(bench);
  say(`listed again with a stall of ${ms(stall)}, ${megabytes} MB`);
  const [withGates, replicas] = [await openWatches(bench), (await pids()).length];
  await killGates();
  const without = await waitFor(() => openWatches(bench).then((open) => open < withGates && open));
  const watches = (withGates - Math.min(without, await openWatches(bench))) / replicas;

  const objects = `${count(size.deployments * PODS_EACH)} pods, ${count(size.deployments)} Deployments and ${count(size.deployments * (1 + OLD_SETS_EACH))} ReplicaSets`;
  return [
    {
      measure: `Peak memory with ${objects}, and needs on pods in ${count(size.namespaces)} namespaces`,
      seen: `${megabytes} MB, and ${withoutPods} MB before it had the pods; ${watches} watches a replica`,
      target: "350 MB, and under 100 watches",
      met: megabytes <= 350 && watches < 100,
    },
    {
      measure: "Longest stall in a relist of that",
      seen: `${ms(stall)} in ${seconds(took)}, of which ${seconds(waited)} waiting for a core`,
      target: "100 ms",
      met: stall <= 100,
    },
    {
      measure: "From a replica's start to its first release at that size",
      seen: `${seconds(firstRelease)}; bare list ${seconds(bare)} (${times(firstRelease / bare)}), of the workloads alone ${seconds(bareWorkloads)} (${times(firstRelease / bareWorkloads)})`,
      target: "within 1.5x the bare list",
      met: firstRelease <= 1.5 * bare,
    },
    { measure: "From its start until it knows every need", seen: `${seconds(known)} (${times(known / bare)})` },
  ];
}
