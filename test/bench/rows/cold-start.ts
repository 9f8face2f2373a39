import assert from "node:assert/strict";
import { PODS } from "../../../src/api/resource.ts";
import { connect } from "../../../src/kube/connect.ts";
import { Informer } from "../../../src/kube/informer.ts";
import { deployment, service } from "../../cluster/support/builders.ts";
import { clusterOf, isHeld, isReady, unique } from "../../cluster/support/cluster.ts";
import { ref } from "../../cluster/support/objects.ts";
import { running } from "../../nodes/support/containers.ts";
import type { Json } from "../../sandbox/api.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { NODES } from "../../sandbox/names.ts";
import { launchRealNodes } from "../../sandbox/nodes/handle.ts";
import type { StartUpCost } from "../../sandbox/nodes/layout.ts";
import { median, type Result, times } from "../fixture.ts";

const CHAIN = ["first", "second", "third", "fourth", "fifth", "sixth"];
const MODES = ["hold", "init"] as const;
const WAYS = ["loop", ...MODES] as const;
const PATIENCE = { timeoutMs: 180_000 };
/** Both nodes have it before anything is timed. */
const CACHED = "busybox:cached";

type Way = (typeof WAYS)[number];
type Cluster = ReturnType<typeof clusterOf>;

/** A target is how many times as fast as the loop a mode should be. */
const CASES: { name: string; cost: StartUpCost; rounds: number; targets: { hold?: number; init: number } }[] = [
  { name: "no added cost", cost: {}, rounds: 3, targets: { hold: 2, init: 1.2 } },
  { name: "5 s for each pod's network", cost: { network: 5 }, rounds: 2, targets: { init: 1.2 } },
  { name: "5 s for each image", cost: { image: 5 }, rounds: 2, targets: { init: 1.7 } },
];

/** A web server that waits for the one before it. It has no readiness probe, whose period would be timed too. */
function link(namespace: string, index: number, way: Way, image: string): Json {
  const before = CHAIN[index - 1];
  const loop = `until nc -w 1 ${before} 8080 </dev/null; do sleep 2; done`;
  const waiting =
    way === "loop"
      ? { podSpec: { initContainers: [{ name: "wait", image: CACHED, command: ["sh", "-c", loop] }] } }
      : { needs: `service/${before}`, mode: way };
  const options = { image, node: NODES[index % NODES.length], ...(before && waiting) };
  return deployment(namespace, CHAIN[index], running("echo started; exec httpd -f -p 8080", options));
}

/** When the application printed its first line, by the clock that the nodes share with this process. */
async function startOf({ api }: Cluster, { metadata }: Json): Promise<number> {
  const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/log?container=app&timestamps=true`;
  return Date.parse((await waitFor(async () => (await api.get(path)) || undefined)).split(" ")[0]);
}

const isReleased = (pod: Json): boolean =>
  !isHeld(pod) &&
  pod.status.conditions?.some(({ type, status }) => type === "kubeneeds.io/NeedsMet" && status === "True");

/** Applies the chain, and gives the time until all of it is ready, and the parts of each link's time. */
async function bringUp(cluster: Cluster, way: Way, cost: StartUpCost) {
  const namespace = await cluster.namespace();
  for (const name of CHAIN) await cluster.create(service(namespace, name));
  const [ready, released] = [new Map<string, number>(), new Map<string, number>()];
  const { client } = connect({ kubeconfig: cluster.sandbox.kubeconfig });
  const pods = new Informer(client, { resource: PODS, namespace });
  pods.onChange((pod: Json) => {
    const name = pod?.metadata.labels.app;
    if (pod && isReady(pod) && !ready.has(name)) ready.set(name, Date.now());
    if (pod && isReleased(pod) && !released.has(name)) released.set(name, Date.now());
  });
  pods.start();
  try {
    await waitFor(() => pods.synced);
    const began = Date.now();
    // A tag that no node has seen costs a pull.
    const chain = CHAIN.map((_, index) =>
      link(namespace, index, way, cost.image ? `busybox:${unique("new")}` : CACHED),
    );
    await Promise.all(chain.map(cluster.create));
    await waitFor(() => ready.size === CHAIN.length, PATIENCE);

    const starts = await Promise.all(chain.map(async (each) => startOf(cluster, (await cluster.podsOf(each))[0])));
    const links = CHAIN.slice(1).map((name, before) => {
      assert.ok(starts[before] < starts[before + 1], `under ${way}, ${name} started before ${CHAIN[before]}`);
      const [up, freed] = [ready.get(CHAIN[before]) ?? NaN, released.get(name) ?? NaN];
      return { report: up - starts[before], release: freed - up, start: starts[before + 1] - freed };
    });
    return { took: Math.max(...ready.values()) - began, links };
  } finally {
    pods.stop();
    client.close();
    await clear(cluster, namespace);
  }
}

/** Pods that are still being torn down would slow the next run. */
async function clear(cluster: Cluster, namespace: string): Promise<void> {
  await cluster.cleanUp();
  await waitFor(async () => (await cluster.list(ref("v1", "Pod", namespace))).length === 0, PATIENCE);
}

async function cacheImage(cluster: Cluster): Promise<void> {
  const namespace = await cluster.namespace();
  const warm = (node: string) => deployment(namespace, node, running("exec sleep 600", { node, image: CACHED }));
  await Promise.all(NODES.map(async (node) => cluster.untilPods(await cluster.create(warm(node)), isReady)));
  await clear(cluster, namespace);
}

const seconds = (ms: number, digits = 1) => `${(ms / 1000).toFixed(digits)} s`;

/** On real nodes, with a sandbox of its own. */
export async function coldStart(): Promise<Result[]> {
  if (process.getuid?.() !== 0) return [{ measure: "Cold start", seen: "not measured: real nodes need root" }];
  const sandbox = await launchRealNodes();
  try {
    const cluster = clusterOf(sandbox);
    await cacheImage(cluster);
    const results: Result[] = [];
    for (const { name, cost, rounds, targets } of CASES) {
      await sandbox.setStartUpCost(cost);
      const runs: Record<string, Awaited<ReturnType<typeof bringUp>>[]> = {};
      // Each round begins with another way, so that a drift in the machine's speed favours none.
      for (let turn = 0; turn < rounds * WAYS.length; turn++) {
        const way = WAYS[(turn + Math.floor(turn / WAYS.length)) % WAYS.length];
        (runs[way] ??= []).push(await bringUp(cluster, way, cost));
        console.error(`${name}, ${way}: ${seconds(runs[way].at(-1)?.took ?? NaN)}`);
      }
      const mean = (way: Way) => runs[way].reduce((sum, { took }) => sum + took, 0) / rounds;
      const all = (way: Way) => `${seconds(mean(way))} (${runs[way].map(({ took }) => seconds(took)).join(", ")})`;
      for (const way of MODES) {
        const [speed, target] = [mean("loop") / mean(way), targets[way]];
        const part = (key: "report" | "release" | "start") =>
          seconds(median(runs[way].flatMap(({ links }) => links.map((each) => each[key]))), 2);
        results.push({
          measure: `Cold start of a chain of six under ${way}, ${name}`,
          seen:
            `${all(way)}; nc loop ${all("loop")}: ${times(speed)} as fast. A link: ${part("report")} from a start ` +
            `to Ready, ${part("release")} to the next release, ${part("start")} to its start`,
          ...(target && { target: `${target} times as fast as the loop`, met: speed >= target }),
        });
      }
    }
    return results;
  } finally {
    await sandbox.shutDown();
  }
}
