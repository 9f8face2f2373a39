import type { Command } from "commander";
import { timeoutOption, type Duration } from "../duration.ts";
import { UsageError } from "../../util/errors.ts";
import { examples } from "../flags.ts";
import { needOptions, type NeedFlags } from "../need-flags.ts";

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

async function run(operands: string[], flags: NeedFlags & { timeout?: Duration }): Promise<void> {
  // commander drops the `--`, and adds what follows it to the operands.
  const dashes = process.argv.indexOf("--");
  const command = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  if (dashes >= 0 && !command[0]) throw new UsageError("no command follows --");
  const { wait } = await import("../looking.ts");
  await wait(operands.slice(0, operands.length - command.length), flags, command);
}
