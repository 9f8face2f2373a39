// These count calls to and from the gate, so they run one at a time.
import { expect, test } from "@jest/globals";
import https from "node:https";
import { untilNeed } from "./support/admission.ts";
import {
  api,
  apply,
  configMap,
  deployment,
  eventually,
  get,
  isReady,
  job,
  kubectl,
  metrics,
  namespace,
  patch,
  patchStatus,
  pathOf,
  pod,
  ref,
  RELEASE,
  remove,
  sandbox,
  service,
  tryCreate,
  untilPods,
  workload,
  WORKLOAD_KINDS,
} from "./support/index.ts";

async function callsDuring(act) {
  const calls = async () => (await metrics()).sum("kubeneeds_decisions_total");
  const before = await calls();
  await act();
  return (await calls()) - before;
}

const withImage = (object, image) => JSON.parse(JSON.stringify(object).replace("app:1", image));

test("a labelled object calls the gate when it is created, and not for its update, status or deletion", async () => {
  const ns = await namespace();
  const metadata = {
    labels: { "kubeneeds.io/enabled": "true" },
    annotations: { "kubeneeds.io/needs": "serviceaccount/default", "kubeneeds.io/mode": "reject" },
  };
  const plain = service(ns, "web");
  const object = { ...plain, metadata: { ...plain.metadata, ...metadata } };
  expect(await callsDuring(() => apply(object))).toBeGreaterThan(0);
  const calls = await callsDuring(async () => {
    await patch(object, { metadata: { annotations: { "kubeneeds.io/needs": "configmap/absent" } } });
    const condition = { type: "Seen", status: "True", reason: "Test", message: "", lastTransitionTime: new Date() };
    await patchStatus(object, { conditions: [condition] });
    await remove(object);
  });
  expect(calls).toBe(0);
});

test("what no annotation touches never calls the gate", async () => {
  const ns = await namespace();
  const plain = [{}, { annotations: { team: "a" }, podAnnotations: { team: "a" } }, { needs: " " }, { mode: "reject" }];
  const all = plain.flatMap((options, index) =>
    WORKLOAD_KINDS.map((kind) => workload(kind, ns, `${kind.toLowerCase()}-${index}`, options)),
  );
  const calls = await callsDuring(async () => {
    await Promise.all(all.map((one) => apply(one)));
    for (const one of all.filter(({ kind }) => kind === "Deployment")) await untilPods(one, isReady);
    await Promise.all(all.filter(({ kind }) => kind !== "Job").map((one) => apply(withImage(one, "app:2"))));
    await remove(...all);
  });
  expect(calls).toBe(0);
  expect(await callsDuring(() => apply(pod(ns, "touched", { needs: "sa/default" })))).toBe(1);
});

test("nor does a re-apply, scale, label, finalizer, status update or deletion of what is annotated", async () => {
  const ns = await namespace();
  // None of these makes a pod, whose own admission would be counted.
  const idle = {
    DaemonSet: { podSpec: { nodeSelector: { absent: "true" } } },
    Job: { spec: { suspend: true } },
  };
  const all = ["hold", "reject", "warn"].flatMap((mode) =>
    WORKLOAD_KINDS.map((kind) =>
      workload(kind, ns, `${kind.toLowerCase()}-${mode}`, { needs: "sa/default", mode, replicas: 0, ...idle[kind] }),
    ),
  );
  expect(await callsDuring(() => Promise.all(all.map((one) => apply(one))))).toBeGreaterThanOrEqual(all.length);
  const everything = async (one) => {
    await apply(one);
    await patch(one, {
      metadata: { labels: { team: "a" }, annotations: { note: "b" }, finalizers: ["example.com/x"] },
    });
    await api.patch(`${await pathOf(one)}/status`, { status: {} });
    if (one.kind === "CronJob") await patch(one, { spec: { suspend: true } });
    if (one.metadata.name === "deployment-reject") {
      await api.patch(`${await pathOf(one)}/scale`, { spec: { replicas: 1 } });
      await patch(one, { spec: { replicas: 2 } });
      await untilPods(one, isReady, 2);
    }
    await remove(one);
    await patch(one, { metadata: { finalizers: null } });
  };
  expect(await callsDuring(() => Promise.all(all.map(everything)))).toBe(0);
});

