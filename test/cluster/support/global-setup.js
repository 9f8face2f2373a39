import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { tsImport } from "tsx/esm/api";

/** Jest calls this only when the run includes a cluster test. */
export default async function setup() {
  const { attachSandbox, launchSandbox } = await tsImport("../../sandbox/handle.ts", import.meta.url);
  const { KUBENEEDS_SANDBOX: running, INIT_CWD = "" } = process.env;
  if (running) {
    process.env.KUBENEEDS_SANDBOX = resolve(INIT_CWD, running);
    await attachSandbox(process.env.KUBENEEDS_SANDBOX).gates();
    return;
  }
  const dir = mkdtempSync(join(tmpdir(), "kubeneeds-test-"));
  console.error(`\nThe sandbox logs to ${dir}/cluster/logs`);
  const set = ["shutdownSeconds=1", "probes.allow={127.0.0.1/32}"];
  globalThis.sandbox = await launchSandbox({ dir, audit: true, faultProxy: true, set });
  process.env.KUBENEEDS_SANDBOX = dir;
}
