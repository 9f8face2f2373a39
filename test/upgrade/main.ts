// Installs each release, and upgrades to this checkout while pods are held and rollouts wait.
// It builds the releases from git history, so it fails in a shallow clone. After a release, add it to releases.ts, and
// write samples of what it stores with `-- --from VERSION --save-samples`. A unit test opens them.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import { clusterOf } from "../cluster/support/cluster.ts";
import { ref } from "../cluster/support/objects.ts";
import { refreshGarbageCollector } from "../model/cluster/gate.ts";
import { builtCheckout } from "../sandbox/checkout.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { CHECKOUT, RELEASE } from "../sandbox/names.ts";
import { RELEASES } from "./releases.ts";
import { beginRollouts } from "./rollouts.ts";
import { saveSamples } from "./samples.ts";
import { type Cluster, Scene } from "./scene.ts";
import { holdUnrecorded } from "./unrecorded.ts";

type Version = keyof typeof RELEASES;
const VERSIONS = Object.keys(RELEASES) as Version[];

const command = new Command("npm run test:upgrade --")
  .addOption(new Option("--from <version...>", "the releases to start from").choices(VERSIONS).default(VERSIONS))
  .option("--save-samples", "only write samples of what those releases store")
  .option("--dir <folder>", "keeps the last sandbox's logs there")
  .parse();
const flags = command.opts<{ from: Version[]; saveSamples?: boolean; dir?: string }>();

async function withRelease(checkout: string, test: (cluster: Cluster) => Promise<void>): Promise<void> {
  const sandbox = await launchSandbox({ dir: flags.dir, install: false, set: ["shutdownSeconds=1"] });
  try {
    await sandbox.install([], checkout);
    const cluster = clusterOf(sandbox);
    await refreshGarbageCollector(cluster);
    await test(cluster);
  } finally {
    await sandbox.shutDown();
  }
}

async function upgrade(cluster: Cluster, version: Version, released: string): Promise<void> {
  const { sandbox } = cluster;
  const [first, finishRollouts] = await Promise.all([Scene.build(cluster, "before-upgrade"), beginRollouts(cluster)]);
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
    await Promise.all(scenes.map((scene) => scene.check()));
  };

  await sandbox.install();
  await Promise.all([arrivedAt(undefined, first), finishRollouts()]);
  console.log(`upgraded from ${version}: nothing rolled, started early or was forgotten, and rollouts kept their pods`);
  if (version !== VERSIONS.at(-1)) return first.finish();

  const second = await Scene.build(cluster, "after-upgrade");
  const { code, stderr } = await cluster.helm(`rollback ${RELEASE} -n ${RELEASE}`);
  assert.equal(code, 0, stderr);
  await sandbox.gateReady();
  await arrivedAt(released, first, second);
  await Promise.all([first.finish(), second.finish()]);
  console.log(`rolled back: ${version} keeps to what both versions stored, and frees the pods that the new one held`);
}

async function upgradeAfterOutage(cluster: Cluster, released: string): Promise<void> {
  const unrecorded = await holdUnrecorded(cluster);
  await cluster.sandbox.install(["replicas=0"], released);
  await unrecorded.orphan();
  await cluster.sandbox.install();
  await unrecorded.check();
  console.log("upgraded from 0.1.0 after an outage: held pods with no record follow their owner, or else stay held");
}

async function writeSamples(cluster: Cluster, version: Version): Promise<void> {
  const { namespace } = await Scene.build(cluster, "before-upgrade");
  await saveSamples(cluster, namespace, fileURLToPath(new URL(`fixtures/${version}`, import.meta.url)));
}

for (const version of flags.from) {
  const released = await builtCheckout(RELEASES[version]).catch((error: Error) => command.error(error.message));
  await withRelease(released, (cluster) =>
    flags.saveSamples ? writeSamples(cluster, version) : upgrade(cluster, version, released),
  );
  if (version === "0.1.0" && !flags.saveSamples)
    await withRelease(released, (cluster) => upgradeAfterOutage(cluster, released));
}
