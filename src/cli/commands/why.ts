import type { Command } from "commander";
import { clusterOptions, examples, namespaceOption, outputOption } from "../flags.ts";

export function register(program: Command): void {
  const command = program
    .command("why")
    .summary("trace held pods to their root cause")
    .description(
      "Follows a workload's unmet needs, through Services and other held workloads, to the root cause. With no name it groups all holds by root cause. It uses your own credentials, and works with the gate down.",
    )
    .argument("[TYPE/NAME...]", "a workload, or any object that one might need")
    .addOption(namespaceOption())
    .option("-A, --all-namespaces", "every hold in the cluster")
    .option("-w, --watch", "keep going, and print the answer again whenever it changes")
    .option("--dependents", "list what needs it instead, met or not, in the order in which to stop them")
    .addOption(outputOption(["json", "mermaid", "dot"]));
  examples(clusterOptions(command), [
    ["Why is it not starting?", "why deployment/api -n shop"],
    ["What holds the most pods?", "why -A"],
    ["Follow a rollout", "why -n shop --watch"],
    ["What needs the database?", "why service/postgres -n shop --dependents"],
    ["Draw it", "why -A -o dot | dot -Tsvg > holds.svg"],
  ]).action(async (args, flags) => (await import("./why-run.ts")).why(args, flags));
}
