import type { Command } from "commander";
import { exit } from "../child.ts";
import { timeoutOption } from "../duration.ts";
import { connectionOptions, examples } from "../flags.ts";
import { needOptions, type NeedFlags } from "../need-flags.ts";
import { exitCodeOf, lineOf } from "../report.ts";
import { print, printJson } from "../terminal.ts";

export function register(program: Command): void {
  const command = program
    .command("check")
    .summary("look once at whether needs are met")
    .description("Looks once at each need, with your own credentials. The gate need not be installed.");
  needOptions(command)
    .option("--skip-provided", "leave out the needs that the files of -f provide themselves")
    .addOption(timeoutOption("how long the API server may take to answer", "60s"))
    .action(run);
  examples(command, [
    ["Is the database up?", "check service/postgres -n data"],
    ["Several needs, each with its own flags", "check 'job/migrate -n shop' 'nodes --min 3'"],
    ["Would these workloads start now?", "check -f manifests/ -o json"],
    ["Is all there that this release does not bring?", "check -f manifests/ --skip-provided"],
  ]);
}

async function run(args: string[], flags: NeedFlags): Promise<void> {
  const [{ check }, { requestedNeeds }] = await Promise.all([import("../../index.ts"), import("../requested-need.ts")]);
  const { results } = await check(await requestedNeeds(args, flags), {
    ...connectionOptions(flags),
    node: flags.node,
    images: flags.image,
    // As with kubectl's --request-timeout, zero is no limit.
    timeoutMs: flags.timeout?.ms || Infinity,
  });
  if (flags.output === "json") printJson(results);
  else print(...results.map((result) => lineOf(result, process.stdout)));
  await exit(exitCodeOf(results));
}
