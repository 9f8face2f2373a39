import { expect, test } from "@jest/globals";
import { untilNeed } from "./support/admission.ts";
import {
  api,
  apply,
  configMap,
  deployment,
  waitFor,
  isHeld,
  isReady,
  job,
  kubectl,
  namespace,
  pathOf,
  pod,
  remove,
  sandbox,
  tryCreate,
  tryPatch,
  untilPods,
  workload,
  WORKLOAD_KINDS,
} from "./support/index.ts";

const delayed = { needs: "configmap/a", mode: "delay" };
const LINE = "is waiting for its needs:\n  - configmap/a: missing (not found)";

/** Resolves once the gate has read this namespace live, which it does as it takes a request in. */
async function readsOf(ns) {
  const skip = (await sandbox.gateRequests()).length;
  const isRead = ({ verb, namespace, name }) => verb === "get" && namespace === ns && name === "a";
  return () => waitFor(async () => (await sandbox.gateRequests(skip)).some(isRead));
}

test("all seven kinds are kept waiting, and admitted the moment their need is met", async () => {
  const ns = await namespace();
  const all = WORKLOAD_KINDS.map((kind) => workload(kind, ns, kind.toLowerCase(), delayed));
  const asked = await readsOf(ns);
  let answered = 0;
  const requests = all.map((one) => tryCreate(one).finally(() => answered++));
  await asked();
  await untilPods(await apply(deployment(ns, "bystander")), isReady);
  expect(answered).toBe(0);
  await apply(configMap(ns, "a"));
  expect(await Promise.all(requests)).toMatchObject(all.map(() => ({ code: 201, warnings: [] })));

  // What a controller makes from an admitted workload is not judged again.
  await remove(configMap(ns, "a"));
  await untilNeed(ns, "configmap/a", "missing");
  await tryPatch(all[1], { spec: { replicas: 2 } });
  await untilPods(all[1], isReady, 2);
});

test("past the cap, requests are told to come back later, and another namespace still gets a place", async () => {
  const [ns, other] = await Promise.all([namespace(), namespace()]);
  const turnedAway = [];
  const requests = Array.from({ length: 24 }, async (_, index) => {
    const answer = await tryCreate(deployment(ns, `web-${index}`, { ...delayed, replicas: 0 }));
    if (answer.code === 429) turnedAway.push(answer);
    return answer.code;
  });
  // One namespace may take eight of each replica's ten places.
  await waitFor(() => turnedAway.length >= 8);
  expect(turnedAway[0]).toMatchObject({ headers: { "retry-after": "10" }, message: expect.stringContaining(LINE) });

  const asked = await readsOf(other);
  const neighbour = tryCreate(pod(other, "neighbour", delayed));
  await asked();
  await untilPods(await apply(deployment(other, "bystander")), isReady);
  await apply(configMap(ns, "a"), configMap(other, "a"));
  expect((await neighbour).code).toBe(201);
  expect((await Promise.all(requests)).filter((code) => code === 201).length).toBeGreaterThanOrEqual(8);
});

test.concurrent("a short deadline gets the 429 with its hint and the needs, not a timeout", async () => {
  const web = deployment(await namespace(), "web", delayed);
  const answer = await api.request("POST", `${await pathOf(web, true)}?timeout=3s`, web);
  expect(answer).toMatchObject({ code: 429, headers: { "retry-after": "1" }, message: expect.stringContaining(LINE) });
});

test.concurrent("kubectl with a short --request-timeout is admitted once the need is met", async () => {
  const ns = await namespace();
  const asked = await readsOf(ns);
  const input = JSON.stringify(deployment(ns, "web", delayed));
  const applying = kubectl("apply --request-timeout 5s -f -", { input });
  await asked();
  await apply(configMap(ns, "a"));
  expect(await applying).toMatchObject({ code: 0, stdout: "deployment.apps/web created\n" });
});

test.concurrent("update-mode delay keeps an update waiting, while the create is held", async () => {
  const ns = await namespace();
  const annotations = { "kubeneeds.io/update-mode": "delay" };
  const web = await apply(deployment(ns, "web", { needs: "configmap/a", annotations }));
  await untilPods(web, isHeld);
  const change = { spec: { template: { metadata: { labels: { version: "2" } } } } };
  const hurried = await api.request("PATCH", `${await pathOf(web)}?timeout=2s`, change, "application/merge-patch+json");
  expect(hurried.code).toBe(429);
  const patient = tryPatch(web, change);
  await apply(configMap(ns, "a"));
  expect((await patient).code).toBe(200);
});

test.concurrent("a dry run gets a warning instead", async () => {
  const answer = await tryCreate(deployment(await namespace(), "web", delayed), { dryRun: true });
  const warnings = ["deployment/web would be delayed for configmap/a: missing (not found)"];
  expect(answer).toMatchObject({ code: 201, warnings });
});

test.concurrent("a need that fails ends the wait with a refusal", async () => {
  const ns = await namespace();
  const waiting = tryCreate(deployment(ns, "web", { needs: "job/migrate", mode: "delay" }));
  await apply(job(ns, "migrate", { state: "failed" }));
  expect(await waiting).toMatchObject({ code: 403, message: expect.stringContaining("job/migrate: failed") });
});

test.concurrent("an operator is never kept waiting: its workload is refused, and its pod held", async () => {
  const ns = await namespace();
  const { name, uid } = (await apply(configMap(ns, "owner"))).metadata;
  const [web, worker] = [deployment(ns, "web", delayed), pod(ns, "worker", delayed)];
  for (const { metadata } of [web, worker])
    metadata.ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name, uid, controller: true }];
  expect((await tryCreate(web)).code).toBe(403);
  expect(isHeld((await tryCreate(worker)).body)).toBe(true);
  await apply(configMap(ns, "a"));
  await untilPods(worker, isReady);
});
