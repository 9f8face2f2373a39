// Installs, applies again and removes the gate with kubectl alone, by the commands at the top of the two files.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { configMap, deployment } from "../cluster/support/builders.ts";
import { clusterOf, isHeld, isReady } from "../cluster/support/cluster.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { SERVICE_PORT } from "../sandbox/release.ts";
import { buildRelease, must } from "./support.ts";

const [folder, sandbox] = await Promise.all([
  buildRelease("--image=registry.example/team/kubeneeds", `--set=service.port=${SERVICE_PORT}`),
  launchSandbox({ install: false }),
]);
after(() => sandbox.shutDown());
const { apply, namespace, untilPods } = clusterOf(sandbox);
const kubectl = (line: string) => must("kubectl", line.split(" "), { cwd: folder, env: sandbox.env });

async function follow(file: string): Promise<void> {
  const commands = [...readFileSync(join(folder, file), "utf8").matchAll(/^# {3}kubectl (.*)$/gm)];
  assert.ok(commands.length >= 2, `${file} starts with its commands`);
  for (const [, line] of commands) await kubectl(line);
}

test("install.yaml gives a gate that holds a pod until its need is met", async () => {
  await follow("install.yaml");
  await sandbox.gateReady();
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: "configmap/settings" }));
  await untilPods(web, isHeld);
  await apply(configMap(ns, "settings"));
  await untilPods(web, isReady);
});

test("applying it again keeps the certificates that the gate wrote, and restarts nothing", async () => {
  const state = async () => [
    await kubectl("get mutatingwebhookconfigurations,validatingwebhookconfigurations -o jsonpath={..caBundle}"),
    await kubectl("get deployment/kubeneeds -n kubeneeds -o jsonpath={.metadata.generation}"),
  ];
  const before = await state();
  assert.notEqual(before[0], "");
  await follow("install.yaml");
  assert.deepEqual(await state(), before);
});

test("uninstall.yaml frees the pods that an annotation or a policy holds, and leaves nothing behind", async () => {
  const [own, governed] = [await namespace(), await namespace({ labels: { tier: "governed" } })];
  await apply({
    apiVersion: "kubeneeds.io/v1alpha1",
    kind: "NeedsPolicy",
    metadata: { name: "settings" },
    spec: { namespaceSelector: { matchLabels: { tier: "governed" } }, mode: "hold", needs: ["configmap/never"] },
  });
  await kubectl("wait needspolicy/settings --for=condition=Ready --timeout=30s");
  const workloads = [
    await apply(deployment(own, "web", { needs: "configmap/never" })),
    await apply(deployment(governed, "web")),
  ];
  for (const workload of workloads) await untilPods(workload, isHeld);

  await follow("uninstall.yaml");
  for (const workload of workloads) await untilPods(workload, isReady);
  const types =
    "namespaces,crds,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings";
  const left = await kubectl(`get ${types},mutatingwebhookconfigurations,validatingwebhookconfigurations -o name`);
  assert.doesNotMatch(left, /kubeneeds/);
  await untilPods(await apply(deployment(own, "later", { needs: "configmap/never" })), isReady);
});
