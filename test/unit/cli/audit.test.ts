import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readDrafts } from "../../../src/inspect/audit/drafts.ts";
import { readPolicy } from "../../../src/core/policies/needs-policy.ts";
import { bindingOf, entriesOf } from "../../../src/inspect/audit/entries.ts";

const folder = mkdtempSync(join(tmpdir(), "kubeneeds-audit-"));
afterAll(() => rmSync(folder, { recursive: true }));

function read(...lines) {
  const file = join(folder, "policy.yaml");
  const head = ["apiVersion: kubeneeds.io/v1alpha1", "kind: NeedsPolicy", "metadata: {name: p}", "spec:"];
  writeFileSync(file, [...head, "  needs: [cm/x]", ...lines].join("\n"));
  return readDrafts([file]);
}

test.each([
  ["  namespaceSelecter: {}", "unknown field spec.namespaceSelecter; did you mean namespaceSelector?"],
  ["  namespaceSelector: {tenant: a}", "the fields are matchLabels, matchExpressions"],
  ["namespaceSelector: {}", "if it belongs in spec, indent it"],
  ["  namespaceSelector: {matchLabels: {tenant: true}}", "put it in quotes"],
  ["  objectSelector: {matchLabels: {a b: c}}", 'spec.objectSelector: "a b"'],
  ["  exempt: {namespaces: [{name: a, until: 2030-01-31}]}", "write it as 2030-01-31T18:00:00Z"],
  ["  exempt: {namespaces: [a]}", "spec.exempt.namespaces.0"],
  ["  mode: deny", "spec.mode"],
  ["  timeout: soon", "write a number and a unit"],
])("%s is refused at its line", async (line, words) => {
  const error = await read(line).catch((reason) => reason);
  expect(error.message).toContain("policy.yaml:6: ");
  expect(error.message).toContain(words);
  expect(error.exitCode).toBe(2);
});

test.each([
  ["kubeneeds.io/v1alpha1", "needspolicy", 'kind "needspolicy" is not one of'],
  ["kubeneeds.io/v1", "NeedSet", "must be kubeneeds.io/v1alpha1"],
  ["kubeneed.io/v1alpha1", "NeedsPolicy", "must be kubeneeds.io/v1alpha1"],
])("%s %s is refused, not passed over", async (apiVersion, kind, words) => {
  await expect(read("---", `apiVersion: ${apiVersion}`, `kind: ${kind}`)).rejects.toThrow(words);
});

test("fields with no value are not set, and a time may have an offset", async () => {
  const exempt = "  exempt: {users: null, namespaces: [{name: a, until: 2030-01-31T18:00:00.5+01:00}]}";
  const { policies } = await read("  objectSelector:", exempt);
  expect(policies[0]?.spec).toEqual({
    needs: ["cm/x"],
    exempt: { namespaces: [{ name: "a", until: "2030-01-31T18:00:00.5+01:00" }] },
  });
});

const web = { matchLabels: { tier: "web" } };

test.each([
  [{ kinds: ["Job"] }, { kind: "CronJob" }, true],
  [{ kinds: ["Job"], mode: "reject" }, { kind: "CronJob" }, false],
  [{ kinds: ["Pod"] }, { kind: "Deployment" }, true],
  [{ kinds: ["Pod"], mode: "warn" }, { kind: "Deployment" }, false],
  [{ kinds: ["Deployment"] }, { kind: "Pod" }, false],
  [{ objectSelector: web }, { kind: "Job", podLabels: web.matchLabels }, true],
  [{ objectSelector: web }, { kind: "Job", labels: web.matchLabels }, false],
  [{ objectSelector: web, updateMode: "reject" }, { kind: "Job", labels: web.matchLabels }, true],
  [{}, { kind: "Rollout" }, false],
  [{ kinds: ["Rollout"] }, { kind: "Rollout" }, true],
])("whether %j touches %j", (spec, workload, expected) => {
  expect(
    bindingOf(readPolicy({ spec }), "shop", { name: "a", uid: "1", marked: false, ...workload }) !== undefined,
  ).toBe(expected);
});

test("a malformed policy is unknown, as it is in a NeedsStatus and in why", () => {
  const policy = readPolicy({ metadata: { name: "p" }, spec: { needs: ["job/"] } });
  const inventory = { excluded: [], workloads: new Map(), statuses: new Map(), now: 0 };
  expect(entriesOf(policy, "shop", Object(), inventory)).toMatchObject([
    { state: "unknown", lacks: [{ state: "unknown", reason: expect.stringContaining("spec.needs") }] },
  ]);
});
