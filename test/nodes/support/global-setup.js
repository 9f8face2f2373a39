import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { tsImport } from "tsx/esm/api";

export default async function setup() {
  // Read before any kubelet has run. containment.test.ts compares.
  const { hostState } = await tsImport("./host.ts", import.meta.url);
  process.env.KUBENEEDS_HOST_STATE = JSON.stringify(hostState());

  const { KUBENEEDS_SANDBOX: running, INIT_CWD = "" } = process.env;
  if (running) {
    process.env.KUBENEEDS_SANDBOX = resolve(INIT_CWD, running);
    return;
  }
  const { launchRealNodes } = await tsImport("../../sandbox/nodes/handle.ts", import.meta.url);
  const dir = mkdtempSync(join(tmpdir(), "kubeneeds-test-"));
  console.error(`\nThe sandbox logs to ${dir}/cluster/logs`);
  globalThis.sandbox = await launchRealNodes({ dir });
  process.env.KUBENEEDS_SANDBOX = dir;
}
