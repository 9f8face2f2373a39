import { Option, type Command } from "commander";
import {
  clusterOptions,
  collect,
  fileOption,
  namespaceOption,
  outputOption,
  recursiveOption,
  shortFlagValue,
  type ClusterFlags,
  type Flags,
} from "./flags.ts";

/** The flags that belong to the grammar are not listed: they go to its parser as words. */
export type NeedFlags = ClusterFlags &
  Flags<"allNamespaces" | "filename" | "output" | "timeout"> & {
    node?: string;
    image?: string[];
    skipProvided?: boolean;
  };

/** What `check` and `wait` share. */
export function needOptions(command: Command): Command {
  command
    .argument("[need...]", "TYPE[/NAME] as for kubectl, or a whole need in quotes")
    .addOption(namespaceOption("the namespace of needs that name none (default: the context's)"))
    .option("-l, --selector <labels>", "only objects with these labels", (text, all?: string[]) =>
      collect(shortFlagValue(text), all),
    )
    .option("--field-selector <fields>", "only objects with these fields, such as status.phase=Running", collect)
    .option("-A, --all-namespaces", "look in every namespace")
    .option(
      "--for <test>",
      "create, delete, rollout, finished, condition=TYPE[=VALUE] or jsonpath={.path}[=VALUE], where !=, >=, <=, > and < work too; repeats",
      collect,
    )
    .option("--min <count>", "this many must be ready, instead of all", collect)
    .option("--optional", "also met when nothing matches")
    .option("--same-node", "only pods on this pod's node")
    .option("--same-image", "only a Job that runs an image of this pod")
    .option("--priority-class <names>", "only pods of these priority classes", collect)
    .addOption(new Option("--all", "as in kubectl; a need with no name means all already").hideHelp())
    .addOption(new Option("--all=true").hideHelp().implies({ all: true }))
    .addOption(new Option("--all-namespaces=true").hideHelp().implies({ allNamespaces: true }))
    .option("--node <name>", "the node for --same-node (default: $NODE_NAME, or that of the pod $POD_NAME)")
    .option("--image <image>", "the image for --same-image (default: those of the pod $POD_NAME); repeats", collect)
    .addOption(fileOption("take the needs that these manifests declare: a file, a folder, or -; repeats"))
    .addOption(recursiveOption())
    .addOption(outputOption());
  return clusterOptions(command);
}
