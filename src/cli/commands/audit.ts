import type { Command } from "commander";
import { timeoutOption } from "../duration.ts";
import {
  clusterOptions,
  collect,
  examples,
  fileOption,
  namespaceOption,
  outputOption,
  recursiveOption,
} from "../flags.ts";
import type { AuditFlags } from "./audit-run.ts";

export function register(program: Command): void {
  const command = program
    .command("audit")
    .summary("list the workloads that a policy touches, and what they lack")
    .description(
      "Lists the live workloads and empty namespaces that policies touch, and what a new revision there would lack. It reads with your own credentials and changes nothing. The gate need not be installed.",
    )
    .argument("[policy...]", "only the policies of these names")
    .addOption(fileOption("policies and NeedSets to try in place of the cluster's: a file, a folder, or -; repeats"))
    .addOption(recursiveOption())
    .addOption(namespaceOption("only this namespace (default: all)"))
    .option("-A, --all-namespaces", "all namespaces, which is the default")
    .option("--exclude-namespace <name>", "leave out this namespace too, as the chart would; repeats", collect)
    .addOption(outputOption())
    .addOption(timeoutOption("how long the API server may take in all", "60s"));
  examples(clusterOptions(command), [
    ["Preview a policy before applying it", "audit -f policy.yaml"],
    ["What does one tenant still lack?", "audit tenant-onboarding -n team-a"],
  ]).action(async (names: string[], flags: AuditFlags) => (await import("./audit-run.ts")).audit(names, flags));
}
