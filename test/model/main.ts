// A failure prints its seed and a shortened sequence: add that to regressions.ts. Those run on the cluster in
// test/disruptive, and with 2,000 random ones on a simulated cluster in test/unit. To add a kind of need, name it in
// steps.ts and describe it in cluster/needs.ts. The oracle accepts either outcome where docs/holds.md leaves one open.
import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError } from "commander";
import { clusterOf } from "../cluster/support/cluster.ts";
import { builtCheckout } from "../sandbox/checkout.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { mainIn, ROOT } from "../sandbox/names.ts";
import { ClusterDriver } from "./cluster/driver.ts";
import { refreshGarbageCollector } from "./cluster/gate.ts";
import { ALLOW_LOOPBACK } from "./cluster/needs.ts";
import { explore, onFailure } from "./explore.ts";
import { REGRESSIONS } from "./regressions.ts";
import { shrink } from "./shrink.ts";
import { readSequence, type Sequence } from "./steps.ts";
import { describeFailure } from "./trial.ts";

function upTo(limit: number) {
  return (text: string): number => {
    if (Number(text) > 0 && Number(text) <= limit) return Number(text);
    throw new InvalidArgumentError(`It must be a number above 0, and at most ${limit}.`);
  };
}

const command = new Command("npm run model --")
  .description("Runs random sequences of edits in a sandbox of its own. Exits with 1 if the gate breaks a rule.")
  .option("--seed <text>", "fixes the sequences", String(randomInt(1e6)))
  .option("--minutes <n>", "about how long to run", upTo(1440), 4)
  .option("--regressions [words]", "run the regression sequences instead, or those with these words")
  .option("--replay <file...>", "run these printed sequences instead")
  .option("--against <folder|commit>", "test the gate, chart and command of another checkout")
  .option("--patience <seconds>", "how long the cluster may take to put a step right", upTo(600), 30)
  .option("--ignore <rule...>", "carry on past violations of these rules, such as NeedsStatus")
  .option("--no-shrink", "do not shorten the first failure")
  .option("--dir <folder>", "keeps the sandbox's logs there")
  .parse();
const flags = command.opts();

async function readInputs() {
  const given: Sequence[] = [
    ...(flags.regressions
      ? REGRESSIONS.filter(({ name }) => flags.regressions === true || name.includes(flags.regressions))
      : []),
    ...(flags.replay ?? []).map(readSequence),
  ];
  return { given, checkout: flags.against ? await builtCheckout(flags.against) : undefined };
}

const { given, checkout } = await readInputs().catch((error: Error) => command.error(error.message, { exitCode: 2 }));
const sandbox = await launchSandbox({ dir: flags.dir, install: false, faultProxy: true });
try {
  await sandbox.install([ALLOW_LOOPBACK, "shutdownSeconds=1"], checkout);
  const cluster = clusterOf(sandbox);
  await refreshGarbageCollector(cluster);
  const driver = new ClusterDriver(cluster, {
    main: mainIn(checkout ?? ROOT),
    patienceMs: flags.patience * 1000,
    ignore: flags.ignore,
  });
  console.log(given.length > 0 ? `Running ${given.length} sequences` : `Running with seed ${flags.seed}`);
  const results =
    given.length > 0 ? await driver.run(given, { onFailure }) : await explore(driver, flags.seed, flags.minutes);
  const failures = results.filter((failure) => failure !== undefined);

  console.log(`\n${driver.steps} steps; ${failures.length} sequences failed`);
  if (failures[0] && flags.shrink)
    console.log(`\nShortened: ${describeFailure(await shrink(failures[0], driver.run, 2))}`);
  process.exitCode = failures.length > 0 ? 1 : 0;
} finally {
  await sandbox.shutDown();
}
