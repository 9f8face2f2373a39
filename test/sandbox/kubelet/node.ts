import { NODE_CAPACITY } from "./container.ts";

/** A Node on which the scheduler will place pods. Unlike most kinds, it keeps the status it is created with. */
export function nodeObject(name: string, address: string) {
  const labels = { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": name };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels },
    status: {
      capacity: NODE_CAPACITY,
      allocatable: NODE_CAPACITY,
      addresses: [{ type: "InternalIP", address }],
      conditions: [{ type: "Ready", status: "True", reason: "Sandbox" }],
    },
  };
}
