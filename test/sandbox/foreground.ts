import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Options, startSandbox } from "./sandbox.ts";

/**
 * Runs a sandbox as this process's whole job: until a signal arrives, or `onReady` returns false.
 * Without a `dir` it uses a temporary one, which is kept only after a failure.
 */
export async function foreground(
  options: Partial<Options>,
  onReady: (dir: string, signal: AbortSignal) => boolean | Promise<boolean>,
): Promise<never> {
  const stopping = new AbortController();
  const { signal } = stopping;
  // `disconnect`: the test run that launched this sandbox is over, however it ended.
  for (const event of ["SIGINT", "SIGTERM", "SIGHUP", "disconnect"]) process.on(event, () => stopping.abort());
  const dir = options.dir ?? mkdtempSync(join(tmpdir(), "kubeneeds-"));
  let stop: (() => Promise<void>) | undefined;
  let failed = false;
  try {
    stop = await startSandbox({ ...options, dir, temporary: !options.dir }, console.error, signal);
    if ((await onReady(dir, signal)) && !signal.aborted) await once(signal, "abort");
  } catch (error) {
    failed = !signal.aborted;
    if (failed) console.error(`sandbox: ${(error as Error).message}`);
  }
  await stop?.();
  if (!options.dir && !failed) rmSync(dir, { recursive: true, force: true });
  process.exit(failed ? 1 : 0);
}
