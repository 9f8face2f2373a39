import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { tsImport } from "tsx/esm/api";

const handle = () => tsImport("../../sandbox/handle.ts", import.meta.url);

async function launchTestSandbox() {
  const { launchSandbox } = await handle();
  const dir = mkdtempSync(join(tmpdir(), "kubeneeds-test-"));
  console.error(`\nThe sandbox logs to ${dir}/cluster/logs`);
  // A file's watches outlast it by minutes. At the default cap, a test would get fewer after some files than after others.
  const set = ["shutdownSeconds=1", "probes.allow={127.0.0.1/32}", "limits.watches=2000"];
  return launchSandbox({ dir, audit: true, faultProxy: true, set });
}

/** Jest calls this only when the run includes a cluster test. */
export default async function setup() {
  const { KUBENEEDS_SANDBOX: running, INIT_CWD = "" } = process.env;
  if (running) {
    process.env.KUBENEEDS_SANDBOX = resolve(INIT_CWD, running);
    const { attachSandbox } = await handle();
    await attachSandbox(process.env.KUBENEEDS_SANDBOX).gates();
    return;
  }
  globalThis.sandbox = await launchTestSandbox();
  process.env.KUBENEEDS_SANDBOX = globalThis.sandbox.dir;
}
