import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { providePromtool, render } from "./support.ts";

const on = { enabled: true };
const { find } = render({ monitoring: { serviceMonitor: on, alerts: on, dashboard: on } });
const alerts = find("PrometheusRule").spec;
const { panels } = JSON.parse(find("ConfigMap", "kubeneeds-dashboard").data["kubeneeds.json"]);
const program = await providePromtool();

const folder = mkdtempSync(join(tmpdir(), "kubeneeds-alerts-"));
writeFileSync(join(folder, "alerts.json"), JSON.stringify(alerts));
afterAll(() => rmSync(folder, { recursive: true }));

function promtool(verb: string, input: object): string {
  writeFileSync(join(folder, "input.json"), JSON.stringify(input));
  const { status, stdout, stderr } = spawnSync(program, [verb, "rules", "input.json"], {
    cwd: folder,
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout;
}

test("none of it is installed by default", () => {
  expect(render().objects.filter(({ kind }) => /ServiceMonitor|PrometheusRule|ConfigMap/.test(kind))).toEqual([]);
});

test("the ServiceMonitor finds the Service's metrics port", () => {
  const [{ spec }, service] = [find("ServiceMonitor"), find("Service")];
  expect(service.metadata.labels).toMatchObject(spec.selector.matchLabels);
  expect(service.spec.ports.find(({ name }) => name === spec.endpoints[0].port).port).toBe(8080);
});

test("the six alerts are valid", () => {
  expect(promtool("check", alerts)).toContain("6 rules found");
});

const WEEK = 7 * 86_400;
const EXPIRY = "kubeneeds_certificate_expiry_timestamp_seconds";

// Each replica's samples are a minute apart, and the alerts are read at 20 minutes.
test.each([
  ["an old hold", "kubeneeds_oldest_hold_seconds", "", ["1000+60x20", "1000+60x20"], "KubeneedsOldHold"],
  ["a young hold, seen by both replicas", "kubeneeds_oldest_hold_seconds", "", ["0+60x20", "0+60x20"], ""],
  ["a failed need", "kubeneeds_needs", 'state="failed"', ["1+0x20", "1+0x20"], "KubeneedsFailedNeed"],
  ["an unknown need", "kubeneeds_needs", 'state="unknown"', ["0+0x20", "2+0x20"], "KubeneedsUnknownNeed"],
  ["a need that just became unknown", "kubeneeds_needs", 'state="unknown"', ["0+0x17 1+0x2"], ""],
  ["waiting needs", "kubeneeds_needs", 'state="waiting"', ["9+0x20"], ""],
  ["pods met but held", "kubeneeds_met_but_held_pods", "", ["3+0x20"], "KubeneedsMetButHeld"],
  ["a release under way", "kubeneeds_met_but_held_pods", "", ["0+0x19 3"], ""],
  ["one replica's old certificate", EXPIRY, "", [`${WEEK}+0x20`, `${9 * WEEK}+0x20`], "KubeneedsCertificateExpiring"],
  ["a fresh certificate", EXPIRY, "", [`${2 * WEEK}+0x20`], ""],
  ["no replica up", "up", "", ["0+0x20", "0+0x20"], "KubeneedsDown"],
  ["no replica left", "up", "", ["1+0x5 stale"], "KubeneedsDown"],
  ["one replica down", "up", "", ["0+0x20", "1+0x20"], ""],
])("%s", (_name, metric, labels, replicas, alert) => {
  const series = (name, pod, more, values) => ({
    series: `${name}{job="kubeneeds",namespace="gate",pod="${pod}",${more}}`,
    values,
  });
  const input_series = replicas.map((values, pod) => series(metric, pod, labels, values));
  if (metric !== "up") input_series.push(series("up", 0, "", "1+0x20"));
  const firing = {
    expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
    eval_time: "20m",
    exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
  };
  const tests = [{ interval: "1m", input_series, promql_expr_test: [firing] }];
  expect(promtool("test", { rule_files: ["alerts.json"], tests })).toContain("SUCCESS");
});

test("every panel's query is valid, and has a place of its own", () => {
  const rules = panels.map(({ id, targets }) => ({
    record: `panel${id}`,
    expr: targets[0].expr.replaceAll("$__rate_interval", "1m"),
  }));
  expect(promtool("check", { groups: [{ name: "panels", rules }] })).toContain("16 rules found");
  expect(new Set(panels.map(({ gridPos }) => `${gridPos.x},${gridPos.y}`)).size).toBe(16);
});
