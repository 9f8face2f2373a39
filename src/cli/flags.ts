import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { InvalidArgumentError, Option, type Command } from "commander";
import type { Connection } from "../kube/connect.ts";
import { isDnsLabel } from "../needs/names.ts";
import { describeError, UsageError } from "../util/errors.ts";

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

/** Adds `--kubeconfig` and `--context`. */
export function clusterOptions(command: Command): Command {
  return command
    .option(
      "--kubeconfig <file>",
      "the kubeconfig to use (default: $KUBECONFIG, ~/.kube/config, or the pod's identity)",
    )
    .option("--context <name>", "the kubeconfig context to use");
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

export function outputOption(formats: readonly string[] = ["json"]): Option {
  return new Option("-o, --output <format>", `print as ${formats.join(" or ")}`).argParser((typed: string) => {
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

/** Ends a command's help with examples, each a comment and what follows the program's name. */
export function examples(command: Command, rows: readonly (readonly [comment: string, args: string])[]): Command {
  return command.addHelpText("after", () => {
    const program = (command.parent ?? command).name();
    return `\nExamples:\n${rows.map(([comment, args]) => `  # ${comment}\n  ${program} ${args}`).join("\n\n")}`;
  });
}

/** Loads the Kubernetes client and the kubeconfig. `namespace` is `-n`, or else the context's. Close the client after use. */
export async function openCluster(flags: ClusterFlags): Promise<Connection> {
  const { connect } = await import("../kube/connect.ts");
  try {
    const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
    const connection = connect({
      ...flags,
      candidates: KUBECONFIG ? KUBECONFIG.split(delimiter) : defaultKubeconfig(),
      inPod: Boolean(KUBERNETES_SERVICE_HOST),
    });
    return { ...connection, namespace: flags.namespace ?? connection.namespace };
  } catch (error) {
    throw new UsageError(`cannot load the kubeconfig: ${describeError(error)}`);
  }
}

function defaultKubeconfig(): string[] {
  try {
    return [join(homedir(), ".kube", "config")];
  } catch {
    // A container's user may have neither HOME nor an entry in /etc/passwd.
    return [];
  }
}
