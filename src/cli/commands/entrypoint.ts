import type { Command } from "commander";
import { timeoutOption } from "../duration.ts";
import type { EntrypointFlags } from "../entrypoint/run.ts";
import { clusterOptions, examples } from "../flags.ts";

const VARIABLES = `
Environment:
  DEPENDENCY_SERVICE, DEPENDENCY_JOBS, DEPENDENCY_DAEMONSET   [namespace:]name, ...
  DEPENDENCY_JOBS_JSON, DEPENDENCY_POD_JSON, DEPENDENCY_CUSTOM_RESOURCE   JSON lists
  DEPENDENCY_CONTAINER, DEPENDENCY_SOCKET, DEPENDENCY_CONFIG   names or paths, with commas
  NAMESPACE, POD_NAME, INTERFACE_NAME   this pod's
  COMMAND   what to run afterwards, split on spaces`;

export function register(program: Command): void {
  const command = program
    .command("entrypoint")
    .summary("stand in for kubernetes-entrypoint")
    .description(
      "Waits for the DEPENDENCY_* variables of kubernetes-entrypoint, then runs $COMMAND. The image also answers to that name.",
    )
    // The original ignores arguments, and a chart's `args` may still be there.
    .allowExcessArguments()
    .addOption(timeoutOption("give up after this long, such as 10m (default: never)"))
    .option("--dry-run", "print what the variables ask for, and exit")
    .addHelpText("after", VARIABLES);
  clusterOptions(command).action(async (flags: EntrypointFlags) => {
    const { entrypoint } = await import("../entrypoint/run.ts");
    await entrypoint(process.env, flags);
  });
  examples(command, [
    ["In an init container, with DEPENDENCY_SERVICE=openstack:mariadb", "entrypoint"],
    ["See how the variables are understood", "entrypoint --dry-run"],
  ]);
}
