import {
  apply,
  crd,
  daemonSet,
  deployment,
  isReady,
  job,
  namespace,
  NODES,
  patchStatus,
  pod,
  remove,
  sandbox,
  service,
  setState,
  unique,
  untilPods,
} from "./support/index.ts";
import { readerOf } from "./support/reader.ts";
import { startKubeneeds } from "./support/running.ts";

async function entrypoint(ns, resources, env) {
  const { kubeconfig } = await readerOf(ns, ["pods", ...resources]);
  return startKubeneeds("entrypoint", {
    ...sandbox.env,
    KUBECONFIG: kubeconfig,
    NAMESPACE: ns,
    POD_NAME: "me",
    COMMAND: "echo all done",
    ...env,
  });
}

const DONE = { code: 0, output: expect.stringMatching(/\nall done\n$/) };

test.concurrent.each(["endpoints", "endpointslices"])(
  "waits for a Service with a Role that reads %s only",
  async (resource) => {
    const ns = await namespace();
    const db = await apply(service(ns, "db"), deployment(ns, "db", { state: "unready" }));
    const run = await entrypoint(ns, [resource], { DEPENDENCY_SERVICE: `${ns}:db` });
    await run.prints(`service/db -n ${ns}: waiting (no ready endpoint)`);
    await setState(db, "running");
    expect(await run.ended).toEqual(DONE);
  },
);

test.concurrent("all Jobs of a label must succeed, and one that did stays met", async () => {
  const ns = await namespace();
  const first = await apply(job(ns, "first"));
  const slow = await apply(
    job(ns, "quick", { labels: { step: "db" } }),
    job(ns, "slow", { labels: { step: "db" }, state: "running" }),
  );
  const run = await entrypoint(ns, ["jobs"], { DEPENDENCY_JOBS_JSON: '[{"name":"first"},{"labels":{"step":"db"}}]' });
  await run.prints(`job/first -n ${ns}: ready`);
  await run.prints("waiting (no pod has succeeded: slow)");
  await remove(first);
  await setState(slow, "succeeded");
  expect(await run.ended).toEqual(DONE);
});

test.concurrent("pods and a DaemonSet count on this pod's node only, and any one Ready pod will do", async () => {
  const ns = await namespace();
  const on = (node, name, state?) => pod(ns, name, { state, labels: { role: "agent" }, podSpec: { nodeName: node } });
  const me = await apply(
    on(NODES[0], "broken", "unready"),
    pod(ns, "me", { state: "unready", podSpec: { nodeName: NODES[0] } }),
  );
  await untilPods(await apply(on(NODES[1], "far")), isReady);
  const run = await entrypoint(ns, ["daemonsets"], {
    DEPENDENCY_POD_JSON: '[{"labels":{"role":"agent"},"requireSameNode":true}]',
    DEPENDENCY_DAEMONSET: "net",
    DEPENDENCY_CONTAINER: "app",
  });
  await run.prints("-l role=agent --same-node: waiting (no pod is Ready)");
  await run.prints(`daemonset/net -n ${ns} --same-node: missing`);
  await run.prints("container app: waiting");
  await apply(on(NODES[0], "near"), daemonSet(ns, "net"));
  await setState(me, "running");
  expect(await run.ended).toEqual(DONE);
});

test.concurrent("a custom resource must match every field and condition, and its type may come later", async () => {
  const ns = await namespace();
  const group = `${unique("store")}.example`;
  const type = { apiVersion: `${group}/v1`, kind: "Bucket" };
  const wanted = {
    ...type,
    name: "logs",
    fields: [{ key: "status.phase", value: "Bound" }],
    conditions: [{ type: "Ready" }],
  };
  const run = await entrypoint(ns, ["buckets"], { DEPENDENCY_CUSTOM_RESOURCE: JSON.stringify([wanted]) });
  await run.prints("does not serve Bucket");
  const bucket = await apply(crd(group, "Bucket"), { ...type, metadata: { namespace: ns, name: "logs" } });
  await patchStatus(bucket, { phase: "Pending" });
  await run.prints('status.phase is "Pending", not "Bound"');
  await patchStatus(bucket, { phase: "Bound", conditions: [{ type: "Ready", status: "False" }] });
  await run.prints("the condition Ready is False, not True");
  await patchStatus(bucket, { conditions: [{ type: "Ready", status: "True" }] });
  expect(await run.ended).toEqual(DONE);
});

test.concurrent("a DaemonSet is waited for only if it has a pod on this node", async () => {
  const ns = await namespace();
  const on = (node) => ({ state: "unready", podSpec: { nodeSelector: { "kubernetes.io/hostname": node } } }) as const;
  await apply(pod(ns, "me", { podSpec: { nodeName: NODES[0] } }), daemonSet(ns, "far", on(NODES[1])));
  const near = await apply(daemonSet(ns, "near", on(NODES[0])));
  await untilPods(near, ({ spec }) => spec.nodeName);
  const run = await entrypoint(ns, ["daemonsets"], { DEPENDENCY_DAEMONSET: "far,near" });
  await run.prints(`far -n ${ns} --same-node: ready (it has no pod on node ${NODES[0]})`);
  await run.prints(`near -n ${ns} --same-node: waiting (no pod is Ready)`);
  await setState(near, "running");
  expect(await run.ended).toEqual(DONE);
});

test.concurrent.each([
  [["services", "endpoints", "endpointslices"], "unknown (an ExternalName Service has no endpoints"],
  [["endpointslices"], "or is of type ExternalName"],
])("an ExternalName Service is named as the cause, with a Role for %j", async (resources, words) => {
  const ns = await namespace();
  await apply(
    service(ns, "outside", { type: "ExternalName", externalName: "db.example.invalid", selector: undefined }),
  );
  const run = await entrypoint(ns, resources, { DEPENDENCY_SERVICE: "outside" });
  await run.prints(words).finally(() => run.child.kill());
});
