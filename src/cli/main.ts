#!/usr/bin/env node
import { basename } from "node:path";
import { CommanderError } from "commander";
import { InputError } from "../library/errors.ts";
import { CliError, describeError, EXIT } from "../util/errors.ts";
import { createProgram } from "./program.ts";
import { printError } from "./terminal.ts";

/** kubectl takes its own flags before the verb too: `kubeneeds -n data check ...`. */
function verbFirst(args: readonly string[]): string[] {
  let at = 0;
  while (/^(-n|--(namespace|context|kubeconfig|as|as-group|as-uid)(=|$))/.test(args[at] ?? ""))
    at += /^-n.|=/.test(args[at] ?? "") ? 1 : 2;
  return [...args.slice(at, at + 1), ...args.slice(0, at), ...args.slice(at + 1)];
}

function fail(error: unknown): never {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? EXIT.ok : EXIT.usage);
  printError(describeError(error));
  if (error instanceof InputError) process.exit(EXIT.usage);
  process.exit(error instanceof CliError ? error.exitCode : EXIT.unknown);
}

// `| head` closes the pipe early. The exit code should still be the command's own.
process.stdout.on("error", (error: NodeJS.ErrnoException) => error.code === "EPIPE" || fail(error));
process.on("uncaughtException", fail);

const calledAs = basename(process.argv[1] ?? "");
const args =
  calledAs === "kubernetes-entrypoint" ? ["entrypoint", ...process.argv.slice(2)] : verbFirst(process.argv.slice(2));
createProgram(calledAs === "kubectl-needs" ? "kubectl needs" : "kubeneeds")
  .parseAsync(args, { from: "user" })
  .catch(fail);
