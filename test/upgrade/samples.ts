// Samples of what a release stores, for test/unit/stored-formats.test.ts.
import { X509Certificate } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ref } from "../cluster/support/objects.ts";
import type { Json } from "../sandbox/api.ts";
import { RELEASE } from "../sandbox/names.ts";
import { API, type Cluster } from "./scene.ts";

/** Of a key, only its PEM label. Of a certificate, its text: the next version must accept it as it is. */
function withoutKeys(secret: Json): Json {
  const entries = Object.entries<string>(secret.data).map(([name, base64]) => {
    const pem = atob(base64);
    return [
      name,
      name.endsWith(".key") ? { label: /BEGIN ([A-Z ]+)/.exec(pem)?.[1] } : new X509Certificate(pem).toString(),
    ];
  });
  return { ...secret, data: Object.fromEntries(entries) };
}

export async function saveSamples(cluster: Cluster, namespace: string, folder: string): Promise<void> {
  const named = (apiVersion: string, kind: string, ...names: string[]) =>
    Promise.all(names.map((name) => cluster.get(ref(apiVersion, kind, namespace, name))));
  const secrets = await cluster.list(ref("v1", "Secret", RELEASE));
  const samples = {
    "needs-statuses": await cluster.list(ref(API, "NeedsStatus", namespace)),
    "needs-policies": await named(API, "NeedsPolicy", `${namespace}-early`, `${namespace}-later`),
    "held-pods": await cluster.list(ref("v1", "Pod", namespace), "kubeneeds.io/held"),
    workloads: [
      ...(await named("apps/v1", "Deployment", "held", "held-by-policy")),
      ...(await cluster.list(ref("apps/v1", "ReplicaSet", namespace), "app in (held,held-by-policy)")),
      ...(await named("apps/v1", "StatefulSet", "held-set")),
    ],
    "tls-secret": secrets.filter(({ type }) => type === "kubernetes.io/tls").map(withoutKeys),
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, objects] of Object.entries(samples)) {
    const json = JSON.stringify(objects, (key, value) => (key === "managedFields" ? undefined : value), 2);
    writeFileSync(join(folder, `${name}.json`), `${json}\n`);
  }
}
