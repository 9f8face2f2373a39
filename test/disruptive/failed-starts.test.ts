// A fault of the gate's does not start a revision whose need is unmet.
import { readFileSync } from "node:fs";
import { untilNeed } from "../cluster/support/admission.ts";
import { untilPoliciesReadStatuses } from "../cluster/support/admission-policies.ts";
import { untilStatus } from "../cluster/support/holds.ts";
import {
  apply,
  CHART,
  configMap,
  deployment,
  eventually,
  find,
  isHeld,
  isReady,
  kubectl,
  namespace,
  podsOf,
  ref,
  remove,
  sandbox,
  tryCreate,
  untilPods,
  waitFor,
} from "../cluster/support/index.ts";
import * as cluster from "../cluster/support/index.ts";
import { caughtUp } from "../cluster/support/life-cycle.ts";
import { enforce, namespaceUnder, policy } from "../cluster/support/policies.ts";
import { scale, untilSecondsAfter } from "../cluster/support/rollouts.ts";

const needs = "configmap/go";

async function heldByPolicy() {
  const ns = await namespaceUnder(await enforce(policy({ needs: [needs], kinds: ["Deployment"] })));
  const web = await apply(deployment(ns, "web", { replicas: 2 }));
  await untilStatus(web, { heldPods: 2 });
  return { ns, web };
}

/** Scales the workload, and checks that every pod is held until the need is met. */
async function expectAllHeld(web, replicas: number): Promise<void> {
  await scale(web, replicas);
  await waitFor(async () => (await podsOf(web)).length === replicas);
  await caughtUp(web.metadata.namespace);
  expect((await podsOf(web)).map(isHeld)).toEqual(Array(replicas).fill(true));
  await apply(configMap(web.metadata.namespace, "go"));
  await untilPods(web, isReady, replicas);
}

test("no pod starts when one replica hangs and dies while a held workload is scaled", async () => {
  const { ns, web } = await heldByPolicy();
  let replicas = 2;
  // The API server may have sent every call to one replica, so each takes its turn.
  for (const { pid } of await sandbox.gates()) {
    await Promise.all([1, 2, 3, 4].map(() => tryCreate(deployment(ns, "probe"), { dryRun: true })));
    process.kill(pid, "SIGSTOP");
    try {
      await scale(web, (replicas += 7));
      await untilSecondsAfter(Date.now(), 2);
    } finally {
      process.kill(pid, "SIGKILL");
    }
    await waitFor(async () => !(await sandbox.gates()).some((gate) => gate.pid === pid));
    await sandbox.gateReady();
  }
  await expectAllHeld(web, replicas);
});

test.each([
  ["status", "/needsstatuses/"],
  ["pod", "/pods/"],
])("pods stay held if their need was met only while %s writes failed", async (_name, path) => {
  const { ns, web } = await heldByPolicy();
  await sandbox.setFault({ type: "status", code: 500, path: `/namespaces/${ns}${path}` });
  try {
    await apply(configMap(ns, "go"));
    await untilNeed(ns, needs, "ready");
    await untilSecondsAfter(Date.now(), 0.5);
    await remove(configMap(ns, "go"));
    await untilNeed(ns, needs, "missing");
  } finally {
    expect(await sandbox.setFault()).toBeGreaterThan(0);
  }
  await expectAllHeld(web, 3);
});

test("the gate logs that the NeedsStatus CRD is missing, and writes the status once it is back", async () => {
  const crd = ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", undefined, "needsstatuses.kubeneeds.io");
  const web = await apply(deployment(await namespace(), "web", { needs, replicas: 0 }));
  const logs = async () => (await sandbox.gates()).map(({ log }) => readFileSync(log, "utf8"));
  const before = await logs();
  await remove(crd);
  try {
    await waitFor(async () => !(await find(crd)));
    await scale(web, 1);
    await untilPods(web, isHeld);
    await eventually(async () => {
      const since = (await logs()).map((text, index) => text.slice(before[index].length));
      expect(since.join()).toMatch(/CRD|CustomResourceDefinition/);
    });
  } finally {
    await kubectl(["apply", "--server-side", "-f", `${CHART}/crds`]);
    await untilPoliciesReadStatuses(cluster);
  }
  await untilStatus(web, { heldPods: 1 });
  await expectAllHeld(web, 2);
});
