import type { Command } from "commander";
import { CliError, EXIT } from "../../util/errors.ts";
import { printable } from "../../util/text.ts";
import { clusterOptions, examples, type ClusterFlags, openCluster } from "../flags.ts";
import { count, print } from "../terminal.ts";

export function disarmCommand(program: Command): void {
  const command = program
    .command("disarm")
    .summary("remove the webhooks, then free every held pod")
    .description(
      "Removes the gate's webhooks, then frees every held pod. It takes about half a minute, and works with the gate down. `helm uninstall` runs it; `helm upgrade` arms the gate again. If a GitOps tool puts the webhooks back, it says what to pause and exits 1.",
    )
    .option("--name <name>", "of the gate's webhook configurations", "kubeneeds");
  examples(clusterOptions(command), [["Take the gate out of the way in an emergency", "disarm"]]).action(run);
}

async function run(flags: ClusterFlags & { name: string }): Promise<void> {
  const [{ client }, { disarm }] = await Promise.all([openCluster(flags), import("./disarm-run.ts")]);
  try {
    const { freed, rearmed } = await disarm(client, flags.name, (line) => print(printable(line, 1000)));
    if (rearmed) throw new CliError(`freed ${count(freed, "pod")}, but the gate is armed: ${rearmed}`, EXIT.unmet);
    print(`freed ${count(freed, "pod")}; none is held`);
  } finally {
    client.close();
  }
}
