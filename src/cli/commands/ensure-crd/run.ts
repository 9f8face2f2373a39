import PQueue from "p-queue";
import { readManifests, type Manifest } from "../../../manifests/files.ts";
import { hasCode, type Client } from "../../../kube/client.ts";
import { Discovery } from "../../../kube/discovery.ts";
import { seen } from "../../../core/binding/finding.ts";
import type { State } from "../../../readiness/verdict.ts";
import { CliError, describeError, EXIT } from "../../../util/errors.ts";
import { printable } from "../../../util/text.ts";
import { exit, onEndingSignal, signalExitCode } from "../../child.ts";
import { openCluster, type ClusterFlags, type Flags } from "../../flags.ts";
import { print, printError, printJson } from "../../terminal.ts";
import { crdsIn } from "./read.ts";
import { untilServed } from "./served.ts";
import { removeUnestablished, writeCrd, type Written } from "./write.ts";

interface Result {
  name: string;
  /** `removed` is created, and then deleted again. */
  action: Written["action"] | "removed" | "none";
  state: State;
  reason: string;
  code: number;
}

export async function ensureCrds(
  flags: ClusterFlags & Flags<"output" | "dryRun", "filename" | "timeout">,
): Promise<void> {
  const crds = crdsIn(await readManifests(flags.filename));
  // This command retries by itself, so that its timeout and a signal can end the retries.
  const { client } = await openCluster(flags, { retry: false });
  const discovery = new Discovery(client);
  // A signal ends the waiting as the timeout does, so that the cleaning up still happens.
  const stop = new AbortController();
  let signalled: number | undefined;
  onEndingSignal((signal) => {
    if (signalled) process.exit(signalled);
    signalled = signalExitCode(signal);
    stop.abort();
  });
  // Zero is no limit: giving up at once would remove each new CRD before it had its chance.
  setTimeout(() => stop.abort(), Math.min(flags.timeout.ms || Infinity, 2 ** 31 - 1));

  // One write at a time, so that of two CRDs that claim a name, the first in the input gets it.
  const writes = new PQueue({ concurrency: 1 });
  const results = await Promise.all(
    [...crds].map(async ([name, manifest]) => {
      const write = async () => {
        if (signalled) throw new CliError("interrupted before it was written", EXIT.unmet);
        return writeCrd(client, name, manifest.object, flags.dryRun ?? false, stop.signal);
      };
      const result = await writes.add(write, { throwOnTimeout: true }).then(
        (written): Result | Promise<Result> =>
          flags.dryRun
            ? { name, action: written.action, state: "ready", reason: "dry run", code: EXIT.ok }
            : finish(client, discovery, name, written, stop.signal),
        (error) => refused(name, manifest, error),
      );
      if (result.code !== EXIT.ok) printError(`crd/${name}: ${result.reason}`);
      else if (!flags.output) print(printable(`crd/${name} ${result.action} (${result.reason})`, 1000));
      return result;
    }),
  );
  if (flags.output) printJson(results.map(({ name, action, state, reason }) => ({ name, action, state, reason })));
  await exit(
    signalled ??
      [EXIT.usage, EXIT.unmet, EXIT.unknown].find((code) => results.some((result) => result.code === code)) ??
      EXIT.ok,
  );
}

async function finish(
  client: Client,
  discovery: Discovery,
  name: string,
  { action, stored }: Written,
  stop: AbortSignal,
): Promise<Result> {
  const outcome = await untilServed(client, discovery, name, action === "updated", stop);
  const { state } = outcome;
  if (state === "ready") return { name, action, state, reason: seen(outcome), code: EXIT.ok };
  const cause = state === "failed" || state === "missing" ? seen(outcome) : `gave up waiting: ${seen(outcome)}`;
  const result = { name, action, state, code: state === "unknown" ? EXIT.unknown : EXIT.unmet };
  if (action !== "created") return { ...result, reason: `${cause}; it existed before, so it is kept` };
  try {
    if (!(await removeUnestablished(client, stored))) return { ...result, reason: cause };
    return { ...result, action: "removed", reason: `${cause}; this run created it, so it is removed again` };
  } catch (error) {
    return { ...result, reason: `${cause}; this run created it, but could not remove it: ${describeError(error)}` };
  }
}

function refused(name: string, { file, line }: Manifest, error: unknown): Result {
  const invalid = hasCode(error, 400, 413, 422);
  const code = invalid ? EXIT.usage : error instanceof CliError ? error.exitCode : EXIT.unknown;
  const reason = `${invalid ? `${file}:${line}: ` : ""}${describeError(error)}`;
  return { name, action: "none", state: code === EXIT.unknown ? "unknown" : "failed", reason, code };
}
