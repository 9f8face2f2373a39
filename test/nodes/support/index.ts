// All that a test on real nodes needs. It is test/cluster/support/index.ts with real containers and more patience:
//
//   test.concurrent("a pod is held until its database is ready", async () => {
//     const ns = await namespace();
//     const web = await apply(deployment(ns, "web", serving({ needs: "service/db" })));
//     await untilPods(web, isHeld);
//     await apply(service(ns, "db"), deployment(ns, "db", serving()));
//     await untilPods(web, isReady);
//   });
//
// The files in test/nodes share one cluster, one file at a time, with the chart on its defaults. A test that cuts the
// power, adds start-up cost or changes the chart must not be concurrent, and must put things back.
//
// The images are `busybox`, `node` and `kubeneeds`, under any tag; `sandbox.addImage` builds more. The other hooks are
// in test/sandbox/nodes/layout.ts.
//
// To skip the start-up, run `npm run sandbox -- --real-nodes --dir DIR` and set KUBENEEDS_SANDBOX=DIR. After a change to
// src, start that sandbox again.
import * as cluster from "../../cluster/support/index.ts";
import type { Json } from "../../sandbox/api.ts";
import { attachRealNodes } from "../../sandbox/nodes/handle.ts";

export * from "../../cluster/support/index.ts";
export * from "./containers.ts";

export const sandbox = attachRealNodes(cluster.sandbox.dir);

const PATIENCE = { timeoutMs: 150_000 };

export const waitFor: typeof cluster.waitFor = (look, patience = PATIENCE) => cluster.waitFor(look, patience);
export const eventually: typeof cluster.eventually = (check, patience = PATIENCE) =>
  cluster.eventually(check, patience);
export const untilPods: typeof cluster.untilPods = (...args) => waitFor(() => cluster.untilPods(...args));

/** What a pod's container has printed so far. */
export function logsOf({ metadata }: Json, container = "app"): Promise<string> {
  return cluster.api.get(`/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/log?container=${container}`);
}

/** Runs a command in a pod's first container. */
export function exec({ metadata }: Json, ...command: string[]) {
  return cluster.kubectl(["exec", "-n", metadata.namespace, metadata.name, "--", ...command]);
}

export function gatePods(): Promise<Json[]> {
  return cluster.list(cluster.ref("v1", "Pod", cluster.RELEASE), "app.kubernetes.io/component=gate");
}

export const restartsOf = (pod: Json): number => pod.status.containerStatuses?.[0].restartCount ?? 0;

/**
 * Cuts the power of the nodes, does `meanwhile`, boots them and waits for the gate. For a while the pods' statuses still
 * date from before the cut, so wait on `restartsOf` before you believe one.
 */
export async function powerCut(nodes: string[], meanwhile?: () => Promise<unknown>): Promise<void> {
  const gates = (await gatePods()).filter(({ spec }) => nodes.includes(spec.nodeName));
  await sandbox.powerOff(...nodes);
  try {
    await meanwhile?.();
  } finally {
    await sandbox.powerOn(...nodes);
    for (const gate of gates) await waitFor(async () => restartsOf(await cluster.get(gate)) > restartsOf(gate));
    await sandbox.gateReady();
  }
}
