import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { configMap, deployment } from "../cluster/support/builders.ts";
import { clusterOf, isHeld, isReady } from "../cluster/support/cluster.ts";
import { scratch } from "../release/support.ts";
import type { Sandbox } from "../sandbox/handle.ts";
import { mainIn, ROOT } from "../sandbox/names.ts";

/** Runs the chart's gate from the files of an installed package or an image, and has it hold and release a pod. */
export async function holdAndRelease(sandbox: Sandbox, installed: string): Promise<void> {
  // Node follows the link to `dist`, so it finds only the libraries that were installed there.
  const checkout = scratch();
  symlinkSync(join(installed, "dist"), join(checkout, "dist"));
  symlinkSync(join(ROOT, "helm"), join(checkout, "helm"));
  await sandbox.install(["replicas=1", "shutdownSeconds=0"], checkout);
  const [gate] = await sandbox.gates();
  assert.ok(readFileSync(`/proc/${gate.pid}/cmdline`, "utf8").includes(mainIn(checkout)));

  const { apply, namespace, untilPods } = clusterOf(sandbox);
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: "configmap/settings" }));
  await untilPods(web, isHeld);
  await apply(configMap(ns, "settings"));
  await untilPods(web, isReady);
}
