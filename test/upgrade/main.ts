// Upgrades to this checkout from the last release and rolls back. Then upgrades from the first release, after an outage.
// It builds those releases from git history, so it fails in a shallow clone. After a release, change LAST, and add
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
const FIRST = "607e51e";
/** Version 0.2.0. */
const LAST = "a051eb0";

const command = new Command("npm run test:upgrade --")
  .option("--from <folder|commit>", "the release to start from and roll back to", LAST)
  .option("--save-samples <folder>", "only write samples of what that release stores")
  .option("--dir <folder>", "keeps the sandbox's logs there")
  .parse();
const flags = command.opts();

interface Installed {
  cluster: Cluster;
  /** The release's built checkout. */
  released: string;
  /** What the release has left in the cluster. */
  first: Scene;
  /** Checks that the gate runs from `checkout`, or else from this one, and has kept its certificate and the scenes. */
  arrivedAt(checkout: string | undefined, ...scenes: Scene[]): Promise<void>;
}

async function upgradeAndRollBack({ cluster, released, first, arrivedAt }: Installed): Promise<void> {
  await cluster.sandbox.install();
  await arrivedAt(undefined, first);
  console.log("upgraded: nothing rolled, started early or was forgotten");

  const second = await Scene.build(cluster, "after-upgrade");
  const { code, stderr } = await cluster.helm(`rollback ${RELEASE} -n ${RELEASE}`);
  assert.equal(code, 0, stderr);
  await cluster.sandbox.gateReady();
  await arrivedAt(released, first, second);
  await second.finish();
  console.log("rolled back: the release keeps to what both versions stored, and frees the pods that the new one held");

  await cluster.sandbox.install();
  await arrivedAt(undefined, first);
  await first.finish();
  console.log("upgraded again: the pods that the release held start once their need is met");
}

async function upgradeAfterOutage({ cluster, released, first, arrivedAt }: Installed): Promise<void> {
  const unrecorded = await holdUnrecorded(cluster);
  await cluster.sandbox.install(["replicas=0"], released);
  await unrecorded.orphan();
  await cluster.sandbox.install();
  await arrivedAt(undefined, first);
  await first.finish();
  await unrecorded.check();
  console.log("upgraded after an outage: held pods with no record follow their owner, or else stay held");
}

async function withRelease(from: string, act: (installed: Installed) => Promise<void>): Promise<void> {
  const released = await builtCheckout(from).catch((error: Error) => command.error(error.message));
  const sandbox = await launchSandbox({ dir: flags.dir, install: false, set: ["shutdownSeconds=1"] });
  try {
    await sandbox.install([], released);
    const cluster = clusterOf(sandbox);
    await refreshGarbageCollector(cluster);
    const first = await Scene.build(cluster, "before-upgrade");
    console.log(`${from} has left held pods, started revisions and a remembered Job`);

    const certificates = async () => {
      const secrets = await cluster.list(ref("v1", "Secret", RELEASE));
      return secrets.filter(({ type }) => type === "kubernetes.io/tls").map(({ data }) => data["tls.crt"]);
    };
    const issued = await certificates();
    const arrivedAt: Installed["arrivedAt"] = async (checkout, ...scenes) => {
      const gates = await sandbox.gates();
      const pods = await Promise.all(gates.map(({ pod }) => cluster.get(ref("v1", "Pod", RELEASE, pod))));
      assert.deepEqual(new Set(pods.map(({ metadata }) => metadata.annotations[CHECKOUT])), new Set([checkout]));
      assert.deepEqual(await certificates(), issued, "the gate issued a new certificate");
      for (const scene of scenes) await scene.check();
    };
    await act({ cluster, released, first, arrivedAt });
  } finally {
    await sandbox.shutDown();
  }
}

if (flags.saveSamples) {
  const folder = resolve(process.env.INIT_CWD ?? "", flags.saveSamples);
  await withRelease(flags.from, ({ cluster, first }) => saveSamples(cluster, first.namespace, folder));
} else {
  await withRelease(flags.from, upgradeAndRollBack);
  await withRelease(FIRST, upgradeAfterOutage);
}
