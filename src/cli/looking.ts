import { exit, onEndingSignal, runCommand } from "./child.ts";
import type { Duration } from "./duration.ts";
import { EXIT } from "../util/errors.ts";
import { openLookout } from "./need-watcher.ts";
import type { NeedFlags } from "./need-flags.ts";
import { progressOn } from "./progress.ts";
import { exitCodeOf, isUnmet, lineOf } from "./report.ts";
import { count, print, printError, printJson } from "./terminal.ts";
import { untilMet } from "./until-met.ts";
import { readWanted } from "./requested-need.ts";

export async function check(args: readonly string[], flags: NeedFlags & { timeout: Duration }): Promise<void> {
  const watcher = await openLookout(await readWanted(args, flags), flags, Date.now());
  // As with kubectl's --request-timeout, zero is no limit.
  const rows = await watcher.look(Date.now() + (flags.timeout.ms || Infinity));
  watcher.close();
  if (flags.output === "json") printJson(rows);
  else print(...rows.map((row) => lineOf(row, process.stdout)));
  await exit(exitCodeOf(rows));
}

export async function wait(
  args: readonly string[],
  flags: NeedFlags & { timeout?: Duration },
  command: readonly string[],
): Promise<void> {
  const stopListening = onEndingSignal();
  const wanted = await readWanted(args, flags);
  const deadline = Date.now() + (flags.timeout?.ms ?? Infinity);
  const watcher = await openLookout(wanted, flags, deadline);
  // Standard output belongs to the JSON or to the command, where there is one.
  const progress = progressOn(flags.output || command.length > 0 ? process.stderr : process.stdout);
  const rows = await untilMet(watcher, deadline, progress.show);
  progress.end();
  watcher.close();
  if (flags.output === "json") printJson(rows);

  const unmet = rows.filter(isUnmet);
  if (unmet.length > 0) {
    const cause = unmet.some(({ state }) => state === "failed")
      ? "a need has failed, and will not mend by itself"
      : `timed out after ${flags.timeout?.text}`;
    printError(`${cause}; ${count(unmet.length, "need")} still unmet:`);
    process.stderr.write(unmet.map((row) => `  ${lineOf(row, process.stderr)}\n`).join(""));
    return exit(exitCodeOf(rows));
  }
  const running = command.length > 0 ? runCommand(command) : EXIT.ok;
  stopListening();
  await exit(await running);
}
