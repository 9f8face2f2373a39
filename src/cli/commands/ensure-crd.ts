import type { Command } from "commander";
import { timeoutOption } from "../duration.ts";
import { clusterOptions, examples, fileOption, outputOption, recursiveOption } from "../flags.ts";

export function register(program: Command): void {
  const command = program
    .command("ensure-crd")
    .summary("create or update CRDs, and wait until they are served")
    .description(
      "Creates or updates each CRD, then waits until it is Established and served. Other objects in the input are left alone. On failure it removes a CRD only if this run created it and it never became Established.",
    )
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .addOption(timeoutOption("give up after this long", "60s"))
    .addOption(outputOption())
    .option("--dry-run", "have the API server check each CRD, and change nothing");
  clusterOptions(command).action(async (flags) => (await import("./ensure-crd/run.ts")).ensureCrds(flags));
  examples(command, [
    ["Install or upgrade a folder of CRDs", "ensure-crd -f crds/"],
    ["Upgrade a chart's CRDs, which Helm leaves alone", "ensure-crd -f <(helm show crds ./chart)"],
  ]);
}
