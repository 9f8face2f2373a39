import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { pathOf, PODS } from "../../../src/api/resource.ts";
import { connect } from "../../../src/kube/connect.ts";
import { Informer } from "../../../src/kube/informer.ts";
import { clusterOf, isReady } from "../../cluster/support/cluster.ts";
import type { Json } from "../../sandbox/api.ts";
import type { GateRequest } from "../../sandbox/audit.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { launchSandbox } from "../../sandbox/handle.ts";
import { SCHEDULED } from "../../sandbox/kubelet/pods.ts";
import { statusFor } from "../../sandbox/kubelet/status.ts";
import { seeded } from "../../soak/random.ts";
import { app, each, quiet, type Result, times } from "../fixture.ts";

const [DEPTH, WIDTH] = [10, 20];
const POLL_MS = 2000;
/** From a pod's scheduling to its first container's start: a node, a volume, an image. */
const DELAYS_MS = [0, 1000, 2000];

type Cluster = ReturnType<typeof clusterOf>;
/** `ideal` is the floor: an application starts at the instant its dependencies are ready, with no request. */
type Waiting = "needs" | "polling" | "ideal";

const random = seeded("cold start");
const WORKLOADS = Array.from({ length: DEPTH * WIDTH }, (_, index) => {
  const layerBefore = index - (index % WIDTH) - WIDTH;
  return {
    name: `app-${index}`,
    dependencies: layerBefore < 0 ? [] : [index, index + 1].map((at) => `app-${layerBefore + (at % WIDTH)}`),
    // Assumed. Were all alike, the pollers would keep step, and the result would depend on their phase.
    startUpMs: 500 + random(1000),
  };
});

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;

/** Applies the graph, plays the kubelet for its pods, and gives the time until all are ready. */
async function bringUp(cluster: Cluster, waiting: Waiting, delayMs: number) {
  const namespace = await cluster.namespace();
  const started = new Set<string>();
  let polls = 0;

  /** As k8s-wait-for's `pod -lapp=NAME`: it lists the pods, and sleeps unless there are some and all are ready. */
  async function poll(name: string): Promise<void> {
    for (; ; await sleep(POLL_MS)) {
      polls++;
      const { items } = await cluster.api.get(`${pathOf(PODS, namespace)}?labelSelector=app%3D${name}&limit=500`);
      if (items.length > 0 && items.every(isReady)) return;
    }
  }

  const onScheduled = new Map<string, (pod: Json) => void>();
  const ready = new Map<string, Promise<void>>();
  async function run({ name, dependencies, startUpMs }: (typeof WORKLOADS)[number]): Promise<void> {
    const pod = await new Promise<Json>((resolve) => onScheduled.set(name, resolve));
    await sleep(delayMs);
    for (const dependency of dependencies) {
      if (waiting === "polling") await poll(dependency);
      if (waiting === "ideal") await ready.get(dependency);
      assert.ok(started.has(dependency), `${name} started before ${dependency}`);
    }
    await sleep(startUpMs);
    started.add(name);
    await cluster.patchStatus(pod, statusFor(pod, "running"), "strategic");
  }
  for (const workload of WORKLOADS) ready.set(workload.name, run(workload));

  const { client } = connect({ kubeconfig: cluster.sandbox.kubeconfig });
  const scheduled = new Informer(client, { ...SCHEDULED, namespace });
  scheduled.onChange((pod) => pod && onScheduled.get(pod.metadata?.labels?.app ?? "")?.(pod));
  scheduled.start();
  try {
    await waitFor(() => scheduled.synced);
    const began = performance.now();
    const applied = each(WORKLOADS.length, (index) => {
      const { name, dependencies } = WORKLOADS[index];
      const needs = waiting === "needs" ? dependencies.map((other) => `pods -l app=${other}`).join("\n") : "";
      return cluster.create(app(namespace, name, { needs: needs || undefined }));
    });
    const stuck = sleep(120_000, undefined, { ref: false }).then(() => assert.fail(`only ${started.size} started`));
    await Promise.race([Promise.all([applied, ...ready.values()]), stuck]);
    return { took: performance.now() - began, polls };
  } finally {
    scheduled.stop();
    client.close();
  }
}

/** Also gives all that both replicas asked of the API server, until the last Event and status is written. */
async function withNeeds(cluster: Cluster, delayMs: number) {
  const reviews = async () => (await cluster.metrics()).sum("kubeneeds_decision_duration_seconds_count");
  const [skip, before] = [(await cluster.sandbox.gateRequests()).length, await reviews()];
  const { took } = await bringUp(cluster, "needs", delayMs);
  await quiet(cluster);
  return { took, requests: await cluster.sandbox.gateRequests(skip), reviews: (await reviews()) - before };
}

function byKind(requests: GateRequest[]): string {
  const counts = new Map<string, number>();
  for (const { verb, resource = "discovery", uri } of requests) {
    const kind = `${verb} ${resource}${/\/status(\?|$)/.test(uri) ? "/status" : ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([kind, count]) => `${count} ${kind}`)
    .join(", ");
}

/** Interpolates between the two delays that were measured on either side of it. */
function breakEven(leads: number[]): string {
  const at = leads.findIndex((lead) => lead < 0);
  if (at <= 0) return `holding is the slower ${at === 0 ? "even with no delay" : "at none of these delays"}`;
  const share = leads[at - 1] / (leads[at - 1] - leads[at]);
  return `holding is the slower from about ${seconds(DELAYS_MS[at - 1] + share * (DELAYS_MS[at] - DELAYS_MS[at - 1]))}`;
}

/** On a sandbox of its own, since it takes the real controllers and scheduler. */
export async function coldStart(): Promise<Result[]> {
  const sandbox = await launchSandbox({ audit: true, without: ["kubelet"] });
  try {
    const cluster = clusterOf(sandbox);
    const runs = [];
    for (const delayMs of DELAYS_MS)
      runs.push({ polled: await bringUp(cluster, "polling", delayMs), held: await withNeeds(cluster, delayMs) });
    const { took: floor } = await bringUp(cluster, "ideal", 0);
    const [{ held, polled }] = runs;
    const [time, requests] = [(held.took - floor) / (polled.took - floor), held.requests.length / polled.polls];
    const delayed = runs.map(
      ({ held, polled }, at) => `${seconds(DELAYS_MS[at])}: ${seconds(held.took)}, polling ${seconds(polled.took)}`,
    );
    return [
      {
        measure: `Cold start of ${WORKLOADS.length} workloads, ${DEPTH} deep: time that waiting adds`,
        seen: `${seconds(held.took)}; polling ${seconds(polled.took)}; ideal ${seconds(floor)} (${times(time)})`,
        target: "a fifth of what polling adds",
        met: time <= 0.2,
      },
      {
        measure: "Its API requests, from both replicas",
        seen: `${held.requests.length}; polling ${polled.polls} (${times(requests)}). ${byKind(held.requests)}; and it answered ${held.reviews} reviews`,
        target: "a tenth of polling's",
        met: requests <= 0.1,
      },
      {
        measure: "The same with a delay from scheduling to a pod's start",
        seen: `${delayed.join("; ")}; ${breakEven(runs.map(({ held, polled }) => polled.took - held.took))}`,
      },
    ];
  } finally {
    await sandbox.shutDown();
  }
}
