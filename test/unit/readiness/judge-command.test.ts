import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { conds, make, widget } from "./objects.ts";

const cwd = fileURLToPath(new URL("../../..", import.meta.url));
const RULE = "examples/readiness-rule.yaml";

function judge(args, input) {
  const command = ["--import", "tsx", "src/cli/main.ts", "judge", ...args];
  return spawnSync(process.execPath, command, { cwd, input: JSON.stringify(input), encoding: "utf8" });
}

const database = (status) => make("db.example.com/Database", { status });
const rule = (ready) => ({
  ...make("kubeneeds.io/ReadinessRule", { spec: { group: "example.com", kind: "Widget", ready } }),
  apiVersion: "kubeneeds.io/v1alpha1",
});

test("-o json keeps the input's order, takes objects with no name, and exits 1 if one is not ready", () => {
  const nameless = { apiVersion: "example.com/v1", kind: "Widget", status: { phase: "Failed" } };
  const { status, stdout } = judge(["-f", "-", "-o", "json"], [widget(conds("Ready=True")), nameless]);
  expect(JSON.parse(stdout)).toEqual([
    { kind: "Widget", name: "x", state: "ready", reason: "ready: Ready=True [generic rule]" },
    { kind: "Widget", name: "", state: "failed", reason: "failed: status.phase is Failed [generic rule]" },
  ]);
  expect(status).toBe(1);
});

test("the example rule judges a database", () => {
  const statuses = [
    { mode: "Primary", replicas: { streaming: 1 } },
    { mode: "Primary" },
    { mode: "Corrupt" },
    undefined,
  ];
  const { stdout, stderr } = judge(["-f", "-", "--rules", RULE, "-o", "json"], statuses.map(database));
  expect(JSON.parse(stdout).map(({ state }) => state)).toEqual(["ready", "waiting", "failed", "waiting"]);
  expect(stderr).toBe("");
});

test("it prints a table, exits 0 if all are ready, and warns of a rule that met no object", () => {
  expect(judge(["-f", "-", "--rules", RULE], make("/ConfigMap"))).toMatchObject({
    status: 0,
    stdout: "KIND        NAME   STATE   REASON\nConfigMap   x      ready   exists\n",
    stderr: expect.stringContaining("is for db.example.com/Database, and the input has no such object"),
  });
});

test("it exits 3 if all that is wrong is that something could not be checked", () => {
  expect(judge(["-f", "-"], make("/Service")).status).toBe(3);
});

test.each([
  [rule("self.status.phase ="), "<stdin>:1: ReadinessRule x: spec.ready is not valid CEL"],
  [[rule("true"), rule("false")], "example.com/Widget already has the rule x"],
  [widget({}), "found no object of kind ReadinessRule"],
])("bad --rules exit 2 (%#)", (input, message) => {
  expect(judge(["-f", RULE, "--rules", "-"], input)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
