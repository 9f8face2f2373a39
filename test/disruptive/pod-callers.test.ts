// The webhook port's check by address. A pod's status is given a loopback address, and the test calls from it.
import { beforeAll, expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { callFrom, podAt } from "../cluster/support/callers.ts";
import { apply, isHeld, namespace, pod, ref, RELEASE, remove, sandbox } from "../cluster/support/index.ts";

let ns: string;
beforeAll(async () => void (ns = await namespace()));

test("a tenant's pod is turned away by every replica, which looks its address up once", async () => {
  const address = await podAt(ns);
  const skip = (await sandbox.gateRequests()).length;
  const codes = await Promise.all(Array.from({ length: 5 }, () => callFrom(address)));
  expect([...codes.flat(), ...(await callFrom(address, "/mutate"))]).toEqual(Array(12).fill(403));
  const lookups = (await sandbox.gateRequests(skip)).filter(({ uri }) => uri.includes(`${address}%2C`));
  expect(lookups).toHaveLength(2);
  expect(isHeld(await apply(pod(ns, "web", { needs: "configmap/a" })))).toBe(true);
});

test.concurrent.each([
  ["is on the host network", () => podAt(ns, { podSpec: { hostNetwork: true } })],
  ["is in an excluded namespace", () => podAt("kube-system")],
  ["has finished, and left its address to another", () => podAt(ns, { phase: "Succeeded" })],
])("a pod's address is served if the pod %s", async (_, make) => {
  expect(await callFrom(await make())).toEqual([200, 200]);
});

test.each([
  ["lookup", "podIP"],
  ["dry run", "dryRun"],
])("a caller is served when the %s fails", async (_, path) => {
  const address = await podAt(ns);
  await sandbox.setFault({ type: "status", code: 500, path });
  const codes = await callFrom(address).catch(String);
  expect(await sandbox.setFault()).toBeGreaterThan(0);
  expect(codes).toEqual([200, 200]);
});

test("new replicas serve an API server that calls through a pod in some other namespace, and still no tenant", async () => {
  const tunnel = await namespace();
  // The sandbox's Service proxy calls from here.
  await podAt(tunnel, { address: "127.0.0.1" });
  await remove(...(await sandbox.gates()).map((gate) => ref("v1", "Pod", RELEASE, gate.pod)));
  await sandbox.gateReady();
  const pods = await Promise.all(
    Array.from({ length: 8 }, (_, n) => apply(pod(ns, `p${n}`, { needs: "configmap/a" }))),
  );
  expect(pods.every(isHeld)).toBe(true);
  const logs = (await sandbox.gates()).map(({ log }) => readFileSync(log, "utf8")).join("");
  expect(logs).toContain("the API server calls through a pod");
  expect(logs).not.toContain("turned a caller away");
  expect(await callFrom(await podAt(tunnel))).toEqual([200, 200]);
  expect(await callFrom(await podAt(ns))).toEqual([403, 403]);
});
