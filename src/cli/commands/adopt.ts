import { Option, type Command } from "commander";
import { examples, fileOption, namespaceOption, outputOption, recursiveOption } from "../flags.ts";
import type { AdoptFlags } from "./adopt-run.ts";

export function register(program: Command): void {
  const command = program
    .command("adopt")
    .summary("turn wait-for init containers into needs")
    .description(
      "Turns init containers that only wait into needs on the pod template, and says why the others stay. It runs nothing and needs no cluster.",
    )
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .addOption(namespaceOption('the namespace of objects that name none (default: "default")'))
    .option("--with <file>", "also add the needs and settings, and remove the containers, that this file lists")
    .option("--suggest", "list the Services that workloads' settings name, as a file for --with")
    .addOption(
      new Option("--mode <mode>", "init waits on the node, as the removed container did; hold waits before scheduling")
        .choices(["init", "hold"])
        .default("init"),
    )
    .option("--external", "also convert waits on addresses outside the cluster")
    .option(
      "--add-probes",
      "give a provider with no readiness probe a TCP probe on the port waited for, and convert the wait",
    )
    .option("--webhooks", "also make objects wait for the webhooks in the input that must admit them")
    .addOption(new Option("--write", "change the files in place").conflicts("output"))
    .addOption(outputOption(["yaml", "kustomize", "json"]))
    .action(async (flags: AdoptFlags) => (await import("./adopt-run.ts")).adopt(flags));
  examples(command, [
    ["See what would change", "adopt -f manifests/"],
    ["Change it", "adopt -f manifests/ --write"],
    ["Convert a chart's output", "adopt -n shop -f <(helm template shop ./chart -n shop) -o yaml"],
    ["Install an operator and its resources in one pass", "adopt --webhooks -f addon/ -o yaml | kubectl apply -f -"],
    ["Find needs that no init container states", "adopt -f manifests/ --suggest > needs.yaml"],
  ]);
}
