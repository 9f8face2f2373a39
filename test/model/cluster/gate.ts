// What all the sequences share: the gate, and the garbage collector.
import { setTimeout as sleep } from "node:timers/promises";
import { configMap, pod } from "../../cluster/support/builders.ts";
import { isHeld, unique } from "../../cluster/support/cluster.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { RELEASE } from "../../sandbox/names.ts";
import type { Outage } from "../steps.ts";
import type { Cluster } from "./needs.ts";

/** Holds a pod and meets its need. The gate frees it after the releases that earlier changes have set off. */
export async function catchUp(cluster: Cluster, namespace: string): Promise<void> {
  const need = configMap(namespace, unique("sentinel"));
  const sentinel = await cluster.create(
    pod(namespace, need.metadata.name, { needs: `configmap/${need.metadata.name}` }),
  );
  if (!isHeld(sentinel)) throw new Error("the gate did not hold the sentinel");
  await cluster.create(need);
  await waitFor(async () => !isHeld(await cluster.get(sentinel)));
  await cluster.remove(sentinel, need);
}

/** For how long calls pile up at a replica that hangs. */
const HANG_MS = 2000;

async function scaleGate({ api, sandbox }: Cluster, replicas: number): Promise<void> {
  await api.patch(`/apis/apps/v1/namespaces/${RELEASE}/deployments/${RELEASE}/scale`, { spec: { replicas } });
  await sandbox.gateReady();
}

/** The API server keeps its connections open, so one replica may get every call about a pod. */
async function busiestReplica({ sandbox, metrics }: Cluster): Promise<number> {
  const held = (await metrics()).each("kubeneeds_decisions_total", { outcome: "held" });
  return (await sandbox.gates())[held.indexOf(Math.max(...held))]!.pid;
}

/** Does `meanwhile` during an outage, and waits until the gate is back. The sandbox restarts a replica that is killed. */
export async function duringOutage(cluster: Cluster, how: Outage, meanwhile: () => Promise<unknown>): Promise<void> {
  const { sandbox } = cluster;
  const all = (await sandbox.gates()).map(({ pid }) => pid);
  if (how === "stop-both") {
    await scaleGate(cluster, 0);
    return void (await meanwhile().finally(() => scaleGate(cluster, all.length)));
  }
  const pids = how === "hang-one" ? [await busiestReplica(cluster)] : all;
  for (const pid of pids) process.kill(pid, how === "hang-one" ? "SIGSTOP" : "SIGKILL");
  await Promise.all([meanwhile(), how === "hang-one" && sleep(HANG_MS).then(() => process.kill(pids[0]!, "SIGKILL"))]);
  await eventually(async () => {
    if ((await sandbox.gates()).some(({ pid }) => pids.includes(pid))) throw new Error("the gate has not restarted");
  });
  await sandbox.gateReady();
}

/** Does `meanwhile` while the gate can write no pod, Job or NeedsStatus in these namespaces. */
export async function withFailingWrites({ sandbox }: Cluster, namespaces: string[], meanwhile: () => Promise<unknown>) {
  const path = `/namespaces/(${namespaces.join("|")})/(pods|jobs|needsstatuses)/`;
  await sandbox.setFault({ type: "status", code: 500, path });
  await meanwhile().finally(() => sandbox.setFault());
}

/** The collector looks for new types every 30 s. Until it has, it would neither delete nor orphan a NeedsStatus. */
export async function refreshGarbageCollector({ api, sandbox }: Cluster): Promise<void> {
  const { metadata } = await api.get(
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/needsstatuses.kubeneeds.io",
  );
  if (Date.now() - Date.parse(metadata.creationTimestamp) < 35_000) await sandbox.restart("kube-controller-manager");
}
