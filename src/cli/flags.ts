import { InvalidArgumentError, Option, type Command, type OptionValues } from "commander";
import type { Connection } from "../kube/connect.ts";
import type { WithEnvironment } from "../library/cluster.ts";
import type { ClusterOptions } from "../library/types.ts";
import { isDnsLabel } from "../needs/names.ts";
import type { Duration } from "./duration.ts";
import { printWarning } from "./terminal.ts";

/** What `clusterOptions` and `namespaceOption` give. */
export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  as?: string;
  asGroup?: string[];
  asUid?: string;
}

interface SharedFlags extends Pick<ClusterFlags, "namespace"> {
  allNamespaces?: boolean;
  filename?: string[];
  output?: string;
  dryRun?: boolean;
  timeout?: Duration;
}

/** The shared flags that a command has added. Those in `Always` are mandatory, or have a default. */
export type Flags<Optional extends keyof SharedFlags, Always extends keyof SharedFlags = never> = Pick<
  SharedFlags,
  Optional
> &
  Required<Pick<SharedFlags, Always>>;

/** Adds the flags that choose a cluster and a user. */
export function clusterOptions(command: Command): Command {
  return command
    .option(
      "--kubeconfig <file>",
      "the kubeconfig to use (default: $KUBECONFIG, ~/.kube/config, or the pod's identity)",
    )
    .option("--context <name>", "the kubeconfig context to use")
    .option("--as <user>", "the user to impersonate", impersonated)
    .option("--as-group <group>", "a group to impersonate, with --as; repeats", (name, all?: string[]) =>
      collect(impersonated(name), all),
    )
    .option("--as-uid <uid>", "the uid to impersonate, with --as", impersonated);
}

/** With an unset variable, `--as "$USER"` would act with the caller's own, wider rights. */
function impersonated(name: string): string {
  if (name === "") throw new InvalidArgumentError("It is empty.");
  return name;
}

export function namespaceOption(description = "the namespace (default: the context's)"): Option {
  return new Option("-n, --namespace <name>", description).argParser((typed: string, earlier?: string) => {
    const name = shortFlagValue(typed);
    if (!isDnsLabel(name)) throw new InvalidArgumentError('A namespace has lower-case letters, digits and "-".');
    if (earlier && earlier !== name)
      throw new InvalidArgumentError(`-n ${earlier} is given too, and it applies to the whole command.`);
    return name;
  });
}

/** `-f`, which repeats. The value is `flags.filename`, for `readManifests`. */
export function fileOption(description = "manifests: a file, a folder, or - for standard input; repeats"): Option {
  return new Option("-f, --filename <path>", description).argParser((path: string, paths?: string[]) =>
    collect(shortFlagValue(path), paths),
  );
}

/** Folders are always read with their subfolders, so kubectl's `-R` is taken and changes nothing. */
export function recursiveOption(): Option {
  return new Option("-R, --recursive").hideHelp();
}

/** Keeps its formats for shell completion. */
export class OutputOption extends Option {
  constructor(readonly formats: readonly string[]) {
    super("-o, --output <format>", `print as ${formats.join(" or ")}`);
  }
}

export function outputOption(formats: readonly string[] = ["json"]): Option {
  return new OutputOption(formats).argParser((typed: string) => {
    const format = shortFlagValue(typed);
    if (!formats.includes(format)) throw new InvalidArgumentError(`Use ${formats.join(" or ")}.`);
    return format;
  });
}

/** kubectl reads `-n=data` as `-n data`, and commander keeps the `=`. */
export function shortFlagValue(typed: string): string {
  return typed.replace(/^=/, "");
}

/** An `argParser` for a flag that repeats. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** Spells some of the parsed flags as arguments again: `--as-group=a --as-group=b --optional`. */
export function asArguments(flags: OptionValues, names: readonly string[]): string[] {
  return names.flatMap((name) =>
    [flags[new Option(name).attributeName()] ?? []].flat().map((value) => (value === true ? name : `${name}=${value}`)),
  );
}

/** Ends a command's help with examples, each a comment and what follows the program's name. */
export function examples(command: Command, rows: readonly (readonly [comment: string, args: string])[]): Command {
  return command.addHelpText("after", () => {
    const program = (command.parent ?? command).name();
    return `\nExamples:\n${rows.map(([comment, args]) => `  # ${comment}\n  ${program} ${args}`).join("\n\n")}`;
  });
}

const warned = new Set<string>();

/** The flags and this process's surroundings, as the library takes them. */
export function connectionOptions(flags: ClusterFlags): WithEnvironment<ClusterOptions> {
  const { kubeconfig, context, namespace, as, asGroup: asGroups, asUid } = flags;
  // Every request that is retried warns, so each message is printed once.
  const onWarning = (message: string) => {
    if (!warned.has(message)) printWarning(message);
    warned.add(message);
  };
  return { kubeconfig, context, namespace, as, asGroups, asUid, env: process.env, interactive: true, onWarning };
}

/** Loads the Kubernetes client and the kubeconfig. `namespace` is `-n`, or else the context's. Close the client after use. */
export async function openCluster(flags: ClusterFlags, { retry = true } = {}): Promise<Connection> {
  const { openConnection } = await import("../library/cluster.ts");
  const connection = await openConnection(connectionOptions(flags), retry);
  return { ...connection, namespace: flags.namespace ?? connection.namespace };
}
