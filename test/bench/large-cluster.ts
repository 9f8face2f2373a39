// Creating 330,000 objects through the API server would take an hour. So it creates one of each, and copies of the
// bytes that it stored go straight into etcd. Only digits change, which keeps the lengths in the protobuf right.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { nodeObject } from "../sandbox/kubelet/node.ts";
import { statusFor } from "../sandbox/kubelet/status.ts";
import { app, type Bench, each } from "./fixture.ts";

export const PODS_EACH = 5;
export const OLD_SETS_EACH = 4;
export const NEEDS_EACH = 2;
const [NAMESPACE, NAME] = ["team-0000", "app-00000"];
/** etcd takes 128 operations in one transaction. */
const APPS_AT_ONCE = 6;

export interface Size {
  namespaces: number;
  deployments: number;
}

/** A key in etcd and its value, with one character for each byte. */
type Stored = [key: string, value: string];

const counts = (replicas: number) => ({ replicas, readyReplicas: replicas, availableReplicas: replicas });

/** No controller runs, so the ReplicaSets and pods are made here. */
async function createSpecimens(bench: Bench): Promise<void> {
  const { api } = bench.as("system:kube-controller-manager", ["system:masters"]);
  const ownedBy = ({ kind, metadata: { name, uid } }) => [{ apiVersion: "apps/v1", kind, name, uid, controller: true }];
  const containers = (revision: number) => [{ name: "app", image: `example.com/${NAME}:1.${revision}` }];
  await bench.namespace(NAMESPACE);
  const wanted = app(NAMESPACE, NAME, { replicas: PODS_EACH, podSpec: { containers: containers(0) } });
  const top = await bench.create(wanted);
  await bench.patchStatus(top, { observedGeneration: 1, updatedReplicas: PODS_EACH, ...counts(PODS_EACH) });
  for (let revision = 0; revision <= OLD_SETS_EACH; revision++) {
    const [hash, replicas] = [`rev${revision}-00000`, revision === 0 ? PODS_EACH : 0];
    const labels = { ...top.spec.template.metadata.labels, "pod-template-hash": hash };
    const spec = { ...top.spec.template.spec };
    spec.containers = [{ ...spec.containers[0], ...containers(revision)[0] }];
    const set = await api.post(`/apis/apps/v1/namespaces/${NAMESPACE}/replicasets`, {
      metadata: { name: `${NAME}-${hash}`, labels, ownerReferences: ownedBy(top) },
      spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
    await bench.patchStatus(set, { observedGeneration: 1, ...counts(replicas) });
    for (let number = 0; number < replicas; number++) {
      await api.post("/api/v1/nodes", nodeObject(`node-000${number}`, "127.0.0.1"));
      const made = await api.post(`/api/v1/namespaces/${NAMESPACE}/pods`, {
        metadata: { name: `${NAME}-${hash}-pod0${number}`, labels, ownerReferences: ownedBy(set) },
        spec: { ...spec, nodeName: `node-000${number}` },
      });
      await bench.patchStatus(made, statusFor(made, "running"));
    }
  }
  const needs = `pod -l app=${NAME} --min ${PODS_EACH}\nserviceaccount/default`;
  await bench.create(app(NAMESPACE, "web", { needs }));
}

function copyOf(text: string, index: number, { namespaces }: Size): string {
  const digits = (value: number, width: number) => String(value).padStart(width, "0");
  const unique = createHash("sha256").update(String(index)).digest("hex").slice(0, 8);
  return text
    .replaceAll(NAMESPACE, `team-${digits(index % namespaces, 4)}`)
    .replace(/(app|rev\d)-00000/g, `$1-${digits(index, 5)}`)
    .replace(/node-000(\d)/g, (_, number) => `node-${digits((index % namespaces) * PODS_EACH + Number(number), 4)}`)
    .replace(/[\da-f]{8}((?:-[\da-f]{4}){3}-[\da-f]{12})/g, `${unique}$1`);
}

/** Each Deployment has its pods, their ReplicaSet and old ones. Each namespace has one more, which needs some of those pods, and brings five nodes. */
export async function fill(bench: Bench, size: Size): Promise<void> {
  const { sandbox } = bench;
  const url = await sandbox.etcdUrl();
  async function etcd(method: string, json: object) {
    const response = await fetch(`${url}/v3/kv/${method}`, { method: "POST", body: JSON.stringify(json) });
    const text = await response.text();
    assert.ok(response.ok, text);
    return JSON.parse(text);
  }
  async function stored(...prefixes: string[]): Promise<Stored[]> {
    const range = (prefix: string) => etcd("range", { key: btoa(prefix), range_end: btoa(`${prefix}~`) });
    const found = await Promise.all(prefixes.map((prefix) => range(`/registry/${prefix}`)));
    return found.flatMap(({ kvs }) => kvs.map(({ key, value }) => [atob(key), atob(value)]));
  }

  await createSpecimens(bench);
  await sandbox.stop("kube-apiserver");
  const perApp = await stored(...["deployments", "replicasets", "pods"].map((type) => `${type}/${NAMESPACE}/${NAME}`));
  const perNamespace = await stored(
    `namespaces/${NAMESPACE}`,
    `serviceaccounts/${NAMESPACE}/default`,
    `deployments/${NAMESPACE}/web`,
    "minions/node-000",
  );
  const put = (index: number) =>
    (index < size.namespaces ? [...perNamespace, ...perApp] : perApp).map((pair) => {
      const [key, value] = pair.map((text) => Buffer.from(copyOf(text, index, size), "latin1").toString("base64"));
      return { requestPut: { key, value } };
    });
  await each(Math.ceil(size.deployments / APPS_AT_ONCE), (batch) => {
    const indexes = Array.from({ length: APPS_AT_ONCE }, (_, offset) => batch * APPS_AT_ONCE + offset);
    return etcd("txn", { success: indexes.filter((index) => index > 0 && index < size.deployments).flatMap(put) });
  });
  await sandbox.start("kube-apiserver");
}
