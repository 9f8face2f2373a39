import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "../../src/kube/connect.ts";
import { Informer } from "../../src/kube/informer.ts";
import { PODS } from "../../src/api/resource.ts";
import type { Json } from "../sandbox/api.ts";
import { waitFor } from "../sandbox/eventually.ts";
import { RELEASE } from "../sandbox/names.ts";
import { AVAILABLE, type Bench, startBaseline } from "./fixture.ts";

/** What a baseline's pods carry in place of the gate's own marks. */
export const BASELINE_HOLD = {
  labels: { "bench/held": "true" },
  podAnnotations: { "bench/held-by": "annotation" },
  podSpec: { schedulingGates: [{ name: "bench/gate" }] },
};

/** A bare client that releases pods in `namespace`, by watching or, with `pollMs`, by polling. */
export async function bareReleaser({ sandbox }: Bench, namespace: string, pollMs?: number) {
  // A service account, as any real client has. An administrator's token would skip authorization and flow control.
  const account = `/api/v1/namespaces/${RELEASE}/serviceaccounts/${RELEASE}/token`;
  const { token } = (await sandbox.api.post(account, { spec: {} })).status;
  const { clusters } = JSON.parse(readFileSync(sandbox.kubeconfig, "utf8"));
  const { server, "certificate-authority-data": ca } = clusters[0].cluster;
  const { child } = await startBaseline("releaser.js", {
    server,
    ca: atob(ca),
    token,
    namespace,
    pollMs,
  });
  return {
    stop: () => child.kill(),
    async hold(dependency: string, pods: Json[]) {
      child.send({ dependency, pods: pods.map(({ metadata: { name, uid } }) => ({ name, uid })) });
      await once(child, "message");
    },
  };
}

/** Follows the gated pods of a namespace from outside, the same way for the gate and for the baselines. */
export async function stopwatch(bench: Bench, namespace: string) {
  const { client } = connect({ kubeconfig: bench.sandbox.kubeconfig });
  const project = ({ spec }: Json) => spec.schedulingGates !== undefined;
  const pods = new Informer(client, { resource: PODS, namespace }, { project });
  let [gated, lastFreedAt] = [0, 0];
  pods.onChange((now, was) => {
    gated += Number(now ?? false) - Number(was ?? false);
    if (was && now === false) lastFreedAt = performance.now();
  });
  pods.start();
  await waitFor(() => pods.synced);
  return {
    untilGated: (count: number) => waitFor(() => gated === count, { timeoutMs: 180_000 }),
    /** From making `dependency` available until the last of exactly `count` gated pods is seen free, in ms. */
    async release(dependency: Json, count: number): Promise<number> {
      if (gated !== count) throw new Error(`${gated} pods are held, not ${count}`);
      const began = performance.now();
      await bench.patchStatus(dependency, AVAILABLE);
      await this.untilGated(0);
      return lastFreedAt - began;
    },
    stop() {
      pods.stop();
      client.close();
    },
  };
}
