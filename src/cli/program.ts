import { readFileSync } from "node:fs";
import { Command } from "commander";
import { register as adopt } from "./commands/adopt.ts";
import { register as audit } from "./commands/audit.ts";
import { register as check } from "./commands/check.ts";
import { register as completion } from "./commands/completion.ts";
import { disarmCommand } from "./commands/disarm.ts";
import { register as ensureCrd } from "./commands/ensure-crd.ts";
import { register as entrypoint } from "./commands/entrypoint.ts";
import { judgeCommand } from "./commands/judge.ts";
import { register as lint } from "./commands/lint.ts";
import { register as release } from "./commands/release.ts";
import { serveCommand } from "./commands/serve.ts";
import { register as timeline } from "./commands/timeline.ts";
import { register as ui } from "./commands/ui.ts";
import { register as wait } from "./commands/wait.ts";
import { register as why } from "./commands/why.ts";
import { examples } from "./flags.ts";
import { printError } from "./terminal.ts";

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

export function createProgram(name: string): Command {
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
