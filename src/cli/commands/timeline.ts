import type { Command } from "commander";
import { clusterOptions, examples, namespaceOption, outputOption } from "../flags.ts";

export function register(program: Command): void {
  const command = program
    .command("timeline")
    .summary("show where start-up time went")
    .description(
      "Draws how long each workload's newest revision was held and took to start, and the chain of needs that set the start-up time. It works after the fact, from what the cluster keeps.",
    )
    .argument("[TYPE/NAME...]", "a workload: only it, and what it waited for")
    .addOption(namespaceOption())
    .option("-A, --all-namespaces", "every workload in the cluster")
    .addOption(outputOption());
  examples(clusterOptions(command), [
    ["Why did the install take so long?", "timeline -n shop"],
    ["What did this one wait for?", "timeline deployment/web -n shop"],
  ]).action(async (args, flags) => (await import("./timeline-run.ts")).timeline(args, flags));
}