test("nor anything in kube-system or the gate's own namespace", async () => {
  const excluded = ["kube-system", RELEASE].flatMap((ns) =>
    WORKLOAD_KINDS.flatMap((kind) =>
      ["hold", "reject"].map((mode) => workload(kind, ns, "x", { needs: "cm/a", mode })),
    ),
  );
  const admit = async (one) =>
    expect(await tryCreate(one, { dryRun: true })).toMatchObject({ code: 201, warnings: [] });
  expect(await callsDuring(() => Promise.all(excluded.map(admit)))).toBe(0);
});

test("a warm decision makes no API call, and a refusal does", async () => {
  const ns = await namespace();
  const needs = "service/db, job/migrate, pods -l app=db, crd/needsets.kubeneeds.io, cm/a --for jsonpath={.data.k}=v";
  await apply(service(ns, "db"), pod(ns, "db"), job(ns, "migrate"), configMap(ns, "a", { k: "v" }));
  await untilNeed(ns, needs, "ready");
  const web = await apply(deployment(ns, "web", { needs }));
  const [{ metadata, spec }] = await untilPods(web, isReady);
  const controller = api.as("system:serviceaccount:kube-system:replicaset-controller");
  const { labels, annotations, ownerReferences } = metadata;
  const replica = {
    metadata: { name: "replica", labels, annotations, ownerReferences },
    spec: { containers: spec.containers.map(({ name, image }) => ({ name, image })) },
  };

  // Leases, discovery, watches and other namespaces' caches run on timers, whether or not anything is decided.
  const readsDuring = async (act) => {
    const skip = (await sandbox.gateRequests()).length;
    await act();
    const requests = await sandbox.gateRequests(skip);
    return requests.filter(({ verb, resource, namespace }) => verb !== "watch" && resource && (namespace ?? ns) === ns);
  };
  const decide = async () => {
    for (const mode of ["hold", "delay", "reject", "reject-pods", "warn"]) {
      for (const kind of ["Pod", "Deployment"]) {
        const answer = await tryCreate(workload(kind, ns, "warm", { needs, mode }), { dryRun: true });
        expect(answer).toMatchObject({ code: 201, warnings: [] });
      }
      await controller.post(`/api/v1/namespaces/${ns}/pods?dryRun=All`, replica);
    }
  };
  // The first rounds warm whichever replica answers.
  await eventually(async () => expect(await readsDuring(decide)).toEqual([]));
  expect(await callsDuring(decide)).toBeGreaterThanOrEqual(15);

  const refused = await readsDuring(() => tryCreate(pod(ns, "p", { needs: "cm/absent", mode: "reject" })));
  expect(refused).toContainEqual(expect.objectContaining({ verb: "get", resource: "configmaps", name: "absent" }));
});

test("a dependency and its dependent can be applied back to back under reject", async () => {
  const ns = await namespace();
  const items = Array.from({ length: 15 }, (_, index) => [
    configMap(ns, `c${index}`),
    deployment(ns, `d${index}`, { needs: `cm/c${index}`, mode: "reject", replicas: 0 }),
  ]).flat();
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  expect(await kubectl("apply -f -", { input })).toMatchObject({ code: 0 });
});

test("each replica is live and ready, and keeps idle connections for longer than the API server's 90 s", async () => {
  const configuration = ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, RELEASE);
  const ca = atob((await get(configuration)).webhooks[0].clientConfig.caBundle);
  const gates = await sandbox.gates();
  expect(gates).toHaveLength(2);
  for (const { address, opsAddress } of gates) {
    for (const path of ["healthz", "readyz"]) {
      const response = await fetch(`http://${opsAddress}/${path}`);
      expect([response.status, await response.text()]).toEqual([200, "ok\n"]);
    }
    const options = { method: "POST", ca, servername: `${RELEASE}.${RELEASE}.svc` };
    const request = { uid: "1", kind: { group: "", kind: "Pod" }, operation: "DELETE", userInfo: {} };
    const response = await new Promise((resolve, reject) =>
      https
        .request(
          `https://${address}/validate`,
          { ...options, headers: { "content-type": "application/json" } },
          resolve,
        )
        .on("error", reject)
        .end(JSON.stringify({ request })),
    );
    expect([response.statusCode, response.headers["keep-alive"]]).toEqual([200, "timeout=120"]);
    response.destroy();
  }
});
