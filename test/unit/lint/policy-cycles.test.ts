import { lint } from "../../../src/inspect/lint/lint.ts";
import { deployment, service } from "../../cluster/support/builders.ts";

const namespace = (name, labels) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
const policy = (spec) => ({
  apiVersion: "kubeneeds.io/v1alpha1",
  kind: "NeedsPolicy",
  metadata: { name: "base" },
  spec: { namespaceSelector: { matchLabels: { tenant: "true" } }, needs: ["service/db -n data"], ...spec },
});
const shop = [namespace("shop", { tenant: "true" }), deployment("shop", "web"), service("shop", "web")];
const data = [deployment("data", "db", { needs: "service/web -n shop" }), service("data", "db")];
const cyclesIn = (...objects) =>
  lint(objects, "default").flatMap(({ rule, message }) => (rule === "cycle" ? message : []));

test.each(["hold", "reject", "delay", "reject-pods"])("a cycle through a policy in mode %s is found", (mode) => {
  expect(cyclesIn(policy({ mode }), ...shop, ...data)).toEqual([
    expect.stringContaining("deployment/web -> service/db -n data [policy/base] -> deployment/db -> service/web"),
  ]);
});

test.each([
  ["only warns", { mode: "warn" }],
  ["gives up", { timeout: "1m", onTimeout: "release" }],
  ["selects other namespaces", { namespaceSelector: { matchLabels: { tenant: "false" } } }],
  ["selects other workloads", { objectSelector: { matchLabels: { app: "api" } } }],
  ["selects other kinds", { kinds: ["Job"] }],
  ["exempts the namespace", { exempt: { namespaces: [{ name: "shop" }] } }],
])("there is none if the policy %s", (_name, spec) => {
  expect(cyclesIn(policy(spec), ...shop, ...data)).toEqual([]);
});

test("providers wait neither for themselves nor for each other, but do for their own needs", () => {
  const addOn = [policy({ needs: ["service/db", "service/cache"] }), ...shop, service("shop", "db")];
  const cache = [deployment("shop", "cache"), service("shop", "cache")];
  expect(cyclesIn(...addOn, ...cache, deployment("shop", "db"))).toEqual([]);
  expect(cyclesIn(...addOn, ...cache, deployment("shop", "db", { needs: "service/web" }))).toHaveLength(1);
});
