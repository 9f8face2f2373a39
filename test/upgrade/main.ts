// Installs the last release, upgrades to this checkout, rolls back, and upgrades again after an outage.
// It builds that release from git history, so it fails in a shallow clone. After a release, change RELEASED, and add
// samples of what it stores with `-- --save-samples test/upgrade/fixtures/VERSION`. A unit test opens them.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { Command } from "commander";
import { clusterOf } from "../cluster/support/cluster.ts";
import { ref } from "../cluster/support/objects.ts";
import { refreshGarbageCollector } from "../model/cluster/gate.ts";
import { builtCheckout } from "../sandbox/checkout.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { CHECKOUT, RELEASE } from "../sandbox/names.ts";
import { saveSamples } from "./samples.ts";
import { type Cluster, Scene } from "./scene.ts";
import { holdUnrecorded } from "./unrecorded.ts";

/** Version 0.1.0. */
const RELEASED = "607e51e";

const command = new Command("npm run test:upgrade --")
  .option("--from <folder|commit>", "the release to start from", RELEASED)
  .option("--save-samples <folder>", "only write samples of what that release stores")
  .option("--dir <folder>", "keeps the sandbox's logs there")
  .parse();
const flags = command.opts();

async function upgradeAndRollBack(cluster: Cluster, released: string, first: Scene): Promise<void> {
  const { sandbox } = cluster;
  const certificates = async () => {
    const secrets = await cluster.list(ref("v1", "Secret", RELEASE));
    return secrets.filter(({ type }) => type === "kubernetes.io/tls").map(({ data }) => data["tls.crt"]);
  };
  const issued = await certificates();
  const arrivedAt = async (checkout: string | undefined, ...scenes: Scene[]) => {
    const gates = await sandbox.gates();
    const pods = await Promise.all(gates.map(({ pod }) => cluster.get(ref("v1", "Pod", RELEASE, pod))));
    assert.deepEqual(new Set(pods.map(({ metadata }) => metadata.annotations[CHECKOUT])), new Set([checkout]));
    assert.deepEqual(await certificates(), issued, "the gate issued a new certificate");
    for (const scene of scenes) await scene.check();
  };

  await sandbox.install();
  await arrivedAt(undefined, first);
  console.log("upgraded: nothing rolled, started early or was forgotten");

  const second = await Scene.build(cluster, "after-upgrade");
  const { code, stderr } = await cluster.helm(`rollback ${RELEASE} -n ${RELEASE}`);
  assert.equal(code, 0, stderr);
  await sandbox.gateReady();
  await arrivedAt(released, first, second);
  await second.finish();
  console.log("rolled back: the release keeps to what both versions stored, and frees the pods that the new one held");

  const unrecorded = await holdUnrecorded(cluster);
  await sandbox.install(["replicas=0"], released);
  await unrecorded.orphan();
  await sandbox.install();
  await arrivedAt(undefined, first);
  await first.finish();
  await unrecorded.check();
  console.log("upgraded after an outage: held pods with no record follow their owner, or else stay held");
}

const released = await builtCheckout(flags.from).catch((error: Error) => command.error(error.message));
const sandbox = await launchSandbox({ dir: flags.dir, install: false, set: ["shutdownSeconds=1"] });
try {
  await sandbox.install([], released);
  const cluster = clusterOf(sandbox);
  await refreshGarbageCollector(cluster);
  const first = await Scene.build(cluster, "before-upgrade");
  console.log(`${flags.from} has left held pods, started revisions and a remembered Job`);
  if (flags.saveSamples)
    await saveSamples(cluster, first.namespace, resolve(process.env.INIT_CWD ?? "", flags.saveSamples));
  else await upgradeAndRollBack(cluster, released, first);
} finally {
  await sandbox.shutDown();
}
