#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Command, CommanderError } from "commander";
import { register as adopt } from "./commands/adopt.ts";
import { register as audit } from "./commands/audit.ts";
import { register as check } from "./commands/check.ts";
import { register as completion } from "./commands/completion.ts";
import { register as ensureCrd } from "./commands/ensure-crd.ts";
import { register as entrypoint } from "./commands/entrypoint.ts";
import { CliError, describeError, EXIT } from "../util/errors.ts";
import { InputError } from "../library/errors.ts";
import { examples } from "./flags.ts";
import { judgeCommand } from "./commands/judge.ts";
import { register as lint } from "./commands/lint.ts";
import { register as release } from "./commands/release.ts";
import { disarmCommand } from "./commands/disarm.ts";
import { serveCommand } from "./commands/serve.ts";
import { printError } from "./terminal.ts";
import { register as timeline } from "./commands/timeline.ts";
import { register as ui } from "./commands/ui.ts";
import { register as wait } from "./commands/wait.ts";
import { register as why } from "./commands/why.ts";

// In the order of the help. A command's file loads what is heavy inside its action, so that starting stays quick.
// prettier-ignore
const COMMANDS: readonly ((program: Command) => void)[] = [
  check,
  wait,
  why,
  ui,
  timeline,
  release,
  audit,
  lint,
  adopt,
  judgeCommand,
  entrypoint,
  ensureCrd,
  serveCommand,
  disarmCommand,
  completion,
];

function createProgram(name: string): Command {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const program = new Command(name)
    .description("Checks, waits for and explains what Kubernetes workloads need.")
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text) => printError(text.replace(/^error: /, "")) });
  for (const register of COMMANDS) register(program);
  return examples(program, [
    ["Wait for a Service and a Job", "wait service/db job/migrate -n data"],
    ["See why a workload's pods are held", "why deployment/web"],
    ["Find mistakes before applying", "lint -f manifests/"],
  ]).addHelpText(
    "after",
    "\nExit codes: 0 met or clean, 1 not met or findings, 2 bad usage or input, 3 could not check.",
  );
}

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
