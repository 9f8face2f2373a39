import type { Command } from "commander";
import { hasFailed, isUnmet } from "../../core/binding/finding.ts";
import { EXIT, UsageError } from "../../util/errors.ts";
import { exit, onEndingSignal, runCommand } from "../child.ts";
import { timeoutOption } from "../duration.ts";
import { connectionOptions, examples } from "../flags.ts";
import { needOptions, type NeedFlags } from "../need-flags.ts";
import { exitCodeOf, lineOf, progressOn } from "../report.ts";
import { count, printError, printJson } from "../terminal.ts";

export function register(program: Command): void {
  const command = program
    .command("wait")
    .usage("[options] [need...] [-- command [argument...]]")
    .summary("wait until needs are met, then run a command")
    .description(
      "Waits until all needs are met at the same moment, and stops early if one has failed. The gate need not be installed.",
    );
  needOptions(command)
    .addOption(timeoutOption("give up after this long, such as 90s or 10m (default: never)"))
    .action(run);
  examples(command, [
    ["Wait for a Service and a Job", "wait service/db job/migrate -n data --timeout 5m"],
    ["As with kubectl wait", "wait --for=condition=Ready pods -l app=web"],
    ["Start a program once a port is open", "wait tcp/localhost:5432 -- ./server --port 8080"],
  ]);
}

async function run(operands: string[], flags: NeedFlags): Promise<void> {
  // commander drops the `--`, and adds what follows it to the operands.
  const dashes = process.argv.indexOf("--");
  const command = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  if (dashes >= 0 && !command[0]) throw new UsageError("no command follows --");
  const stopListening = onEndingSignal();
  const [{ wait, NotMetError }, { requestedNeeds }] = await Promise.all([
    import("../../index.ts"),
    import("../requested-need.ts"),
  ]);
  const needs = await requestedNeeds(operands.slice(0, operands.length - command.length), flags);
  // Standard output belongs to the JSON or to the command, where there is one.
  const progress = progressOn(flags.output || command.length > 0 ? process.stderr : process.stdout);
  const options = { ...connectionOptions(flags), node: flags.node, images: flags.image, timeoutMs: flags.timeout?.ms };
  const results = await wait(needs, { ...options, onProgress: progress.show })
    .catch((error: unknown) => {
      if (error instanceof NotMetError) return error.results;
      throw error;
    })
    .finally(progress.end);
  if (flags.output === "json") printJson(results);

  const unmet = results.filter(isUnmet);
  if (unmet.length > 0) {
    const cause = unmet.some(hasFailed)
      ? "a need has failed, and will not mend by itself"
      : `timed out after ${flags.timeout?.text}`;
    printError(`${cause}; ${count(unmet.length, "need")} still unmet:`);
    process.stderr.write(unmet.map((result) => `  ${lineOf(result, process.stderr)}\n`).join(""));
    return exit(exitCodeOf(results));
  }
  const running = command.length > 0 ? runCommand(command) : EXIT.ok;
  stopListening();
  await exit(await running);
}
