import { type Command, InvalidArgumentError } from "commander";
import { clusterOptions, examples, fileOption, namespaceOption, recursiveOption } from "../flags.ts";

function portNumber(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("A port is a number from 0 to 65535.");
}

export function register(program: Command): void {
  const command = program
    .command("ui")
    .summary("see what is stuck, and why, in a browser")
    .description(
      "Serves a live, read-only page of root causes, the dependency graph and the start-up timeline. It listens on loopback, uses your own credentials, and runs until Ctrl-C.",
    )
    .addOption(namespaceOption())
    .option("-A, --all-namespaces", "the whole cluster")
    .addOption(fileOption("draw these manifests instead, with no cluster; repeats").conflicts("allNamespaces"))
    .addOption(recursiveOption())
    .option("--port <number>", "the port to listen on (default: any free one)", portNumber)
    .option("--no-open", "only print the URL");
  examples(clusterOptions(command), [
    ["What is stuck, anywhere?", "ui -A"],
    ["Draw manifests before applying them", "ui -f manifests/"],
  ]).action(async (flags) => (await import("./ui-run.ts")).ui(flags));
}
