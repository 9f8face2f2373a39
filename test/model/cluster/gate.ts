// What all the sequences share: the gate, and the garbage collector.
import { configMap, pod } from "../../cluster/support/builders.ts";
import { isHeld, unique } from "../../cluster/support/cluster.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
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

/** Kills every replica, as a crash would, and does `meanwhile` before they are back. */
export async function restartGate({ sandbox }: Cluster, meanwhile: () => Promise<unknown>): Promise<void> {
  const pids = (await sandbox.gates()).map(({ pid }) => pid);
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await meanwhile();
  await eventually(async () => {
    if ((await sandbox.gates()).some(({ pid }) => pids.includes(pid))) throw new Error("the gate has not restarted");
  });
  await sandbox.gateReady();
}

/** The collector looks for new types every 30 s. Until it has, it would neither delete nor orphan a NeedsStatus. */
export async function refreshGarbageCollector({ api, sandbox }: Cluster): Promise<void> {
  const { metadata } = await api.get(
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/needsstatuses.kubeneeds.io",
  );
  if (Date.now() - Date.parse(metadata.creationTimestamp) < 35_000) await sandbox.restart("kube-controller-manager");
}
