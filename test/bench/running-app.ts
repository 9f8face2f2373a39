import { pod, service } from "../cluster/support/builders.ts";
import { app, APP, AVAILABLE, type Bench } from "./fixture.ts";

/** No controller runs, so this makes what one would: a ReplicaSet, a pod and an EndpointSlice. */
export async function runningApp(
  { create, patchStatus }: Bench,
  ns: string,
  name: string,
  needs?: string,
  held = false,
) {
  const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
    { apiVersion, kind, name, uid, controller: true },
  ];
  await create(service(ns, name));
  if (held) return create(pod(ns, name, { needs }));
  const owner = await create(app(ns, name, { needs }));
  const { selector, template } = owner.spec;
  const metadata = { namespace: ns, name, ownerReferences: ownedBy(owner) };
  const replicaSet = await create({
    apiVersion: "apps/v1",
    kind: "ReplicaSet",
    metadata,
    spec: { selector, template },
  });
  const made = pod(ns, name, { podSpec: { ...APP, nodeName: "node-1" } });
  made.metadata.ownerReferences = ownedBy(replicaSet);
  const conditions = [{ type: "Ready", status: "True", lastTransitionTime: new Date().toISOString() }];
  await patchStatus(await create(made), { phase: "Running", conditions });
  await patchStatus(replicaSet, { replicas: 1, readyReplicas: 1, availableReplicas: 1 });
  await patchStatus(owner, AVAILABLE);
  await create({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { namespace: ns, name, labels: { "kubernetes.io/service-name": name } },
    addressType: "IPv4",
    ports: [{ port: 8080 }],
    endpoints: [{ addresses: ["198.18.0.1"] }],
  });
}
