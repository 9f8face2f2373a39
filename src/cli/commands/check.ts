import type { Command } from "commander";
import { timeoutOption, type Duration } from "../duration.ts";
import { examples } from "../flags.ts";
import { needOptions, type NeedFlags } from "../need-flags.ts";

export function register(program: Command): void {
  const command = program
    .command("check")
    .summary("look once at whether needs are met")
    .description("Looks once at each need, with your own credentials. The gate need not be installed.");
  needOptions(command).addOption(timeoutOption("how long the API server may take to answer", "10s")).action(run);
  examples(command, [
    ["Is the database up?", "check service/postgres -n data"],
    ["Several needs, each with its own flags", "check 'job/migrate -n shop' 'nodes --min 3'"],
    ["Would these workloads start now?", "check -f manifests/ -o json"],
  ]);
}

async function run(args: string[], flags: NeedFlags & { timeout: Duration }): Promise<void> {
  const { check } = await import("../looking.ts");
  await check(args, flags);
}
