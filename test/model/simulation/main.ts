// Time must be virtual before the gate's modules load.
import "./time.ts";
import { Command } from "commander";
import { generate } from "../generate.ts";
import { REGRESSIONS } from "../regressions.ts";
import { shrink } from "../shrink.ts";
import { OUTAGES, readSequence, type Sequence } from "../steps.ts";
import { describeFailure, type Failure } from "../trial.ts";
import { simulate } from "./driver.ts";

const flags = new Command("npm run model:simulate --")
  .description("Runs sequences through the gate on a simulated cluster. Exits with 1 if the gate breaks a rule.")
  .option("--count <n>", "how many random sequences to run after the regression sequences", Number, 2000)
  .option("--from <seed>", "the number of the first", Number, 0)
  .option("--length <n>", "how many steps each has", Number, 12)
  .option("--failures <n>", "how many to shorten and print before stopping", Number, 1)
  .option("--replay <file>", "run this printed sequence instead, and print the objects that it leaves")
  .parse()
  .opts();

function* sequences(): Iterable<Sequence> {
  yield* REGRESSIONS;
  for (let seed = flags.from; seed < flags.from + flags.count; seed++) {
    const how = OUTAGES[seed % (2 * OUTAGES.length)];
    yield generate(String(seed), { length: flags.length, outage: how && { at: 4 + (seed % 7), how } });
  }
}

async function inTurn(candidates: Sequence[]): Promise<(Failure | undefined)[]> {
  const results = [];
  for (const each of candidates) results.push(await simulate(each));
  return results;
}

let [ran, failed] = [0, 0];
for (const sequence of flags.replay ? [readSequence(flags.replay)] : sequences()) {
  const failure = await simulate(sequence, (...left) => flags.replay && console.log(JSON.stringify(left)));
  ran++;
  if (failure) console.log(describeFailure(await shrink(failure, inTurn, 10)));
  if (failure && ++failed >= flags.failures) break;
}
console.log(`${ran} sequences ran, and ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
