import { type Command, Option } from "commander";
import { clusterOptions, examples, namespaceOption, outputOption } from "../flags.ts";

export function register(program: Command): void {
  const command = program
    .command("release")
    .summary("free held pods, whatever their needs say")
    .description(
      "Removes our scheduling gate, and no other, from held pods, resumes suspended Jobs, and frees the rest of each rollout. It leaves an Event on each. It uses your own credentials, and works with the gate down. A policy's hold takes the verb release on holds.kubeneeds.io.",
    )
    .argument("[TYPE/NAME...]", "a workload, a pod, or the custom resource that owns an operator's pods")
    .addOption(namespaceOption())
    .option("--all", "every held pod in the namespace")
    .option("-A, --all-namespaces", "every held pod in the cluster")
    .addOption(new Option("--dry-run", "ask the API server whether it would, and change nothing"))
    .addOption(outputOption());
  // kubectl's spellings. An optional value would swallow the name that follows the flag.
  for (const kind of ["server", "client"])
    command.addOption(new Option(`--dry-run=${kind}`).hideHelp().implies({ dryRun: true }));
  examples(clusterOptions(command), [
    ["Start one workload's pods now", "release deployment/api -n shop"],
    ["See what freeing everything would do", "release -A --dry-run"],
  ]).action(async (args, flags) => (await import("./release-run.ts")).release(args, flags));
}
