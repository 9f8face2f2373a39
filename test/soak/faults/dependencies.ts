import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import https from "node:https";
import { configMap, crd, deployment, service } from "../../cluster/support/builders.ts";
import { isHeld, unique } from "../../cluster/support/cluster.ts";
import { ref } from "../../cluster/support/objects.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { RELEASE } from "../../sandbox/names.ts";
import { listen } from "../../sandbox/network.ts";
import { Workspace } from "../../sandbox/workspace.ts";
import type { Scene } from "./scene.ts";
import { witness } from "./witness.ts";

/** A new kind, the gate's right to read it, and a need that one object of it meets. */
async function customNeed(scene: Scene) {
  const { cluster, load } = scene;
  const group = `${unique("faults")}.example.com`;
  const rbac = (kind: string) => ref("rbac.authorization.k8s.io/v1", kind, undefined, group);
  const role = {
    ...rbac("ClusterRole"),
    rules: [{ apiGroups: [group], resources: ["widgets"], verbs: ["get", "list", "watch"] }],
  };
  const binding = {
    ...rbac("ClusterRoleBinding"),
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: group },
    subjects: [{ kind: "ServiceAccount", namespace: RELEASE, name: RELEASE }],
  };
  const type = crd(group, "Widget", { status: false });
  const create = async () => {
    await cluster.apply(type);
    await waitFor(() => cluster.apply(ref(`${group}/v1`, "Widget", load.namespace, "one")));
  };
  await cluster.apply(role, binding);
  await create();
  const need = await witness(scene, `widgets.${group}/one --for create`);
  await need.becomes("ready");
  const cleanUp = () => need.dismiss().then(() => cluster.remove(type, binding, role));
  return { group, need, type, binding, create, cleanUp };
}

export async function recreateCrd(scene: Scene): Promise<void> {
  const { need, type, create, cleanUp } = await customNeed(scene);
  await scene.cluster.remove(type);
  await waitFor(async () => !(await scene.cluster.find(type)));
  await need.becomes("missing", /not served/);
  await need.holdsUntil(create);
  await cleanUp();
}

/** By the API server's count, the group is watched, and in no single namespace. */
async function untilWatchedWhole({ cluster }: Scene, group: string): Promise<void> {
  const scopes = async () =>
    (await cluster.api.get("/metrics"))
      .split("\n")
      .filter((line: string) => line.startsWith("apiserver_longrunning_requests{") && line.includes(`"${group}"`))
      .flatMap((line: string) => /scope="(cluster|namespace)".*verb="WATCH".* [1-9]\d*$/.exec(line)?.[1] ?? []);
  await eventually(async () => assert.deepEqual(await scopes(), ["cluster"]), { timeoutMs: 60_000 });
}

/** The type is needed in many namespaces. The gate tries them one by one while it is forbidden, and must not stay so. */
export async function revokeRbac(scene: Scene): Promise<void> {
  const { cluster, load } = scene;
  const { group, need, binding, cleanUp } = await customNeed(scene);
  const needs = Array.from({ length: 9 }, (_, index) => `widgets.${group} -n far-${index} --for create`).join("\n");
  const spread = await cluster.apply(deployment(load.namespace, unique("spread"), { needs, replicas: 0 }));
  await untilWatchedWhole(scene, group);
  await cluster.remove(binding);
  await need.becomes("unknown", /forbidden.*widgets/);
  await need.holdsUntil(() => cluster.apply(binding));
  await untilWatchedWhole(scene, group);
  await cluster.remove(spread);
  await cleanUp();
}

export async function breakAggregatedApi(scene: Scene): Promise<void> {
  const { cluster, load } = scene;
  const name = unique("aggregated");
  const group = `${name}.example.com`;
  const file = (name: string) => readFileSync(new Workspace(cluster.sandbox.dir).path("tls", name));
  let broken = false;
  const server = https.createServer(
    { cert: file("apiserver.crt"), key: file("apiserver.key") },
    ({ url }, response) => {
      const code = broken ? 503 : url?.startsWith(`/apis/${group}/v1`) ? 200 : 404;
      const resources = { apiVersion: "v1", kind: "APIResourceList", groupVersion: `${group}/v1`, resources: [] };
      response
        .writeHead(code, { "content-type": "application/json" })
        .end(code === 200 ? JSON.stringify(resources) : "");
    },
  );
  const port = await listen(server, "127.0.0.1");
  const backend = service(load.namespace, name, { type: "ExternalName", externalName: "localhost", selector: null });
  const api = {
    ...ref("apiregistration.k8s.io/v1", "APIService", undefined, `v1.${group}`),
    spec: {
      group,
      version: "v1",
      groupPriorityMinimum: 1000,
      versionPriority: 10,
      insecureSkipTLSVerify: true,
      service: { namespace: load.namespace, name, port },
    },
  };
  try {
    await cluster.apply(backend, api);
    const need = await witness(scene, `apiservice/v1.${group}`);
    await need.becomes("ready");
    broken = true;
    await need.becomes("waiting");
    await need.holdsUntil(() => (broken = false));
    await need.dismiss();
  } finally {
    await cluster.remove(api, backend);
    server.close().closeAllConnections();
  }
}

/** The namespace has held pods of its own, and an object that a workload elsewhere needs. */
export async function deleteNamespace(scene: Scene): Promise<void> {
  const { cluster } = scene;
  const namespace = await cluster.namespace();
  const held = deployment(namespace, "held", { needs: "configmap/never", replicas: 3 });
  await cluster.apply(configMap(namespace, "shared"), held);
  await cluster.untilPods(held, isHeld, 3);
  const itself = await witness(scene, `namespace/${namespace}`);
  const content = await witness(scene, `configmap/shared -n ${namespace}`);
  await Promise.all([itself.becomes("ready"), content.becomes("ready")]);
  await cluster.remove(ref("v1", "Namespace", undefined, namespace));
  await itself.becomes("waiting");
  await content.becomes("missing");
  const emptied = async () => {
    assert.deepEqual(await cluster.list(ref("v1", "Pod", namespace)), []);
    assert.deepEqual(await cluster.list(ref("kubeneeds.io/v1alpha1", "NeedsStatus", namespace)), []);
  };
  await eventually(emptied, { timeoutMs: 60_000 });
  await Promise.all([itself.dismiss(), content.dismiss()]);
}
