import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError } from "commander";
import { clusterOf } from "../cluster/support/cluster.ts";
import { ClusterDriver } from "../model/cluster/driver.ts";
import { refreshGarbageCollector } from "../model/cluster/gate.ts";
import { ALLOW_LOOPBACK } from "../model/cluster/needs.ts";
import { explore } from "../model/explore.ts";
import { shrink } from "../model/shrink.ts";
import { describeFailure } from "../model/trial.ts";
import { launchSandbox, type Sandbox } from "../sandbox/handle.ts";
import { crash } from "./faults/gate.ts";
import { type Fault, FAULTS, suffer, violations } from "./faults/index.ts";
import { type Scene, VALUES } from "./faults/scene.ts";
import { Load } from "./load.ts";
import { describeMemory, type Sample, sample } from "./memory.ts";
import { type Counts, summary } from "./model.ts";
import { keepRollouts } from "./running-release.ts";
import { dealer, seeded } from "./random.ts";

/** After this share of the time one replica is spared, so that its memory shows a trend. */
const CARNAGE = 0.3;
/** The model runs first, for this share of the time on top. */
const MODEL = 0.2;
/** The chart's default. The sandbox does not enforce it. */
const MEMORY_LIMIT = 768 * 2 ** 20;

function minutesOf(text: string): number {
  if (Number(text) > 0 && Number(text) <= 1440) return Number(text);
  throw new InvalidArgumentError("It must be a number above 0, and at most 1440.");
}

const { minutes, seed, dir } = new Command("npm run soak --")
  .description("Causes random faults under load in a sandbox of its own. Exits with 1 if a promise is broken.")
  .option("--minutes <n>", "when to begin no more faults", minutesOf, 20)
  .option("--seed <text>", "fixes the order of faults and requests", String(randomInt(1e6)))
  .option("--dir <folder>", "keeps the sandbox's logs there")
  .parse()
  .opts<{ minutes: number; seed: string; dir?: string }>();

const total: Counts = { requests: 0, releases: 0, wrong: [], leftHeld: [], failed: [] };
const problems: string[] = [];
let rounds = 0;
let lostPods: () => Promise<string[]>;

async function runUntil(deadline: number, scene: Scene, faults: Fault[]): Promise<void> {
  const next = dealer(faults, seeded(`${seed} ${faults.length} faults`));
  while (Date.now() < deadline) {
    const fault = next();
    process.stdout.write(`${new Date().toISOString().slice(11, 19)} ${fault.name}: `);
    const counts = await suffer(scene, fault);
    console.log(summary(counts));
    // After many such faults, the controllers would back off for a minute, and the next fault would time out on them.
    for (const name of fault.general ? (["kube-controller-manager", "kube-scheduler"] as const) : [])
      await scene.cluster.sandbox.restart(name);
    rounds++;
    total.requests += counts.requests;
    total.releases += counts.releases;
    for (const list of ["wrong", "leftHeld", "failed"] as const) total[list].push(...counts[list]);
    problems.push(...[...violations(fault, counts), ...(await lostPods())].map((line) => `${fault.name}: ${line}`));
  }
}

async function runModel(sandbox: Sandbox): Promise<void> {
  const cluster = clusterOf(sandbox);
  await refreshGarbageCollector(cluster);
  const driver = new ClusterDriver(cluster);
  const [shortest] = await explore(driver, seed, minutes * MODEL);
  if (shortest) problems.push(describeFailure(await shrink(shortest, driver.run, 2)));
}

async function soak(scene: Scene): Promise<void> {
  const { sandbox } = scene.cluster;
  await runModel(sandbox);
  await scene.load.prepare();
  lostPods = await keepRollouts(scene.cluster);
  const began = Date.now();
  await runUntil(began + minutes * 60_000 * CARNAGE, scene, FAULTS);

  const spared = (await sandbox.gates())[0]!;
  const other: Fault = { name: "kill -9 of one replica", cause: () => crash(scene, (pod) => pod !== spared.pod) };
  const samples: Sample[] = [];
  const since = Date.now();
  const keep = (each: Sample) => samples.push(each);
  const complain = (error: Error) => problems.push(`the spared replica gave no metrics: ${error.message}`);
  const sampler = setInterval(() => void sample(spared.opsAddress).then(keep, complain), 1000);
  try {
    await runUntil(began + minutes * 60_000, scene, [...FAULTS.filter(({ fatal }) => !fatal), other]);
  } finally {
    clearInterval(sampler);
  }
  if (!(await sandbox.gates()).some(({ pid }) => pid === spared.pid)) problems.push("the spared replica crashed");
  if (samples.some(({ resident }) => resident > MEMORY_LIMIT)) problems.push("a replica outgrew the memory limit");
  console.log(`\nMemory of one replica, over ${((Date.now() - since) / 60_000).toFixed(1)} minutes:`);
  for (const line of describeMemory(samples)) console.log(`  ${line}`);
}

console.log(`Soaking for ${minutes} minutes with seed ${seed}`);
const sandbox = await launchSandbox({ dir, faultProxy: true, set: [...VALUES, ALLOW_LOOPBACK] });
const cluster = clusterOf(sandbox);
await soak({ cluster, load: new Load(cluster, seed) }).catch((error: Error) => problems.push(error.stack ?? ""));
console.log(`\n${rounds} faults: ${summary(total)}`);
for (const problem of problems) console.log(`VIOLATION ${problem}`);
await sandbox.shutDown();
// A fault that threw may have left requests retrying.
process.exit(problems.length > 0 ? 1 : 0);
