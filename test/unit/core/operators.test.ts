import { operatorIn } from "../../../src/core/workloads/operators.ts";

test.each([
  ["postgresql.cnpg.io/v1", "Cluster", "db", "cluster.postgresql.cnpg.io"],
  ["apps.kruise.io/v1beta1", "StatefulSet", "db", "statefulset.apps.kruise.io"],
  ["apps/v1", "Deployment", "db", undefined],
  ["v1", "Node", "node-1", undefined],
  ["example.com/v1", "Cluster", "../db", undefined],
  ["example.com/v1", "A/B", "db", undefined],
  ["example.com/v1", "Cluster", "a".repeat(254), undefined],
])("a controller of %s %s", (apiVersion, kind, name, expected) => {
  expect(operatorIn({ apiVersion, kind, name, uid: "1" })?.kind).toBe(expected);
});
