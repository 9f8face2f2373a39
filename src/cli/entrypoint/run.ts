import type { Outcome } from "../../engine/evaluation/reader.ts";
import { describeDependency, readSettings, type Dependency } from "../../manifests/entrypoint-settings.ts";
import type { Environment } from "../../kube/environment.ts";
import type { NeedResult } from "../../library/types.ts";
import { isUnmet } from "../../core/binding/finding.ts";
import { CliError, EXIT } from "../../util/errors.ts";
import { printable } from "../../util/text.ts";
import { before, jitter, pause } from "../../util/timing.ts";
import { exit, onEndingSignal, runCommand } from "../child.ts";
import { openCluster, type ClusterFlags, type Flags } from "../flags.ts";
import { exitCodeOf, lineOf } from "../report.ts";
import { print, printWarning } from "../terminal.ts";
import { ClusterTests } from "./cluster.ts";
import { lookAtSocket, renderConfig } from "./local.ts";

/** The Roles made for kubernetes-entrypoint never grant watch, so this command polls. */
const POLL_MS = 1000;

export type EntrypointFlags = ClusterFlags & Flags<"dryRun" | "timeout">;

export async function entrypoint(env: Environment, flags: EntrypointFlags): Promise<void> {
  const stopListening = onEndingSignal();
  const settings = readSettings(env);
  const { dependencies, command } = settings;
  settings.warnings.forEach(printWarning);
  print(...dependencies.map((dependency) => `waiting for ${printable(describeDependency(dependency), 1000)}`));
  if (flags.dryRun) return exit(EXIT.ok);

  const connection = dependencies.some((dependency) => !("path" in dependency)) ? await openCluster(flags) : undefined;
  const cluster = connection && new ClusterTests(connection.client, settings);
  async function look(dependency: Dependency): Promise<Outcome | undefined> {
    if (!("path" in dependency)) return cluster?.look(dependency);
    return dependency.type === "socket"
      ? lookAtSocket(dependency.path)
      : renderConfig(dependency.path, settings.interfaceName);
  }

  const rows: NeedResult[] = [];
  // Each dependency latches: once met, it is not looked at again.
  const latches = dependencies.map(async (dependency, index) => {
    const need = describeDependency(dependency);
    let row: NeedResult = (rows[index] = { need, state: "unknown", reason: "no answer yet" });
    for (;;) {
      const last = lineOf(row, process.stdout);
      row = rows[index] = { ...row, detail: undefined, ...(await look(dependency)) };
      if (lineOf(row, process.stdout) !== last) print(lineOf(row, process.stdout));
      if (!isUnmet(row)) return;
      await pause(jitter(POLL_MS));
    }
  });
  const deadline = Date.now() + (flags.timeout?.ms ?? Infinity);
  const all = Promise.all(latches);
  // A timer cannot run longer than 24 days, so a longer wait takes several.
  while (!(await before(deadline, all))) {
    if (Date.now() < deadline) continue;
    const unmet = rows.filter(isUnmet).map(({ need }) => need);
    throw new CliError(
      `timed out after ${flags.timeout?.text}; still waiting for ${unmet.join(", ")}`,
      exitCodeOf(rows),
    );
  }
  connection?.client.close();

  const running = command.length > 0 ? runCommand(command) : EXIT.ok;
  stopListening();
  await exit(await running);
}
